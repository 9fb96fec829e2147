"""How punctual schedules and timers are."""

from benchmarks.harness import AtMost, Probe, Row, Unit

ROWS = [
    Row(
        "firings",
        "from a schedule's slot to its job's start, 99th percentile",
        Unit.cost("ms"),
        goals=[AtMost(10)],
        probes={"durable": Probe("firings", 200)},
    ),
    Row(
        "timers",
        "from a timer's time to the next step's start, 99th percentile",
        Unit.cost("ms"),
        goals=[AtMost(10)],
        probes={"durable": Probe("timers", 200)},
    ),
    Row(
        "firing-burst",
        "until the last job has started, of schedules due at one instant",
        Unit.cost("s"),
        goals=[AtMost(3)],
        probes={"durable": Probe("burst", 10_000)},
    ),
]
