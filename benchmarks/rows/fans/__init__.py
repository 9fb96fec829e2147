"""One run that fans out over many steps or children."""

from benchmarks.harness import AtMost, Beats, Probe, Row, Unit, Within

LARGE = 200_000

ROWS = [
    Row(
        "fan",
        "a fan of async steps",
        Unit.rate("items/s"),
        goals=[Beats("dbos", 40), Beats("temporal", 2)],
        probes={
            "durable": Probe("fan", 20_000, figure="rate"),
            "dbos": Probe("fan", 2_000),
            "temporal": Probe("fan", 2_000, scales_up=False),
        },
    ),
    Row(
        "children",
        "a fan of one-step child runs",
        Unit.rate("runs/s"),
        goals=[Beats("dbos", 25), Beats("temporal", 2)],
        probes={
            "durable": Probe("children", 5_000),
            "dbos": Probe("children", 600),
            "temporal": Probe("children", 200, scales_up=False),
        },
    ),
    Row(
        "large-fan",
        "a fan ten times the size",
        Unit.rate("items/s"),
        goals=[Within(1.5, of="fan")],
        probes={"durable": Probe("fan", LARGE, figure="rate")},
    ),
    Row(
        "large-fan-memory",
        "the daemon's peak memory in it",
        Unit.cost("MB"),
        goals=[AtMost(400)],
        probes={"durable": Probe("fan", LARGE, figure="peak_memory")},
    ),
    Row(
        "large-fan-timers",
        "worst lateness of another run's timers in it",
        Unit.cost("ms"),
        goals=[AtMost(100)],
        probes={"durable": Probe("timers_beside_fan", LARGE)},
    ),
]
