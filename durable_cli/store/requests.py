"""The requests in the `inbox` table, from their senders' side."""

from __future__ import annotations

import os
from collections.abc import Sequence

from durable_cli.model.formats.documents import compact
from durable_cli.model.records.messages import Mail
from durable_cli.model.records.requests import (
    ANSWERED,
    LEFT_BEHIND,
    READ,
    SET_ASIDE,
    UNREAD,
    WITHDRAWN,
    Exchange,
    Reply,
    Sent,
)
from durable_cli.store.database import AMONG, Transaction, beginning_with

# Keys that a sender did not choose are in the order of their deadlines, so that the old ones are found at once.
_UNCHOSEN = "request-until:{:016x}"
_GIVEN_BACK = "given-back:"
_TAKEN = f"state IN ('{READ}', '{ANSWERED}')"


def key_for(name: str, chosen: str | None, deadline: int) -> str:
    if chosen is None:
        return f"{_UNCHOSEN.format(deadline)}:{os.urandom(8).hex()}"
    return f"request:{compact([name, chosen])}"


def find(tx: Transaction, run: int, key: str) -> Sent | None:
    row = tx.row(
        f"""SELECT id, state, operation, problem, CASE WHEN state NOT IN ('{UNREAD}', '{SET_ASIDE}') THEN data END
            FROM inbox WHERE run = ? AND key = ?""",
        run,
        key,
    )
    return Sent(*row) if row else None


def latest(tx: Transaction, run: int, before: int, count: int, longest: int) -> list[Exchange]:
    """Newest first, with each text cut to `longest`."""
    rows = tx.rows(
        f"""SELECT id, name, at, state, problem, substr(data, 1, {longest:d}) FROM inbox WHERE id IN (
                SELECT id FROM inbox INDEXED BY inbox_by_key WHERE run = ? AND key >= ? AND key < ?
                AND id + 0 < CAST(? AS BIGINT) ORDER BY id + 0 DESC LIMIT ?) ORDER BY id DESC""",
        run,
        *beginning_with("request"),
        before,
        count,
    )
    return [Exchange(*row) for row in rows]


def delete(tx: Transaction, id: int) -> None:
    tx.run("DELETE FROM inbox WHERE id = ?", id)


def forget_unchosen(tx: Transaction, run: int, before: int) -> None:
    """Nobody can ask for these again."""
    tx.run(
        f"""DELETE FROM inbox WHERE id IN (SELECT id FROM inbox INDEXED BY inbox_by_key
            WHERE run = ? AND key > ? AND key < ? AND state != '{UNREAD}' LIMIT 100 {tx.unless_held})""",
        run,
        _UNCHOSEN.format(0),
        _UNCHOSEN.format(max(before, 0)),
    )


def withdraw(tx: Transaction, id: int, *, only_if_fresh: bool) -> bool:
    return bool(
        tx.changed(
            f"""UPDATE inbox SET state = '{SET_ASIDE}', problem = ?, fresh = 0, data = NULL
                WHERE id = ? AND state = '{UNREAD}' AND fresh + 0 >= ?""",
            WITHDRAWN,
            id,
            int(only_if_fresh),
        )
    )


def give_back(tx: Transaction, ids: Sequence[int]) -> None:
    """Each leaves a row that outlasts its being sent again, so that nobody is told that it was never read."""
    tx.run(
        f"""INSERT INTO inbox (run, at, kind, name, key, fresh, state)
            SELECT run, at, kind, name, '{_GIVEN_BACK}' || key, 0, state FROM inbox
            WHERE id {AMONG} AND {_TAKEN} ON CONFLICT DO NOTHING""",
        tx.array(ids),
    )
    sql = f"UPDATE inbox SET state = '{SET_ASIDE}', problem = ? WHERE id {AMONG} AND {_TAKEN}"
    tx.run(sql, WITHDRAWN, tx.array(ids))


def leave_behind(tx: Transaction, runs: Sequence[int]) -> None:
    """The requests that these runs have read, and can no longer reply to."""
    tx.run(
        f"""UPDATE inbox SET state = '{SET_ASIDE}', problem = ? WHERE id IN (
                SELECT id FROM inbox INDEXED BY inbox_by_run WHERE run {AMONG} AND state = '{READ}'
                AND kind = '{Mail.REQUEST}' AND substr(key, 1, {len(_GIVEN_BACK)}) != '{_GIVEN_BACK}')""",
        LEFT_BEHIND,
        tx.array(runs),
    )


def was_given_back(tx: Transaction, run: int, key: str) -> bool:
    return find(tx, run, _GIVEN_BACK + key) is not None


def store_replies(tx: Transaction, replies: Sequence[Reply]) -> None:
    """The first stands, so a retry that comes to a request again changes nothing that its sender may have seen."""
    tx.run_for(
        f"""UPDATE inbox SET state = new.column3, data = new.column4 FROM (VALUES ...) AS new
            WHERE id = new.column2 AND run + 0 = new.column1 AND state = '{READ}'""",
        replies,
    )
