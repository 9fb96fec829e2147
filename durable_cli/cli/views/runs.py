"""The list of runs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from durable_cli.cli.views.style import colour_of, one_line, text, verbatim
from durable_cli.model.display.text import shorten
from durable_cli.model.display.wording import describe_run, duration_of, from_now
from durable_cli.model.records.runs import Run
from durable_cli.model.times import describe

_HEADERS = ("ID", "WORKFLOW", "STATUS", "CREATED", "TOOK", "DETAIL")
_GAP = "  "
_NARROWEST_DETAIL = 32
_WIDEST_DETAIL = 120


class RunTable:
    """An id is never cut or folded, since it is there to be copied. What does not fit gets its own line."""

    def __init__(self, runs: Sequence[Run[Any]], now: int) -> None:
        self._rows = [_cells(run, now) for run in runs]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        header = [Text(each, "dim") for each in _HEADERS]
        widths = self._widths(header, options.max_width)
        beside = options.max_width - sum(widths) - len(_GAP) * len(widths) >= _NARROWEST_DETAIL
        yield _line(header if beside else header[:-1], widths)
        for id, *middle, detail in self._rows:
            if id.cell_len > widths[0]:
                yield verbatim(id)
                id = Text()
            yield _line([id, *middle, detail] if beside else [id, *middle], widths)
            if detail and not beside:
                yield one_line(Text.assemble(_GAP, detail))

    def _widths(self, header: list[Text], whole: int) -> list[int]:
        """Of every column but the last."""
        *columns, _ = ([cell.cell_len for cell in column] for column in zip(header, *self._rows, strict=True))
        ids, workflows, *rest = columns
        room = max(
            whole - sum(max(each) + len(_GAP) for each in rest) - len(_GAP), 2 * max(map(len, _HEADERS))
        )
        workflow = min(max(workflows), max(room // 3, room - max(ids)))
        id = max(length for length in ids if length <= room - workflow)
        return [id, min(max(workflows), room - id), *map(max, rest)]


def _cells(run: Run[Any], now: int) -> list[Text]:
    detail = ("waits for " if run.waiting_on and not run.error else "") + describe_run(run, now)
    return [
        text(run.run_id),
        text(run.workflow),
        text(run.status, colour_of(run.status)),
        text(from_now(run.created_ms, now, parts=1)),
        text("" if (took := duration_of(run, now)) is None else describe(took)),
        text(shorten(detail, _WIDEST_DETAIL), "dim"),
    ]


def _line(cells: Sequence[Text], widths: Sequence[int]) -> Text:
    cells = [cell.copy() for cell in cells]
    for cell, width in zip(cells, widths, strict=False):
        cell.truncate(width, overflow="ellipsis", pad=True)
    return one_line(Text(_GAP).join(cells))
