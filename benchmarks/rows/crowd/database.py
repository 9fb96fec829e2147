"""Builds the crowded database: a real daemon makes a few runs, and SQL copies their rows.

The copies are spread over the past week. One run, `RARE`, is the oldest and is not copied, so a query that
walks back through the runs instead of using an index has the whole way to go.
"""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import Trial, expect
from benchmarks.rows.crowd import workflows
from benchmarks.systems.durable import running, wait_for_count
from durable_cli import Client
from durable_cli.store.statistics import PERIOD

RARE = "the-audit"
SEED_RUNS = 100
HOUR_MS = 3_600_000
OLDEST_MS, NEWEST_MS = 7 * 24 * HOUR_MS, HOUR_MS
# Each table that holds a part of a run, with its column that names the run.
TABLES = {"runs": "seq", "inputs": "run", "tags": "run", "operations": "run", "attempts": "run"}
INDEXES = "SELECT name, sql FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL"
FRESH_VALUES = {"id": "lower(hex(randomblob(8)))", "seed": "lower(hex(randomblob(16)))"}


@dataclass(frozen=True)
class Databases:
    nearly_empty: Path
    crowded: Path


def databases(trial: Trial) -> Databases:
    """Built by the first trial that asks. A trial that takes runs away must do so on a copy."""
    folder = trial.shared / f"crowd-{trial.count}"
    if not folder.exists():
        draft = _in(trial.folder / "draft")
        draft.crowded.parent.mkdir()
        _seed(trial, draft.nearly_empty)
        shutil.copy(draft.nearly_empty, draft.crowded)
        _multiply(draft.crowded, _copies(trial))
        with Client(draft.crowded) as client:
            expect(client.status().runs["suspended"], size(trial))
        draft.crowded.parent.rename(folder)
    return _in(folder)


def size(trial: Trial) -> int:
    """How many runs sleep. As many have ended, not counting `RARE` and its children."""
    return _copies(trial) * SEED_RUNS


def _copies(trial: Trial) -> int:
    return max(1, trial.count // SEED_RUNS)


def _in(folder: Path) -> Databases:
    return Databases(folder / "nearly-empty.db", folder / "crowded.db")


def seed_runs(client: Client) -> None:
    client.wait(client.start(workflows.audit, id=RARE, tags=["rare"]))
    for value in range(SEED_RUNS):
        client.wait(client.start(workflows.checkout, value, tags=["shop"]))
        client.start(workflows.reminder, value)
    wait_for_count(client, "suspended", SEED_RUNS)


def _seed(trial: Trial, database: Path) -> None:
    with running(trial, workflows, database) as (client, _):
        seed_runs(client)
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        for table in TABLES:
            if times := [
                f"{name} = {name} - {OLDEST_MS}" for name in _columns(connection, table) if _is_time(name)
            ]:
                connection.execute(f"UPDATE {table} SET {', '.join(times)}")
        connection.commit()


def _multiply(database: Path, copies: int) -> None:
    with closing(sqlite3.connect(database, isolation_level=None)) as connection:
        connection.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA cache_size = -400000; PRAGMA temp_store = MEMORY; BEGIN"
        )
        (first,) = connection.execute("SELECT min(seq) FROM runs WHERE workflow = 'checkout'").fetchone()
        connection.execute("CREATE TEMP TABLE copies (further, later)")
        connection.executemany(
            "INSERT INTO copies VALUES (?, ?)",
            [(n * 2 * SEED_RUNS, n * (OLDEST_MS - NEWEST_MS) // copies) for n in range(1, copies)],
        )
        # Building an index afterwards is several times faster than keeping it up for each row.
        indexes = connection.execute(INDEXES).fetchall()
        for name, _ in indexes:
            connection.execute(f"DROP INDEX {name}")
        for table, key in TABLES.items():
            connection.execute(f"CREATE TEMP TABLE seed AS SELECT * FROM {table} WHERE {key} >= {first}")
            values = ", ".join(_copied(name, key) for name in _columns(connection, table))
            connection.execute(f"INSERT INTO {table} SELECT {values} FROM copies CROSS JOIN temp.seed")
            connection.execute("DROP TABLE temp.seed")
        for _, definition in indexes:
            connection.execute(definition)
        connection.execute("DELETE FROM endings")
        connection.execute(
            f"""INSERT INTO endings SELECT finished_at - finished_at % {PERIOD}, status, count(*) FROM runs
                WHERE finished_at IS NOT NULL GROUP BY 1, 2"""
        )
        connection.execute("COMMIT")
        connection.execute("PRAGMA journal_mode = WAL")


def _copied(column: str, key: str) -> str:
    if column == key:
        return f"{column} + further"
    return f"{column} + later" if _is_time(column) else FRESH_VALUES.get(column, column)


def _columns(connection: sqlite3.Connection, table: str) -> list[str]:
    return [name for (name,) in connection.execute("SELECT name FROM pragma_table_info(?)", (table,))]


def _is_time(column: str) -> bool:
    return column.endswith("_at") or column == "timed_from"
