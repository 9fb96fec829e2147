"""The engine's own cost for a run and for a step. The steps do next to nothing."""

from benchmarks.harness import Beats, Probe, Row, Unit

# Each peer runs its fastest kind of step against both of ours.
PEERS_RUNS = {"dbos": Probe("three_step_runs", 500), "temporal": Probe("three_step_runs", 400)}
TWICE_THE_PEERS = [Beats("dbos", 2), Beats("temporal", 2)]

ROWS = [
    Row(
        "async-runs",
        "runs of three async def steps, enqueueing included",
        Unit.rate("runs/s"),
        goals=[Beats("dbos", 30), Beats("temporal", 2)],
        probes={"durable": Probe("async_runs", 10_000), **PEERS_RUNS},
    ),
    Row(
        "def-runs",
        "runs of three def steps, enqueueing included",
        Unit.rate("runs/s"),
        goals=[Beats("dbos", 15), Beats("temporal", 2)],
        probes={"durable": Probe("def_runs", 10_000), **PEERS_RUNS},
    ),
    Row(
        "single-starts",
        "runs of three async def steps, a Client.start call for each",
        Unit.rate("runs/s"),
        goals=TWICE_THE_PEERS,
        probes={"durable": Probe("single_starts", 3_000), **PEERS_RUNS},
    ),
    Row(
        "start-each",
        "runs of three async def steps, by durable start --each --wait",
        Unit.rate("runs/s"),
        goals=TWICE_THE_PEERS,
        probes={"durable": Probe("start_each", 10_000), **PEERS_RUNS},
        note="The command's own start-up is timed too.",
    ),
    Row(
        "sequence",
        "one run of sequential def steps",
        Unit.rate("steps/s"),
        goals=TWICE_THE_PEERS,
        probes={
            "durable": Probe("sequence", 2_000),
            "dbos": Probe("sequence", 2_000),
            "temporal": Probe("sequence", 2_000, scales_up=False),
        },
        note="Temporal stores local activities in batches; the others sync after each step.",
    ),
    Row(
        "latency",
        "start to result of a one-step run, median",
        Unit.cost("ms"),
        goals=[Beats("dbos", 1)],
        probes={system: Probe("latency", 300) for system in ("durable", "dbos", "temporal")},
        note="DBOS works within one process; the others cross to a second.",
    ),
]
