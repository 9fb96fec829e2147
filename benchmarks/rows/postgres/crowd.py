"""Runs and lists on a server that holds millions of runs, and then also has a snapshot open."""

import itertools
import time

from benchmarks.harness import Figure, Trial, expect
from benchmarks.rows.crowd import workflows
from benchmarks.rows.crowd.database import HOUR_MS, OLDEST_MS, RARE, SEED_RUNS, TABLES, seed_runs
from benchmarks.rows.runs import workflows as run_workflows
from benchmarks.systems import postgres
from benchmarks.systems.durable import running
from durable_cli import Client

SNAPSHOT_SECONDS = 300
_AT_ONCE = 10_000
_FRESH = {"id": "left(md5(random()::text), 16)", "seed": "md5(random()::text)"}
_FILTERS = [
    {},
    *({"status": status} for status in ("pending", "running", "suspended", "completed", "failed")),
    *({"workflow": name} for name in ("checkout", "audit", "three_async_steps")),
    *({"tag": tag} for tag in ("shop", "rare")),
    *({"code": code} for code in ("declined", "unbalanced")),
    *({"step": step} for step in ("charge", "reconcile")),
    {"parent": RARE},
]


def in_a_crowd(trial: Trial) -> dict[str, Figure | float]:
    with postgres.running(trial) as server:
        with running(trial, workflows) as (client, _):
            seed_runs(client)
        _multiply(server, max(1, trial.count // SEED_RUNS))
        with running(trial, run_workflows) as (client, _), server.connect() as reader:
            figures = {"pg-crowd-runs": _rate(client), "pg-crowd-list": _slowest_list(client)}
            reader.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            reader.execute("SELECT count(*) FROM pg_class")
            until, count = time.monotonic() + SNAPSHOT_SECONDS * min(trial.count / 1_000_000, 1), 0
            while time.monotonic() < until:
                _rate(client)
                count += _AT_ONCE
            late = Figure(_rate(client), f"{count:,} runs had ended under it")
            return figures | {"pg-snapshot-runs": late, "pg-snapshot-list": _slowest_list(client)}


def _rate(client: Client) -> float:
    began = time.perf_counter()
    runs = client.wait_many(client.start_many(run_workflows.three_async_steps, range(_AT_ONCE)))
    seconds = time.perf_counter() - began
    expect([run.output for run in runs], list(range(3, _AT_ONCE + 3)))
    return _AT_ONCE / seconds


def _slowest_list(client: Client) -> Figure:
    def fastest_of_three(filters: dict[str, str]) -> float:
        times = [time.perf_counter()]
        for _ in range(3):
            client.list(**filters)
            times.append(time.perf_counter())
        return min(later - earlier for earlier, later in itertools.pairwise(times)) * 1000

    return max(Figure(fastest_of_three(each), str(each).strip("{}").replace("'", "")) for each in _FILTERS)


def _multiply(server, copies: int) -> None:
    """As for the crowded file. Building an index afterwards is faster than keeping it up for each row."""
    with server.connect(
        autocommit=True, options="-c search_path=durable -c maintenance_work_mem=512MB"
    ) as link:
        [(first,)] = link.execute("SELECT min(seq) FROM runs WHERE workflow = 'checkout'")
        indexes = link.execute(
            "SELECT indexname, indexdef FROM pg_indexes WHERE tablename = 'runs' AND indexdef NOT LIKE '%UNIQUE%'"
        ).fetchall()
        for name, _ in indexes:
            link.execute(f"DROP INDEX {name}")
        for table, key in TABLES.items():
            columns = [each.name for each in link.execute(f"SELECT * FROM {table} LIMIT 0").description]
            columns = [name for name in columns if name != "rowid"]
            values = ", ".join(_copied(name, key, copies) for name in columns)
            link.execute(
                f"""INSERT INTO {table} ({", ".join(columns)}) SELECT {values}
                    FROM generate_series(1, {copies - 1}::bigint) AS copy, {table}
                    WHERE {key} >= {first} ORDER BY copy, {key}"""
            )
        for _, definition in indexes:
            link.execute(definition)
        link.execute("SELECT setval('run_numbers', max(seq)) FROM runs")
        link.execute("VACUUM ANALYZE")
        link.execute("CHECKPOINT")


def _copied(column: str, key: str, copies: int) -> str:
    if column == key:
        return f"{column} + copy * {2 * SEED_RUNS}"
    if column.endswith("_at"):
        return f"{column} - {OLDEST_MS} + copy * {(OLDEST_MS - HOUR_MS) // copies}"
    return _FRESH.get(column, column)
