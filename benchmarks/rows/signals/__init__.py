"""How soon a waiting run reacts to a message."""

from benchmarks.harness import Beats, Probe, Row, Unit, Within

ROWS = [
    Row(
        "signal",
        "from sending a signal to the next step's start, median",
        Unit.cost("ms"),
        goals=[Beats("dbos", 2)],
        probes={system: Probe("signal", 100) for system in ("durable", "dbos", "temporal")},
        note="DBOS uses send and recv within one process, polling every 10 ms.",
    ),
    Row(
        "event",
        "from publishing an event to the next step's start, among 100 waiting runs",
        Unit.cost("ms"),
        goals=[],
        probes={"durable": Probe("event", 100)},
    ),
    Row(
        "event-in-crowd",
        "the same among 100,000, each with another match",
        Unit.cost("ms"),
        goals=[Within(2, of="event")],
        probes={"durable": Probe("event", 100_000)},
    ),
]
