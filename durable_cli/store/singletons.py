"""The `singletons` table: runs that take turns on a key."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from durable_cli.model.formats.documents import compact
from durable_cli.store.database import Transaction
from durable_cli.store.runs import AMONG, CANCELLED, RESUMED

_HAS_JOURNAL = "EXISTS (SELECT 1 FROM operations WHERE run = seq)"


def line_up(tx: Transaction, places: Sequence[tuple[int, str]]) -> None:
    """Put runs in line for a key each. Until its turn a run is pending, and has not begun."""
    tx.run_for("INSERT OR IGNORE INTO singletons (run, key) VALUES ...", places)
    tx.run(
        f"""UPDATE runs SET owner = NULL, timed_from = NULL, held_for = 'key',
            ready = iif(status = 'cancelling', {CANCELLED}, NULL),
            status = iif(status = 'cancelling', status, 'pending'),
            version = iif({_HAS_JOURNAL}, version, NULL), began_at = iif({_HAS_JOURNAL}, began_at, NULL)
            WHERE seq {AMONG}""",
        compact([run for run, _ in places]),
    )
    _pass_on(tx, {key for _, key in places})


def join_lines(tx: Transaction, places: Sequence[tuple[int, str]]) -> None:
    """Like `line_up` for runs that are ready, but one whose key is free is left as it is."""
    taken, first, others = set(lines(tx, [key for _, key in places])), [], []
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
        compact(keys),
    )
    return {key: (id, count) for key, id, count in rows}


def keys_from(tx: Transaction, prefix: str) -> list[str]:
    return tx.column(
        "SELECT DISTINCT key FROM singletons WHERE key >= ?1 AND key < ?1 || char(1114111)", prefix
    )


def take_keys(tx: Transaction, keys: Sequence[tuple[int, str]]) -> None:
    """Line runs up for their workflows' keys. After a `continue_as_new`, one may hold this key or another."""
    tx.run_for(
        "UPDATE runs SET singleton = new.column2 FROM (VALUES ...) AS new WHERE seq = new.column1", keys
    )
    seqs = compact([run for run, _ in keys])
    # A workflow's keys are JSON arrays, and a schedule's are not.
    given_up = tx.column(
        f"""DELETE FROM singletons WHERE run {AMONG} AND key LIKE '[%'
            AND key != (SELECT singleton FROM runs WHERE seq = run) RETURNING key""",
        seqs,
    )
    line_up(tx, keys)
    _pass_on(tx, given_up)
    holds = "EXISTS (SELECT 1 FROM singletons WHERE run = seq AND key = singleton AND holds)"
    tx.run(f"UPDATE runs SET ready = coalesce(ready, {RESUMED}) WHERE seq {AMONG} AND {holds}", seqs)


def leave(tx: Transaction, runs: Sequence[int]) -> None:
    if tx.value("SELECT 1 FROM singletons LIMIT 1"):
        _pass_on(tx, set(tx.column(f"DELETE FROM singletons WHERE run {AMONG} RETURNING key", compact(runs))))


def holder_ahead_of(tx: Transaction, run: int) -> str | None:
    """The id of the run that holds the key for which this one waits."""
    return tx.value(  # type: ignore[no-any-return]
        """SELECT id FROM singletons AS ours JOIN singletons AS holder ON holder.key = ours.key AND holder.holds = 1
           JOIN runs ON seq = holder.run WHERE ours.run = ? AND NOT ours.holds""",
        run,
    )


def _pass_on(tx: Transaction, keys: Iterable[str]) -> None:
    for key in keys:
        first = tx.row(
            "SELECT run, holds FROM singletons WHERE key = ? ORDER BY holds DESC, run LIMIT 1", key
        )
        if first and not first[1]:
            tx.run("UPDATE singletons SET holds = 1 WHERE run = ? AND key = ?", first[0], key)
            tx.run(
                f"UPDATE runs SET ready = coalesce(ready, {RESUMED}) WHERE seq = ? AND owner IS NULL",
                first[0],
            )
