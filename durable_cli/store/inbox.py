"""The `inbox` table: messages on their way to a run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from durable_cli.model.formats.erasure import ERASURE
from durable_cli.model.records.inspections import Undelivered
from durable_cli.model.records.messages import FIRST_SIGNALS, Mail, Message, SignalPage
from durable_cli.store import erasures
from durable_cli.store.database import AMONG, FROM_THE_FRONT, MESSAGE_BY_INDEX, Transaction, among

FRESH = f"inbox.fresh = 1 {FROM_THE_FRONT}"
_COLUMNS = "at, inbox.id, run, kind, name, operation, data"
_UNREAD_SIGNAL = "state = 'unread' AND kind = 'signal' AND fresh = 0"
_NOT_SIGNALS = tuple(kind for name, kind in vars(Mail).items() if name.isupper() and kind != Mail.SIGNAL)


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
    tx.run_for(f"INSERT INTO inbox ({', '.join(Letter._fields)}) VALUES ... ON CONFLICT DO NOTHING", letters)


def post_once(tx: Transaction, letter: Letter) -> bool:
    """False if the run has had its key. Of two that post the same at once, only one is told True."""
    sql = (
        f"INSERT INTO inbox ({', '.join(Letter._fields)}) VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
    )
    return bool(tx.changed(sql, *letter))


def with_unread(tx: Transaction, runs: Sequence[int], kind: str) -> set[int]:
    sql = f"SELECT run FROM inbox WHERE run {AMONG} AND state = 'unread' AND kind = ?"
    return set(tx.column(sql, tx.array(runs), kind))


def take_revoked(tx: Transaction, engine: int) -> set[int]:
    return set(
        tx.column(
            f"DELETE FROM inbox WHERE {FRESH} AND kind = 'revoke' AND operation = ? RETURNING run", engine
        )
    )


def take_fresh(
    tx: Transaction, engine: int, most_bytes: int, but_for: Collection[int]
) -> tuple[list[Message], int | None]:
    """The new messages for the engine's runs, and if that is not all of them, the time of the earliest that is left.

    A message stays fresh until the engine that has its run takes it, or one that holds the run has woken it.
    """
    ours = f"""inbox CROSS JOIN runs ON seq = run
               WHERE {FRESH} AND kind != 'revoke' AND coalesce(owner, 0) = ? AND NOT (run {AMONG})"""
    given = engine, tx.array(but_for)
    rows = tx.rows_within(
        most_bytes, "data", f"SELECT {_COLUMNS} FROM {ours} ORDER BY {MESSAGE_BY_INDEX}", *given
    )
    taken = list(map(Message._make, rows))
    if taken:
        tx.run(f"UPDATE inbox SET fresh = 0 WHERE id {AMONG}", tx.array([each.id for each in taken]))
    is_all = sum(len(each.data or "") for each in taken) <= most_bytes
    return taken, None if is_all else tx.value(f"SELECT min(at) FROM {ours}", *given)


def leave_for_claim(tx: Transaction, runs: Sequence[int]) -> None:
    """The messages of these runs, which are held, are to be read when each is claimed."""
    sql = f"UPDATE inbox SET fresh = 0 WHERE {FRESH} AND run + 0 {AMONG} AND state = 'unread' AND kind != 'revoke'"
    tx.run(sql, tx.array(runs))


def drop_strays(tx: Transaction) -> None:
    """A message may be committed after its run has been pruned."""
    tx.run(
        f"""DELETE FROM inbox WHERE id IN (SELECT id FROM inbox WHERE {FRESH}
            AND (SELECT seq FROM runs WHERE seq = run) IS NULL {tx.unless_held})"""
    )


def addressees(tx: Transaction) -> set[int | None]:
    """The engines that have fresh messages to take. None stands for whichever is claiming a run just now."""
    sql = f"""SELECT DISTINCT CASE WHEN kind = 'revoke' THEN operation ELSE owner END
             FROM inbox CROSS JOIN runs ON seq = run WHERE {FRESH}"""
    return set(tx.column(sql))


def unread(tx: Transaction, runs: Sequence[int]) -> dict[int, list[Message]]:
    """Fresh messages are left out: `take_fresh` brings those, and none may come twice."""
    found, seqs = defaultdict(list), tx.array(runs)
    first_name = "SELECT min(name) FROM inbox WHERE run = reader AND state = 'unread' AND kind = 'signal'"
    # Each name is found by one seek, and so are its first signals.
    sql = f"""WITH RECURSIVE lines (reader, line) AS (
                  SELECT reader, ({first_name})
                  FROM (SELECT CAST(value AS BIGINT) AS reader FROM json_each(?1) AS given) AS readers UNION ALL
                  SELECT reader, ({first_name} AND name > line) FROM lines WHERE line IS NOT NULL)
              SELECT {_COLUMNS} FROM lines CROSS JOIN inbox WHERE inbox.id IN (
                  SELECT id FROM inbox WHERE run = reader AND name = line AND {_UNREAD_SIGNAL}
                  ORDER BY {MESSAGE_BY_INDEX} LIMIT {FIRST_SIGNALS})
              UNION ALL SELECT {_COLUMNS} FROM inbox
              WHERE run {among(2)} AND state = 'unread' AND kind IN {_NOT_SIGNALS} AND fresh = 0"""
    for message in sorted(map(Message._make, tx.rows(sql, seqs, seqs)), key=lambda each: each.id):
        found[message.run].append(message)
    return found


def signals(tx: Transaction, page: SignalPage) -> list[Message]:
    sql = f"""SELECT {_COLUMNS} FROM inbox INDEXED BY inbox_by_run WHERE run = ? AND name = ? AND {_UNREAD_SIGNAL}
              AND {MESSAGE_BY_INDEX} > ? ORDER BY {MESSAGE_BY_INDEX} LIMIT ?"""
    return list(map(Message._make, tx.rows(sql, *page)))


def consume(tx: Transaction, ids: Sequence[int]) -> None:
    tx.run(f"DELETE FROM inbox WHERE id {AMONG} AND key IS NULL", tx.array(ids))
    tx.run(f"UPDATE inbox SET state = 'consumed', data = NULL WHERE id {AMONG}", tx.array(ids))


def free_keys(tx: Transaction, run: int, ids: Sequence[int]) -> None:
    """Of signals that this run has read. All that is left of one is its key."""
    sql = f"DELETE FROM inbox WHERE id {AMONG} AND run + 0 = CAST(? AS BIGINT) AND state = 'consumed'"
    tx.run(sql, tx.array(ids), run)


def set_aside(tx: Transaction, id: int, problem: str) -> None:
    tx.run("UPDATE inbox SET state = 'set_aside', problem = ? WHERE id = ?", problem, id)
    if problem.endswith(ERASURE):
        erasures.erase_message(tx, id)


def discard(tx: Transaction, runs: Sequence[int], kinds: Sequence[str]) -> None:
    """Of kinds that have no key. The state keeps it from reading all the keys that a long-lived run remembers."""
    sql = f"DELETE FROM inbox WHERE run {AMONG} AND state = 'unread' AND kind {AMONG}"
    tx.run(sql, tx.array(runs), tx.array(kinds))


def fate_of(tx: Transaction, run: int, key: str) -> tuple[str, str | None] | None:
    """The state of the message that has this key, and its problem."""
    return tx.row("SELECT state, problem FROM inbox WHERE run = ? AND key = ?", run, key)  # type: ignore[no-any-return]


def undelivered(tx: Transaction, run: int, limit: int) -> list[Undelivered]:
    rows = tx.rows(
        """SELECT kind, name, at, data, problem FROM inbox
           WHERE run = ? AND state IN ('unread', 'set_aside') AND kind IN ('signal', 'event', 'request')
           ORDER BY id LIMIT ?""",
        run,
        limit,
    )
    return [Undelivered(*row) for row in rows]
