"""What large values cost on disk, in memory and for other runs."""

from benchmarks.harness import AtMost, Probe, Row, Unit

ROWS = [
    Row(
        "history-disk",
        "the database after a loop passes a history that grows to 1 MB to each step",
        Unit.cost("x content"),
        goals=[AtMost(5)],
        probes={"durable": Probe("history_on_disk", 500)},
    ),
    Row(
        "history-memory",
        "the daemon's peak memory when such runs wake together, their histories included",
        Unit.cost("MB"),
        goals=[AtMost(364)],
        probes={"durable": Probe("histories_waking", 64)},
    ),
    Row(
        "large-results-memory",
        "its peak memory in a fan whose items each return 1 MB, less those results",
        Unit.cost("MB"),
        goals=[AtMost(300)],
        probes={"durable": Probe("large_results", 400)},
    ),
    Row(
        "large-arguments-memory",
        "the same when each item is given 1 MB, less those arguments",
        Unit.cost("MB"),
        goals=[AtMost(300)],
        probes={"durable": Probe("large_arguments", 400)},
    ),
    Row(
        "large-model-timers",
        "worst lateness of another run's timers beside a fan of 1 MB models",
        Unit.cost("ms"),
        goals=[AtMost(100)],
        probes={"durable": Probe("timers_beside_models", 100)},
    ),
]
