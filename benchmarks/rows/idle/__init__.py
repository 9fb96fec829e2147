"""What the daemon takes while it has nothing to do."""

from benchmarks.harness import AtMost, Probe, Row, Unit

ROWS = [
    Row(
        "idle-memory",
        "resident memory of an idle daemon",
        Unit.cost("MB"),
        goals=[AtMost(60)],
        probes={"durable": Probe("idle", figure="memory")},
    ),
    Row(
        "idle-cpu",
        "CPU of an idle daemon",
        Unit.cost("% core"),
        goals=[AtMost(1)],
        probes={"durable": Probe("idle", figure="cpu")},
    ),
]
