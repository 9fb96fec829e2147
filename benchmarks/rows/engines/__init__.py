"""Several engines on one database, and what gets through when one is busy."""

from benchmarks.harness import AtLeast, AtMost, Probe, Row, Unit

ROWS = [
    Row(
        "two-processes",
        "steps that use 5 ms of CPU, on two processes against one",
        Unit.rate("x"),
        goals=[AtLeast(1.8)],
        probes={"durable": Probe("two_processes", 1000)},
    ),
    Row(
        "takeover",
        "from kill -9 of an engine until all its steps run again",
        Unit.cost("ms"),
        goals=[AtMost(1000)],
        probes={"durable": Probe("takeover", 100)},
    ),
    Row(
        "deploy",
        "from a start to its first step during a deploy, worst",
        Unit.cost("ms"),
        goals=[AtMost(100)],
        probes={"durable": Probe("deploy")},
    ),
    *(
        Row(
            f"backlog-{kind}",
            f"{title} under a backlog of fans, worst",
            Unit.cost("ms"),
            goals=[AtMost(100)],
            probes={"durable": Probe("backlog", 1000, figure=kind)},
        )
        for kind, title in (
            ("cancel", "from a cancel to the run's end"),
            ("signal", "from a signal to the next step"),
            ("timer", "from a timer's time to the next step"),
            ("priority", "from a start with a higher priority to its first step"),
        )
    ),
]
