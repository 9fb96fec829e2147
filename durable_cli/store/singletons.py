"""The `singletons` table: runs that take turns on a key."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from durable_cli.store import holds
from durable_cli.store.database import AMONG, Transaction, beginning_with
from durable_cli.store.runs import CANCELLED, HAS_JOURNAL, RESUMED


def line_up(tx: Transaction, places: Sequence[tuple[int, str]]) -> None:
    """Put runs in line for a key each. Until its turn a run is pending, and has not begun."""
    holds.keys(tx, keys := {key for _, key in places})
    tx.run_for("INSERT INTO singletons (run, key) VALUES ... ON CONFLICT DO NOTHING", places)
    tx.run(
        f"""UPDATE runs SET owner = NULL, timed_from = NULL, held_for = 'key',
            ready = CASE WHEN status = 'cancelling' THEN {CANCELLED} END,
            status = CASE WHEN status = 'cancelling' THEN status ELSE 'pending' END,
            version = CASE WHEN {HAS_JOURNAL} THEN version END, began_at = CASE WHEN {HAS_JOURNAL} THEN began_at END
            WHERE seq {AMONG}""",
        tx.array([run for run, _ in places]),
    )
    _pass_on(tx, keys)


def join_lines(tx: Transaction, places: Sequence[tuple[int, str]]) -> None:
    """Like `line_up` for runs that are ready, but one whose key is free is left as it is."""
    if not places:
        return
    holds.keys(tx, keys := [key for _, key in places])
    taken, first, others = set(lines(tx, keys)), [], []
    for run, key in places:
        if key in taken:
            others.append((run, key))
        else:
            first.append((run, key, 1))
            taken.add(key)
    tx.run_for("INSERT INTO singletons (run, key, holds) VALUES ...", first)
    if others:
        line_up(tx, others)


def lines(tx: Transaction, keys: Sequence[str]) -> dict[str, tuple[str, int]]:
    """For each of these keys that is held: the holder's id, and the number of runs in line with it."""
    rows = tx.rows(
        f"""SELECT key, id, (SELECT count(*) FROM singletons WHERE key = holder.key)
            FROM singletons AS holder JOIN runs ON seq = run WHERE key {AMONG} AND holds = 1""",
        tx.array(keys),
    )
    return {key: (id, count) for key, id, count in rows}


def keys_from(tx: Transaction, prefix: str) -> list[str]:
    return tx.column(
        "SELECT DISTINCT key FROM singletons WHERE key >= ? AND key < ?", *beginning_with(prefix)
    )


def take_keys(tx: Transaction, keys: Sequence[tuple[int, str]]) -> None:
    """Line runs up for their workflows' keys. After a `continue_as_new`, one may hold this key or another."""
    tx.run_for(
        "UPDATE runs SET singleton = new.column2 FROM (VALUES ...) AS new WHERE seq = new.column1", keys
    )
    seqs = tx.array([run for run, _ in keys])
    # A workflow's keys are JSON arrays, and a schedule's are not.
    given_up = _leave(
        tx, "substr(key, 1, 1) = '[' AND key != (SELECT singleton FROM runs WHERE seq = run)", seqs
    )
    line_up(tx, keys)
    _pass_on(tx, given_up)
    has_key = "EXISTS (SELECT 1 FROM singletons WHERE run = seq AND key = singleton AND holds = 1)"
    tx.run(f"UPDATE runs SET ready = coalesce(ready, {RESUMED}) WHERE seq {AMONG} AND {has_key}", seqs)


def leave(tx: Transaction, runs: Sequence[int]) -> bool:
    """False if none of them was in a line."""
    _pass_on(tx, keys := _leave(tx, "TRUE", tx.array(runs)))
    return bool(keys)


def holders_ahead_of(tx: Transaction, runs: Sequence[int]) -> dict[int, str]:
    """For those that wait for a key, the id of the run that holds it."""
    sql = f"""SELECT ours.run, id FROM singletons AS ours
              CROSS JOIN singletons AS holder ON holder.key = ours.key AND holder.holds = 1
              CROSS JOIN runs ON seq = holder.run WHERE ours.run {AMONG} AND ours.holds = 0"""
    return dict(tx.rows(sql, tx.array(runs))) if runs else {}


def _leave(tx: Transaction, condition: str, runs: str) -> set[str]:
    """Take the runs out of the lines that fit. Returns the keys of those, which are held."""
    places = f"FROM singletons WHERE run {AMONG} AND {condition}"
    if keys := set(tx.column(f"SELECT key {places}", runs)):
        holds.keys(tx, keys)
        tx.run(f"DELETE {places}", runs)
    return keys


def _pass_on(tx: Transaction, keys: Collection[str]) -> None:
    """Give each of these keys that has no holder to the first in its line."""
    if not keys:
        return
    next_holders = """json_each(?) AS given CROSS JOIN singletons AS next WHERE next.key = given.value AND holds = 0
        AND run = (SELECT run FROM singletons AS line WHERE line.key = given.value ORDER BY holds DESC, run LIMIT 1)"""
    tx.run(
        f"""UPDATE runs SET ready = coalesce(ready, {RESUMED})
            WHERE seq IN (SELECT run FROM {next_holders}) AND owner IS NULL""",
        tx.array(keys),
    )
    tx.run(
        f"""UPDATE singletons SET holds = 1 FROM (SELECT run AS first, next.key AS line FROM {next_holders}) AS turns
            WHERE run = first AND key = line""",
        tx.array(keys),
    )
