"""The `operations` and `attempts` tables: the journal."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Generator, Sequence
from operator import attrgetter
from typing import Any

from durable_cli.model.formats.documents import compact
from durable_cli.model.records.operations import CUT_OFF, Attempt, Operation
from durable_cli.store.database import Transaction
from durable_cli.store.runs import AMONG

Row = tuple[Any, ...]

_KEPT_ATTEMPTS = 100
_OF_ATTEMPTS = ", ".join(Attempt._fields)
_ALL = [field.name for field in dataclasses.fields(Operation)]
_FIXED = {"run", "number", "kind", "name", "input", "asked_at", "role"}
_CHANGING = [name for name in _ALL if name not in _FIXED]
SELECT = f"SELECT {', '.join(_ALL)} FROM operations"
_QUALIFIED = ", ".join(f"operations.{name}" for name in _ALL)
_INSERT = f"INSERT INTO operations ({', '.join(_ALL)}) VALUES ..."
# SQLite runs this much faster than UPDATE ... FROM (VALUES ...), which builds two temporary tables.
_UPSERT = f"{_INSERT} ON CONFLICT (run, number) DO UPDATE SET " + ", ".join(
    f"{name} = excluded.{name}" for name in _CHANGING
)

_NUMBER = attrgetter("number")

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


def journals(tx: Transaction, runs: Sequence[int]) -> Generator[list[Operation], None, None]:
    """Each run's in turn, read only as far as they are asked for. Close this if it is left unfinished."""
    # The loops nest in this order, and the inner one walks the primary key. An ORDER BY would read everything first.
    sql = f"SELECT {_QUALIFIED} FROM json_each(?) AS given CROSS JOIN operations ON run = given.value"
    with contextlib.closing(tx.execute(sql, (compact(runs),))) as rows:
        row = next(rows, None)
        for run in runs:
            journal = []
            while row and row[0] == run:
                journal.append(Operation(*row))
                row = next(rows, None)
            yield sorted(journal, key=_NUMBER)


def journal(tx: Transaction, run: int) -> list[Operation]:
    """Large texts are only referred to: see `payloads`."""
    return [Operation(*row) for row in tx.rows(f"{SELECT} WHERE run = ? ORDER BY number", run)]


def one(tx: Transaction, run: int, number: int) -> Operation | None:
    row = tx.row(f"{SELECT} WHERE run = ? AND number = ?", run, number)
    return Operation(*row) if row else None


def last_join(tx: Transaction, run: int, child_id: str) -> Operation | None:
    row = tx.row(
        f"{SELECT} WHERE run = ? AND kind = 'join' AND input = ? AND NOT superseded ORDER BY number DESC LIMIT 1",
        run,
        compact(child_id),
    )
    return Operation(*row) if row else None


def has_journal(tx: Transaction, run: int) -> bool:
    return bool(tx.value("SELECT 1 FROM operations WHERE run = ? LIMIT 1", run))


def delete_journals(tx: Transaction, runs: Sequence[int]) -> None:
    for table in ("operations", "attempts", "payloads"):
        tx.run(f"DELETE FROM {table} WHERE run {AMONG}", compact(runs))


def subscribers(tx: Transaction, topics: Sequence[str]) -> list[tuple[str, int, int]]:
    """The topic, run and number of each open wait on one of `topics`."""
    return tx.rows(f"SELECT topic, run, number FROM operations WHERE topic {AMONG}", compact(topics))


def running_steps(tx: Transaction, run: int) -> list[str]:
    return tx.column("SELECT DISTINCT name FROM operations WHERE run = ? AND status = 'running'", run)


def has_back_off(tx: Transaction, run: int) -> bool:
    return bool(tx.value("SELECT 1 FROM operations WHERE run = ? AND status = 'retrying' LIMIT 1", run))


def leave_queues(tx: Transaction, run: int) -> None:
    tx.run("UPDATE operations SET status = 'pending' WHERE run = ? AND +status = 'queued'", run)


def return_to_queues(tx: Transaction, engine: int) -> None:
    """Put the steps that the engine had been let through back, where their age takes them to the front."""
    theirs = """run IN (SELECT seq FROM runs INDEXED BY runs_owned WHERE owner IS NOT NULL AND owner = ?1)
                AND queue IS NOT NULL AND turn IS NOT NULL AND NOT superseded"""
    tx.run(
        f"""INSERT OR REPLACE INTO attempts ({_OF_ATTEMPTS})
            SELECT run, number, attempts, started_at, NULL, ?2
            FROM operations WHERE {theirs} AND +status = 'running'""",
        engine,
        CUT_OFF,
    )
    tx.run(
        f"""UPDATE operations SET status = 'queued', error = iif(status = 'running', ?2, error)
            WHERE {theirs} AND +status IN ('running', 'pending')""",
        engine,
        CUT_OFF,
    )


def cancel_open(tx: Transaction, now: int, run: int, error: str) -> None:
    """Close whatever a run has open. Only a step has a cancelled outcome; the rest is just withdrawn."""
    tx.run(
        """UPDATE operations SET status = 'cancelled', ended_at = ?, topic = iif(kind = 'spawn', topic, NULL),
           error = iif(kind = 'step', ?, NULL) WHERE run = ? AND ended_at IS NULL""",
        now,
        error,
        run,
    )


def add_attempts(tx: Transaction, attempts: Sequence[Attempt]) -> None:
    """Of a step that is tried without end, the first attempt and the latest hundred are kept."""
    tx.run_for(f"INSERT OR REPLACE INTO attempts ({_OF_ATTEMPTS}) VALUES ...", attempts)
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
        compact(numbers),
    )
    return [Attempt(*row) for row in rows]
