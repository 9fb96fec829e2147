"""What the daemon takes while it has nothing to do."""

from benchmarks.harness import AtMost, Probe, Row, Unit, Within

ROWS = [
    Row(
        "idle-memory",
        "resident memory of an idle daemon with its engine",
        Unit.cost("MB"),
        goals=[AtMost(70)],
        probes={"durable": Probe("idle", figure="memory")},
    ),
    Row(
        "idle-cpu",
        "CPU of an idle daemon",
        Unit.cost("% core"),
        goals=[AtMost(1)],
        probes={"durable": Probe("idle", figure="cpu")},
    ),
    Row(
        "idle-schedules",
        "the same with schedules that are not due",
        Unit.cost("% core"),
        goals=[Within(1.5, of="idle-cpu")],
        probes={"durable": Probe("idle_with_schedules", 10_000, figure="cpu")},
    ),
]
