import itertools
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from durable_cli import InputError
from durable_cli.model.scheduling.triggers import Cron, slot_before, slots_after
from durable_cli.model.times import iso, parse_time, to_epoch

CASES = json.loads(Path(__file__).with_name("cron_cases.json").read_text(encoding="utf-8"))
# Each with a day on which its clock changes.
CHANGES = [
    ("America/New_York", "2025-03-09"),
    ("America/New_York", "2025-11-02"),
    ("Australia/Lord_Howe", "2025-10-04"),
    ("Australia/Lord_Howe", "2025-04-05"),
    ("America/Santiago", "2025-09-07"),
    ("Africa/Cairo", "2025-10-30"),
    ("Antarctica/Troll", "2025-10-26"),
    ("Europe/Dublin", "2025-03-30"),
    ("Asia/Kathmandu", "2025-02-28"),
]


@pytest.mark.parametrize("case", CASES["cases"], ids=lambda case: f"{case['kind']} {case['tz']}")
def test_firings_follow_debian_crons_rule(case):
    slots = slots_after(Cron.checked(case["cron"], case["tz"]), parse_time(case["after"]))

    assert [iso(slot) for slot in itertools.islice(slots, 5)] == case["next"]


@pytest.mark.parametrize(
    "expression", [case["cron"] for case in CASES["must_refuse"]] + ["0 0 L * *", "0 0 * * fri-mon"]
)
def test_expression_that_cannot_be_meant_is_refused(expression):
    with pytest.raises(InputError, match="cron"):
        Cron.checked(expression, "UTC")


@pytest.mark.parametrize(
    ("form", "plain"),
    [
        ("5/15 * * * *", "5,20,35,50 * * * *"),
        ("0 0 * * Monday", "0 0 * * 1"),
        ("0 0 * * sat-sun", "0 0 * * 6,0"),
    ],
)
def test_other_forms_have_their_plain_meaning(form, plain):
    first, second = (list(itertools.islice(slots_after(Cron(each), 10**12), 9)) for each in (form, plain))

    assert first == second


def field(least, most):
    """A field's text, with the values that it stands for."""
    number, step = st.integers(least, most), st.integers(1, most - least + 1)
    return st.one_of(
        st.just(("*", set(range(least, most + 1)))),
        step.map(lambda n: (f"*/{n}", set(range(least, most + 1, n)))),
        st.sets(number, min_size=1, max_size=9).map(lambda values: (",".join(map(str, values)), values)),
        st.lists(number, min_size=2, max_size=2)
        .map(sorted)
        .map(lambda r: (f"{r[0]}-{r[1]}", set(range(r[0], r[1] + 1)))),
    )


def simulate(fields, zone, start, minutes):
    """The rule itself, minute by minute."""
    (minute, hour, day, weekday), texts = (values for _, values in fields), [text for text, _ in fields]
    is_fixed = not (texts[0].startswith("*") or texts[1].startswith("*"))
    both_days = all if texts[2].startswith("*") or texts[3].startswith("*") else any

    def fits(wall):
        return (
            wall.minute in minute
            and wall.hour in hour
            and both_days([wall.day in day, wall.isoweekday() % 7 in weekday])
        )

    def wall_at(moment):
        return moment.astimezone(zone).replace(tzinfo=None)

    latest = max(wall_at(start - timedelta(minutes=back)) for back in range(180))
    for moment in (start + timedelta(minutes=n) for n in range(1, minutes)):
        new = (wall_at(moment) - latest) // timedelta(minutes=1)
        reached = [latest + timedelta(minutes=n + 1) for n in range(new)] if is_fixed else [wall_at(moment)]
        if any(map(fits, reached)):
            yield to_epoch(moment)
        latest = max(latest, wall_at(moment))


@settings(derandomize=True, max_examples=80, deadline=None, database=None)
@given(
    st.tuples(field(0, 59), field(0, 23), field(1, 31), field(0, 6)),
    st.sampled_from(CHANGES),
    st.integers(-600, 1400),
)
def test_random_expressions_agree_with_a_simulation_of_the_rule(fields, change, offset):
    cron = Cron.checked("{} {} {} * {}".format(*(text for text, _ in fields)), change[0])
    start, minutes = datetime.fromisoformat(change[1]).replace(tzinfo=UTC) + timedelta(minutes=offset), 1500
    end = to_epoch(start + timedelta(minutes=minutes))

    slots = list(itertools.takewhile(lambda slot: slot < end, slots_after(cron, to_epoch(start))))

    assert slots == list(simulate(fields, ZoneInfo(change[0]), start, minutes))
    assert not slots or slot_before(cron, end, slots[0]) == slots[-1]
