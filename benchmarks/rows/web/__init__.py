"""The dashboard and the HTTP API."""

from dataclasses import replace

from benchmarks.harness import AtMost, Beats, Probe, Row, Unit
from benchmarks.rows.crowd import CROWD
from benchmarks.rows.runs import PEERS_RUNS

ROWS = [
    Row(
        "crowd-pages",
        "the slowest page, /metrics included, on the crowded database",
        Unit.cost("ms"),
        goals=[AtMost(100)],
        probes={"durable": Probe("crowd_pages", CROWD)},
    ),
    Row(
        "fan-pages",
        "the slowest page with a run that has a large fan of steps or children",
        Unit.cost("ms"),
        goals=[AtMost(100)],
        probes={"durable": Probe("fan_pages", 40_000)},
    ),
    Row(
        "http-runs",
        "three-step runs, each one HTTP request, on 200 connections",
        Unit.rate("runs/s"),
        goals=[Beats("restate", 3), Beats("dbos", 5)],
        probes={
            "durable": Probe("http_runs", 10_000),
            **{peer: replace(PEERS_RUNS[peer], group="runs") for peer in ("restate", "dbos")},
        },
        note="DBOS is called directly, with no HTTP.",
    ),
    Row(
        "keyed-http-runs",
        "three-step runs, each one HTTP request with an Idempotency-Key",
        Unit.rate("runs/s"),
        goals=[Beats("restate", 2)],
        probes={
            "durable": Probe("keyed_http_runs", 10_000),
            "restate": Probe("keyed_three_step_runs", 10_000, group="runs"),
        },
    ),
]
