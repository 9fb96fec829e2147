"""The `operations` and `attempts` tables: the journal."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter, itemgetter
from typing import Any

from durable_cli.model.formats.documents import compact
from durable_cli.model.records.operations import CUT_OFF, Attempt, Operation, State
from durable_cli.store import queue_keys
from durable_cli.store.database import AMONG, MAY_BE_QUEUED, Transaction
from durable_cli.store.runs import HAS_JOURNAL

Row = tuple[Any, ...]

_KEPT_ATTEMPTS = 100
_OF_ATTEMPTS = ", ".join(Attempt._fields)
_OR_REPLACE_ATTEMPT = """ON CONFLICT (run, number, attempt) DO UPDATE
    SET started_at = excluded.started_at, ended_at = excluded.ended_at, error = excluded.error"""
_ALL = [field.name for field in dataclasses.fields(Operation) if field.name != "checkpoint"]
_FIXED = {"run", "number", "kind", "name", "input", "asked_at", "role"}
_CHANGING = [name for name in _ALL if name not in _FIXED]
SELECT = f"SELECT {', '.join(_ALL)} FROM operations"
_INSERT = f"INSERT INTO operations ({', '.join(_ALL)}) VALUES ..."
# SQLite runs this much faster than UPDATE ... FROM (VALUES ...), which builds two temporary tables.
_CHANGES = ", ".join(f"{name} = excluded.{name}" for name in _CHANGING)
_UPSERT = f"{_INSERT} ON CONFLICT (run, number) DO UPDATE SET {_CHANGES} {MAY_BE_QUEUED}"

# An operation as it stands now, for `insert` and `update`. The engine goes on changing the object.
new_row = attrgetter(*_ALL)
# A stored one keeps its input, so something small stands in for that.
changed_row = attrgetter(*("number" if name == "input" else name for name in _ALL))
# Most rows are of these three kinds, and a narrow row is twice as quick: a new step that has done no more than
# start, and all that its start and its success change.
_OF_NEW_STEP = [
    *_ALL[: _ALL.index("position")],
    "attempts",
    "failures",
    "started_at",
    "undoable",
    "superseded",
    "branch",
]
_INSERT_STEPS = f"INSERT INTO operations ({', '.join(_OF_NEW_STEP)}) VALUES ..."
new_step_row = attrgetter(*_OF_NEW_STEP)
started_row = attrgetter("run", "number", "attempts", "started_at")
completed_row = attrgetter("run", "number", "position", "seen_at", "ended_at", "output")
_queue_and_key = itemgetter(_ALL.index("queue"), _KEY := _ALL.index("queue_key"))
_STATUS = _ALL.index("status")


def keys_joined(rows: Iterable[Row]) -> list[tuple[str, str]]:
    """Of these whole rows, the queue and key of each that waits under a key."""
    return [_queue_and_key(row) for row in rows if row[_KEY] and row[_STATUS] == State.QUEUED]


def insert(tx: Transaction, rows: Sequence[Row]) -> None:
    tx.run_for(_INSERT, rows)


def insert_steps(tx: Transaction, rows: Sequence[Row]) -> None:
    tx.run_for(_INSERT_STEPS, rows)


def start(tx: Transaction, rows: Sequence[Row]) -> None:
    tx.run_for(
        """UPDATE operations SET status = 'running', attempts = new.column3, started_at = new.column4,
           progress = NULL, error = NULL FROM (VALUES ...) AS new WHERE run = new.column1 AND number = new.column2""",
        rows,
    )


def update(tx: Transaction, rows: Sequence[Row]) -> None:
    tx.run_for(_UPSERT, rows)


def complete(tx: Transaction, rows: Sequence[Row]) -> None:
    tx.run_for(
        """UPDATE operations SET status = 'completed', position = new.column3, seen_at = new.column4,
           ended_at = new.column5, output = new.column6
           FROM (VALUES ...) AS new WHERE run = new.column1 AND number = new.column2""",
        rows,
    )


def replace_inputs(tx: Transaction, inputs: Sequence[tuple[int, int, str]]) -> None:
    tx.run_for(
        "UPDATE operations SET input = new.column3 FROM (VALUES ...) AS new"
        " WHERE run = new.column1 AND number = new.column2",
        inputs,
    )


def journals(tx: Transaction, runs: Sequence[int]) -> dict[int, list[Operation]]:
    found: dict[int, list[Operation]] = {run: [] for run in runs}
    for row in tx.stream(f"{SELECT} WHERE run {AMONG} ORDER BY run, number", tx.array(runs)) if runs else ():
        found[row[0]].append(Operation(*row))
    return found


def journal(tx: Transaction, run: int) -> list[Operation]:
    """Large texts are only referred to: see `payloads`."""
    return [Operation(*row) for row in tx.stream(f"{SELECT} WHERE run = ? ORDER BY number", run)]


def one(tx: Transaction, run: int, number: int) -> Operation | None:
    row = tx.row(f"{SELECT} WHERE run = ? AND number = ?", run, number)
    return Operation(*row) if row else None


def last_join(tx: Transaction, run: int, child_id: str) -> Operation | None:
    row = tx.row(
        f"{SELECT} WHERE run = ? AND kind = 'join' AND input = ? AND superseded = 0 ORDER BY number DESC LIMIT 1",
        run,
        compact(child_id),
    )
    return Operation(*row) if row else None


def with_journals(tx: Transaction, runs: Sequence[int]) -> set[int]:
    sql = f"SELECT seq FROM runs WHERE seq {AMONG} AND {HAS_JOURNAL}"
    return set(tx.column(sql, tx.array(runs))) if runs else set()


def delete_journals(tx: Transaction, runs: Sequence[int]) -> None:
    for table in ("operations", "attempts", "payloads", "checkpoints"):
        tx.run(f"DELETE FROM {table} WHERE run {AMONG}", tx.array(runs))


def subscribers(tx: Transaction, topics: Sequence[str]) -> Callable[[], list[tuple[str, int, int]]]:
    """The topic, run and number of each open wait on one of `topics`."""
    return tx.later(
        f"SELECT topic, run, number FROM operations WHERE topic {AMONG} AND topic IS NOT NULL",
        tx.array(topics),
    )


def running_steps(tx: Transaction, run: int) -> list[str]:
    return tx.column("SELECT DISTINCT name FROM operations WHERE run = ? AND +status = 'running'", run)


def has_back_off(tx: Transaction, run: int) -> bool:
    return bool(tx.value("SELECT 1 FROM operations WHERE run = ? AND status = 'retrying' LIMIT 1", run))


def leave_queues(tx: Transaction, runs: Sequence[int]) -> None:
    tx.run(
        f"UPDATE operations SET status = 'pending' WHERE run {AMONG} AND +status = 'queued'", tx.array(runs)
    )


def return_to_queues(tx: Transaction, engine: int) -> None:
    """Put the steps that the engine had been let through back, where their age takes them to the front."""
    theirs = """run IN (SELECT seq FROM runs INDEXED BY runs_owned WHERE owner IS NOT NULL AND owner = ?1)
                AND queue IS NOT NULL AND turn IS NOT NULL AND superseded = 0"""
    tx.run(
        f"""INSERT INTO attempts ({_OF_ATTEMPTS}) SELECT run, number, attempts, started_at, NULL, ?2
            FROM operations WHERE {theirs} AND +status = 'running' {_OR_REPLACE_ATTEMPT}""",
        engine,
        CUT_OFF,
    )
    tx.run(
        f"""{queue_keys.NOTE} SELECT DISTINCT queue, queue_key FROM operations
            WHERE {theirs} AND +status IN ('running', 'pending') AND queue_key != ''""",
        engine,
    )
    tx.run(
        f"""UPDATE operations SET status = 'queued', error = CASE WHEN status = 'running' THEN ?2 ELSE error END
            {MAY_BE_QUEUED} WHERE {theirs} AND +status IN ('running', 'pending')""",
        engine,
        CUT_OFF,
    )


def cancel_open(tx: Transaction, now: int, runs: Sequence[int], error: str) -> None:
    """Close whatever the runs have open. Only a step has a cancelled outcome; the rest is just withdrawn."""
    tx.run(
        f"""UPDATE operations SET status = 'cancelled', ended_at = ?, topic = CASE WHEN kind = 'spawn' THEN topic END,
            error = CASE WHEN kind = 'step' THEN ? END WHERE run {AMONG} AND ended_at IS NULL""",
        now,
        error,
        tx.array(runs),
    )


def add_attempts(tx: Transaction, attempts: Sequence[Attempt]) -> None:
    """Of a step that is tried without end, the first attempt and the latest hundred are kept."""
    latest = list({each[:3]: each for each in attempts}.values())
    tx.run_for(f"INSERT INTO attempts ({_OF_ATTEMPTS}) VALUES ... {_OR_REPLACE_ATTEMPT}", latest)
    for run, number, attempt, *_ in attempts:
        if attempt > _KEPT_ATTEMPTS + 1:
            tx.run(
                "DELETE FROM attempts WHERE run = ? AND number = ? AND attempt BETWEEN 2 AND ?",
                run,
                number,
                attempt - _KEPT_ATTEMPTS,
            )


def attempts_of(tx: Transaction, run: int, numbers: Sequence[int]) -> list[Attempt]:
    rows = tx.rows(
        f"SELECT {_OF_ATTEMPTS} FROM attempts WHERE run = ? AND number {AMONG} ORDER BY number, attempt",
        run,
        tx.array(numbers),
    )
    return [Attempt(*row) for row in rows]
