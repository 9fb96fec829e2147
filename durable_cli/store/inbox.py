"""The `inbox` table: messages on their way to a run."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from durable_cli.model.formats.documents import compact
from durable_cli.model.records.inspections import Undelivered
from durable_cli.model.records.messages import Message
from durable_cli.store.database import Transaction
from durable_cli.store.runs import AMONG

_COLUMNS = "at, inbox.id, run, kind, name, operation, data"


class Letter(NamedTuple):
    """A message to be posted. One whose key the run has had before is dropped."""

    run: int
    at: int
    kind: str
    name: str = ""
    operation: int | None = None
    key: str | None = None
    data: str | None = None


def post(tx: Transaction, letters: Sequence[Letter]) -> None:
    tx.run_for(f"INSERT OR IGNORE INTO inbox ({', '.join(Letter._fields)}) VALUES ...", letters)


def has_key(tx: Transaction, run: int, key: str) -> bool:
    return bool(tx.value("SELECT 1 FROM inbox WHERE run = ? AND key = ?", run, key))


def has_unread(tx: Transaction, run: int, kind: str) -> bool:
    return bool(tx.value("SELECT 1 FROM inbox WHERE run = ? AND state = 'unread' AND kind = ?", run, kind))


def count_undelivered(tx: Transaction, run: int, name: str) -> int:
    sql = "SELECT count(*) FROM inbox WHERE run = ? AND state IN ('unread', 'set_aside') AND name = ?"
    return int(tx.value(sql, run, name))


def take_revoked(tx: Transaction, engine: int) -> set[int]:
    return set(
        tx.column(
            "DELETE FROM inbox WHERE fresh = 1 AND kind = 'revoke' AND operation = ? RETURNING run", engine
        )
    )


def take_fresh(tx: Transaction, engine: int, most_bytes: int) -> tuple[list[Message], int | None]:
    """The new messages for the engine's runs, and if that is not all of them, the time of the earliest that is left.

    A message stays fresh for the engine that has its run. If none has, it is read when the run is claimed.
    """
    ours = "inbox CROSS JOIN runs ON seq = run WHERE fresh = 1 AND kind != 'revoke' AND owner = ?"
    taken = []
    with contextlib.closing(
        tx.execute(f"SELECT {_COLUMNS} FROM {ours} ORDER BY inbox.id", (engine,))
    ) as rows:
        for row in rows:
            taken.append(Message._make(row))
            if (most_bytes := most_bytes - len(row[-1] or "")) < 0:
                break
    tx.run(
        """UPDATE inbox SET fresh = 0 WHERE fresh = 1 AND kind != 'revoke'
           AND coalesce((SELECT owner FROM runs WHERE seq = run), 0) IN (0, iif(id <= ?, ?, 0))""",
        taken[-1].id if taken else 0,
        engine,
    )
    return taken, tx.value(f"SELECT min(at) FROM {ours}", engine) if most_bytes < 0 else None


def addressees(tx: Transaction) -> set[int]:
    """The engines that have fresh messages to take."""
    sql = """SELECT DISTINCT iif(kind = 'revoke', operation, owner)
             FROM inbox CROSS JOIN runs ON seq = run WHERE fresh = 1"""
    return set(tx.column(sql))


def unread(tx: Transaction, runs: Sequence[int]) -> dict[int, list[Message]]:
    """Fresh messages are left out: `take_fresh` brings those, and none may come twice."""
    found = defaultdict(list)
    sql = f"SELECT {_COLUMNS} FROM inbox WHERE run {AMONG} AND state = 'unread' AND NOT fresh ORDER BY id"
    for row in tx.rows(sql, compact(runs)):
        found[row[2]].append(Message._make(row))
    return found


def unread_sizes(tx: Transaction, runs: Sequence[int]) -> dict[int, int]:
    """For those of the runs that have unread messages."""
    sql = f"SELECT run, sum(coalesce(length(data), 0)) FROM inbox WHERE run {AMONG} AND state = 'unread' GROUP BY run"
    return dict(tx.rows(sql, compact(runs)))


def consume(tx: Transaction, ids: Sequence[int]) -> None:
    if tx.run(f"DELETE FROM inbox WHERE id {AMONG} AND key IS NULL", compact(ids)) < len(ids):
        tx.run(f"UPDATE inbox SET state = 'consumed', data = NULL WHERE id {AMONG}", compact(ids))


def set_aside(tx: Transaction, id: int, problem: str) -> None:
    tx.run("UPDATE inbox SET state = 'set_aside', problem = ? WHERE id = ?", problem, id)


def discard(tx: Transaction, run: int, kinds: Sequence[str]) -> None:
    tx.run(f"DELETE FROM inbox WHERE run = ? AND kind {AMONG}", run, compact(kinds))


def undelivered(tx: Transaction, run: int, limit: int) -> list[Undelivered]:
    rows = tx.rows(
        """SELECT kind, name, at, data, problem FROM inbox
           WHERE run = ? AND state IN ('unread', 'set_aside') AND kind IN ('signal', 'event') ORDER BY id LIMIT ?""",
        run,
        limit,
    )
    return [Undelivered(*row) for row in rows]
