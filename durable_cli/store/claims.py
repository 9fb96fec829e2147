"""Which runs the engine has in memory, and how the others get there."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from durable_cli.model.documents import compact
from durable_cli.model.runs import LIVE, Claim
from durable_cli.store.database import Transaction
from durable_cli.store.runs import AMONG, ANY_WORKFLOW, WOKEN
from durable_cli.store.scope import within_scope

HELD = 0
_WOKEN_AT_ONCE = 2000
_SELECT = f"SELECT {', '.join(Claim._fields)} FROM runs JOIN inputs ON run = seq"


class CrashedRun(NamedTuple):
    seq: int
    crashes: int
    strikes: int


def ready(tx: Transaction, count: int, most_bytes: int, *, scoped: bool) -> list[Claim]:
    """The next runs in line, fewer than `count` if their inputs are large."""
    sql = (
        f"{_SELECT} WHERE ready IS NOT NULL {within_scope(scoped)} ORDER BY priority DESC, ready, seq LIMIT ?"
    )
    return _up_to(most_bytes, tx, sql, count)


def unowned(tx: Transaction, seqs: Sequence[int], most_bytes: int) -> list[Claim]:
    """Those of these runs that can be claimed, or the first of them if their inputs are large."""
    return _up_to(
        most_bytes, tx, f"{_SELECT} WHERE seq {AMONG} AND owner IS NULL AND +status IN {LIVE}", compact(seqs)
    )


def _up_to(most_bytes: int, tx: Transaction, sql: str, *parameters: object) -> list[Claim]:
    found = []
    with contextlib.closing(tx.execute(sql, parameters)) as rows:
        for row in rows:
            found.append(Claim._make(row))
            most_bytes -= len(row[-1])
            if most_bytes < 0:
                break
    return found


def with_status(tx: Transaction, statuses: Sequence[str], after: int, count: int) -> list[int]:
    """A page of runs to `peek` at, in one order whatever their status, so none is missed as it changes."""
    sql = f"SELECT seq FROM runs INDEXED BY runs_by_status WHERE status = ? AND {ANY_WORKFLOW} AND seq > ?"
    sql += " ORDER BY seq LIMIT ?"
    return sorted(seq for status in statuses for seq in tx.column(sql, status, after, count))[:count]


def peek(tx: Transaction, seq: int) -> Claim | None:
    row = tx.row(f"{_SELECT} WHERE seq = ?", seq)
    return Claim(*row) if row else None


def claim(tx: Transaction, now: int, epoch: int, runs: Sequence[Claim], newest: Mapping[str, int]) -> None:
    """Own these runs. One that has no version yet takes its workflow's newest, and begins now."""
    by_workflow = defaultdict(list)
    for run in runs:
        by_workflow[run.workflow].append(run.seq)
    for workflow, seqs in by_workflow.items():
        tx.run(
            f"""UPDATE runs SET owner = ?, ready = NULL, ready_at = NULL, wake_at = NULL,
                version = coalesce(version, ?),
                began_at = coalesce(began_at, ?3), timed_from = coalesce(timed_from, ?3),
                status = iif(status = 'cancelling', status, 'running') WHERE seq {AMONG}""",
            epoch,
            newest.get(workflow),
            now,
            compact(seqs),
        )


def release(tx: Transaction, releases: Sequence[tuple[int, int | None, int | None]]) -> None:
    """Let go of waiting runs, each until its time or until a message comes."""
    tx.run_for(
        """UPDATE runs SET owner = NULL, wake_at = new.column2, ready = new.column3
           FROM (VALUES ...) AS new WHERE seq = new.column1""",
        releases,
    )


def release_all(tx: Transaction) -> int:
    """Put every owned run back in line."""
    return tx.run(
        f"UPDATE runs INDEXED BY runs_owned SET owner = NULL, ready = {WOKEN} WHERE owner IS NOT NULL"
    )


def wake_due(tx: Transaction, now: int) -> None:
    tx.run(
        f"""UPDATE runs SET ready = {WOKEN}, ready_at = wake_at, wake_at = NULL WHERE seq IN
            (SELECT seq FROM runs WHERE wake_at <= ? ORDER BY wake_at LIMIT {_WOKEN_AT_ONCE})""",
        now,
    )


def wake_for_fresh_mail(tx: Transaction, now: int) -> None:
    """A message does not move a run that waits for its start, its retry, its key or a person."""
    tx.run(
        f"""UPDATE runs SET ready = {WOKEN}, wake_at = NULL, ready_at = ?
            WHERE seq IN (SELECT run FROM inbox WHERE fresh = 1) AND owner IS NULL AND timed_from IS NOT NULL
              AND +status IN ('running', 'suspended', 'cancelling')""",
        now,
    )


def wake(tx: Transaction, seqs: Sequence[int]) -> int:
    return tx.run(
        f"""UPDATE runs SET ready = {WOKEN}, wake_at = NULL, owner = NULL
            WHERE seq {AMONG} AND coalesce(owner, {HELD}) = {HELD} AND +status IN {LIVE}""",
        compact(seqs),
    )


def note_crash(tx: Transaction) -> list[CrashedRun]:
    """Count an unclean stop against the runs whose code may have been running, and return them.

    Those are the owned runs with a step under way, and those in a turn of their own: running, with no step
    that waits for a slot.
    """
    rows = tx.rows(
        f"""UPDATE runs INDEXED BY runs_owned SET crashes = crashes + 1
            WHERE owner > {HELD} AND status != 'suspended' AND (
                EXISTS (SELECT 1 FROM operations WHERE run = seq AND status = 'running' AND NOT superseded)
                OR NOT EXISTS (SELECT 1 FROM operations WHERE run = seq AND kind = 'step' AND status = 'pending'))
            RETURNING seq, crashes, strikes"""
    )
    return [CrashedRun(*row) for row in rows]


def add_strike(tx: Transaction, seq: int) -> None:
    tx.run("UPDATE runs SET strikes = strikes + 1 WHERE seq = ?", seq)


def hold_suspects(tx: Transaction, least_crashes: int, *, scoped: bool) -> list[CrashedRun]:
    """Take the runs with that many crashes out of line, the likeliest culprits first."""
    rows = tx.rows(
        f"""UPDATE runs INDEXED BY runs_ready SET owner = {HELD}, ready = NULL
            WHERE ready IS NOT NULL AND ready = {WOKEN} AND crashes >= ? {within_scope(scoped)}
            RETURNING seq, crashes, strikes""",
        least_crashes,
    )
    return sorted((CrashedRun(*row) for row in rows), key=lambda run: (-run.crashes, run.seq))


def clear_crashes(tx: Transaction, runs: Sequence[tuple[int]]) -> None:
    tx.run_for("UPDATE runs SET crashes = 0, strikes = 0 WHERE seq IN (VALUES ...)", runs)
