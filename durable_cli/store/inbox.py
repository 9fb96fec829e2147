"""The `inbox` table: messages on their way to a run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from durable_cli.model.documents import compact
from durable_cli.model.inspections import Undelivered
from durable_cli.model.messages import Message
from durable_cli.store.database import Transaction
from durable_cli.store.runs import AMONG

_SELECT = "SELECT at, inbox.id, run, kind, name, operation, data FROM inbox"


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


def take_revoked(tx: Transaction) -> set[int]:
    return set(tx.column("DELETE FROM inbox WHERE fresh = 1 AND kind = 'revoke' RETURNING run"))


def take_fresh(tx: Transaction, epoch: int) -> list[Message]:
    """The new messages for runs in memory. The others are read when their run is claimed."""
    rows = tx.rows(
        f"""{_SELECT} CROSS JOIN runs ON seq = run WHERE fresh = 1 AND inbox.state = 'unread' AND owner = ?
            ORDER BY inbox.id""",
        epoch,
    )
    tx.run("UPDATE inbox SET fresh = 0 WHERE fresh = 1")
    return [Message._make(row) for row in rows]


def unread(tx: Transaction, runs: Sequence[int]) -> dict[int, list[Message]]:
    """Fresh messages are left out: `take_fresh` brings those, and none may come twice."""
    found = defaultdict(list)
    sql = f"{_SELECT} WHERE run {AMONG} AND state = 'unread' AND NOT fresh ORDER BY id"
    for row in tx.rows(sql, compact(runs)):
        found[row[2]].append(Message._make(row))
    return found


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
