import pytest

from durable_cli.model.times import DAY, HOUR
from durable_cli.web.pages import chart
from durable_cli.web.pages.start import outline_of

NOW = 20_000 * DAY + 1234


def test_the_chart_stacks_endings_in_their_column_and_shows_one_failure_among_thousands() -> None:
    spans = chart.spans_of("24h", NOW)
    drawn = chart.draw(
        spans, [(spans[-1], "completed", 3000), (spans[-1], "failed", 1), (spans[0], "failed", 2000)]
    )
    assert spans[-1] <= NOW < spans[-1] + HOUR
    assert (drawn.ceiling, drawn.totals) == (4000, {"completed": 3000, "cancelled": 0, "failed": 2001})
    assert drawn.columns[0].blocks == [("failed", 0.5, 0.5)]
    failed, completed = drawn.columns[-1].blocks
    assert failed.height > 0.01
    assert completed.top + completed.height == pytest.approx(failed.top)


def test_the_outline_of_a_type_that_contains_itself_ends() -> None:
    node = {"$ref": "#/$defs/Node"}
    properties = {"name": {"type": "string"}, "children": {"type": "array", "items": node}}
    assert outline_of(node, {"Node": {"type": "object", "properties": properties}}) == {
        "name": "",
        "children": [],
    }
