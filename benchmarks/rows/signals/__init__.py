"""How soon a waiting run reacts to a message."""

from benchmarks.harness import Beats, Probe, Row, Unit

ROWS = [
    Row(
        "signal",
        "from sending a signal to the next step's start, median",
        Unit.cost("ms"),
        goals=[Beats("dbos", 2)],
        probes={system: Probe("signal", 100) for system in ("durable", "dbos", "temporal")},
        note="DBOS uses send and recv within one process, polling every 10 ms.",
    ),
]
