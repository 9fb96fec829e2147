"""Running a body again over its journal: after a restart, in `check`, and in a test."""

from benchmarks.harness import AtLeast, AtMost, Beats, Probe, Row, Unit, Within

ROWS = [
    Row(
        "replay",
        "a new daemon resumes a run of sequential steps",
        Unit.rate("steps/s"),
        goals=[AtLeast(50_000), Beats("dbos", 50)],
        probes={"durable": Probe("replay", 10_000), "dbos": Probe("sequence", 2_000, group="runs")},
        note="DBOS's figure is the rate at which it first runs the steps.",
    ),
    Row(
        "long-replay",
        "a journal ten times as long",
        Unit.rate("steps/s"),
        goals=[AtLeast(50_000), Within(1.5, of="replay")],
        probes={"durable": Probe("replay", 100_000)},
    ),
    Row(
        "check-memory",
        "peak memory of durable check over waiting runs",
        Unit.cost("MB"),
        goals=[],
        probes={"durable": Probe("check", 1_000)},
    ),
    Row(
        "long-check-memory",
        "ten times as many runs",
        Unit.cost("MB"),
        goals=[Within(1.2, of="check-memory")],
        probes={"durable": Probe("check", 10_000)},
    ),
    Row(
        "test-kit",
        "a test of 30 daily steps, from a new TestEngine to its close, median",
        Unit.cost("ms"),
        goals=[AtMost(50)],
        probes={"durable": Probe("month_in_a_test", 20)},
    ),
]
