"""The daemon and the commands on a database with a million ended and a million sleeping runs."""

from benchmarks.harness import AtMost, Probe, Row, Unit

CROWD = 1_000_000
TIMES_EMPTY = Unit.cost("x empty")

ROWS = [
    Row(
        "crowd-start",
        "the daemon's start among a million ended and a million sleeping runs",
        TIMES_EMPTY,
        goals=[AtMost(1.2)],
        probes={"durable": Probe("daemon", CROWD, figure="start")},
        note="n runs have ended and n sleep. The nearly empty database has about a hundred of each.",
    ),
    Row(
        "crowd-memory",
        "its peak memory there",
        Unit.cost("MB"),
        goals=[AtMost(100)],
        probes={"durable": Probe("daemon", CROWD, figure="peak_memory")},
    ),
    *(
        Row(
            f"crowd-{name}",
            title,
            TIMES_EMPTY,
            goals=[AtMost(1.5)],
            probes={"durable": Probe("commands", CROWD, figure=name)},
        )
        for name, title in {
            "list": "runs list there, with the worst single filter",
            "inspect": "runs inspect there, for the worst kind of run",
            "status": "status there",
        }.items()
    ),
    Row(
        "crowd-list-bare",
        "runs list there, against a typer command that does nothing",
        Unit.cost("x bare"),
        goals=[AtMost(2)],
        probes={"durable": Probe("commands", CROWD, figure="bare")},
    ),
    Row(
        "crowd-prune",
        "worst start to result of one-step runs while the ended are pruned",
        Unit.cost("ms"),
        goals=[AtMost(100)],
        probes={"durable": Probe("prune", CROWD)},
    ),
]
