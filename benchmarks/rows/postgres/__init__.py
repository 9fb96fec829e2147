"""The same work on one local PostgreSQL server."""

from benchmarks.harness import AtMost, Beats, Probe, Row, Unit, Within

RUNS, MILLIS = Unit.rate("runs/s"), Unit.cost("ms")
CROWD = 1_000_000

_NEAR = [
    Row(
        "pg-runs",
        "runs of three async def steps, enqueueing included",
        RUNS,
        [Beats("dbos", 10), Beats("absurd", 5)],
        probes={"durable": Probe("runs", 10_000), "dbos": Probe("runs", 600), "absurd": Probe("runs", 1_200)},
    ),
    Row(
        "pg-fan",
        "a fan of async steps",
        Unit.rate("items/s"),
        [Beats("dbos", 10)],
        probes={"durable": Probe("fan", 20_000), "dbos": Probe("fan", 2_000)},
    ),
    Row(
        "pg-children",
        "a fan of one-step child runs",
        RUNS,
        [Beats("dbos", 10)],
        probes={"durable": Probe("children", 5_000), "dbos": Probe("children", 600)},
    ),
    Row(
        "pg-failing",
        "runs whose step fails, each with its alarm",
        RUNS,
        [],
        probes={"durable": Probe("failing", 3_000)},
    ),
    Row(
        "pg-singletons",
        "runs that take turns, ten on a key",
        RUNS,
        [],
        probes={"durable": Probe("singletons", 3_000)},
    ),
    Row(
        "pg-events", "runs that wait for an event", RUNS, [], probes={"durable": Probe("event_waits", 3_000)}
    ),
]

ROWS = [
    *_NEAR,
    Row(
        "pg-sequence",
        "one run of sequential def steps",
        Unit.rate("steps/s"),
        [Beats("dbos", 1)],
        probes={system: Probe("sequence", 2_000) for system in ("durable", "dbos")},
    ),
    Row(
        "pg-latency",
        "start to result of a one-step run, median",
        MILLIS,
        [AtMost(5)],
        probes={system: Probe("latency", 300) for system in ("durable", "dbos")},
    ),
    Row(
        "pg-server-cpu",
        "the server's CPU for each run of three steps",
        MILLIS,
        [],
        probes={"durable": Probe("server_cpu", 10_000)},
    ),
    *(
        Row(
            row.name.replace("pg-", "pg-far-"),
            f"`{row.name}` with 1 ms added to each round trip",
            row.unit,
            [Within(2, of=row.name)],
            probes={"durable": Probe(f"far_{row.probes['durable'].function}", row.probes["durable"].count)},
        )
        for row in _NEAR
    ),
    Row(
        "pg-lock-waits",
        "the share of four engines' commit time that is spent waiting for locks",
        Unit.cost("%"),
        [AtMost(5)],
        probes={"durable": Probe("lock_waits", 10_000)},
    ),
    *(
        Row(
            name,
            title,
            unit,
            [goal],
            {"durable": Probe("in_a_crowd", CROWD, figure=name)},
            only_if_named=True,
        )
        for name, title, unit, goal in [
            (
                "pg-crowd-runs",
                "`pg-runs` among a million ended and a million sleeping",
                RUNS,
                Within(2, of="pg-runs"),
            ),
            ("pg-crowd-list", "the slowest list there", MILLIS, AtMost(100)),
            (
                "pg-snapshot-runs",
                "the same after five minutes of that with a snapshot open",
                RUNS,
                Within(2, of="pg-runs"),
            ),
            ("pg-snapshot-list", "the slowest list then", MILLIS, AtMost(100)),
        ]
    ),
]
