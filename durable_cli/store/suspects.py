"""The runs that were in flight when engines died."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from durable_cli.store import holds
from durable_cli.store.claims import Claimant
from durable_cli.store.database import AMONG, Transaction

# The `owner` of a run that waits to be let in by itself.
QUARANTINED = 0


class CrashedRun(NamedTuple):
    seq: int
    workflow: str
    crashes: int
    strikes: int


def note_crash(tx: Transaction, engine: int) -> list[CrashedRun]:
    """Count an unclean stop against the engine's runs whose code may have been running, and return them.

    Those are the runs with a step under way, and those in a turn of their own: running, with no step that
    waits for a slot.
    """
    rows = tx.rows(
        """UPDATE runs INDEXED BY runs_owned SET crashes = crashes + 1
           WHERE owner IS NOT NULL AND owner = ? AND +status != 'suspended' AND (
               EXISTS (SELECT 1 FROM operations WHERE run = seq AND status = 'running' AND superseded = 0)
               OR NOT EXISTS (SELECT 1 FROM operations WHERE run = seq AND kind = 'step' AND status = 'pending'))
           RETURNING seq, workflow, crashes, strikes""",
        engine,
    )
    return [CrashedRun(*row) for row in rows]


def add_strike(tx: Transaction, seq: int) -> None:
    tx.run("UPDATE runs SET strikes = strikes + 1 WHERE seq = ?", seq)


def quarantine(tx: Transaction, engine: int, least_crashes: int) -> int:
    """Take the engine's runs that have had that many crashes out of its hands, and out of line."""
    return tx.changed(
        f"""UPDATE runs INDEXED BY runs_owned SET owner = {QUARANTINED}
            WHERE owner IS NOT NULL AND owner = ? AND crashes >= ?""",
        engine,
        least_crashes,
    )


def waiting(tx: Transaction, claimant: Claimant) -> list[CrashedRun]:
    """The likeliest culprits first."""
    rows = tx.rows(
        f"""SELECT seq, workflow, crashes, strikes FROM runs INDEXED BY runs_owned
            WHERE owner IS NOT NULL AND owner = {QUARANTINED} {claimant.condition} ORDER BY crashes DESC, seq"""
    )
    return [CrashedRun(*row) for row in rows]


def let_out(tx: Transaction, seq: int) -> bool:
    """False if another engine was quicker."""
    sql = f"UPDATE runs SET owner = NULL WHERE seq = ? AND owner = {QUARANTINED}"
    return bool(holds.free_runs(tx, [seq]) and tx.changed(sql, seq))


def clear(tx: Transaction, runs: Sequence[tuple[int]]) -> None:
    tx.run(f"UPDATE runs SET crashes = 0, strikes = 0 WHERE seq {AMONG}", tx.array([seq for (seq,) in runs]))
