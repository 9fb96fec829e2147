"""The `engine` row: who may commit."""

from __future__ import annotations

from typing import NamedTuple

from durable_cli.store.database import Transaction


class EngineRecord(NamedTuple):
    epoch: int
    pid: int | None
    host: str | None
    temporary: bool
    started_at: int | None
    beat_at: int | None
    wanted_at: int | None


class Outlook(NamedTuple):
    """What there is for the engine to do."""

    fresh_mail: bool
    fresh_events: bool
    ready_runs: bool
    queued_steps: bool
    next_wake: int | None
    next_firing: int | None


def read(tx: Transaction) -> EngineRecord:
    return EngineRecord(*tx.row(f"SELECT {', '.join(EngineRecord._fields)} FROM engine"))


def take_over(tx: Transaction, now: int, pid: int, host: str, *, temporary: bool) -> int:
    """Become the engine. Returns the new epoch, which shuts out every earlier one."""
    return tx.value(  # type: ignore[no-any-return]
        "UPDATE engine SET epoch = epoch + 1, pid = ?, host = ?, temporary = ?, started_at = ?4, beat_at = ?4,"
        " wanted_at = NULL RETURNING epoch",
        pid,
        host,
        temporary,
        now,
    )


def shut_out(tx: Transaction) -> None:
    """No engine that has started by now can commit again."""
    tx.run("UPDATE engine SET epoch = epoch + 1")


def identity(tx: Transaction) -> str:
    return str(tx.value("SELECT identity FROM engine"))


def beat(tx: Transaction, now: int) -> None:
    tx.run("UPDATE engine SET beat_at = ?", now)


def ask_to_make_way(tx: Transaction, now: int) -> None:
    tx.run("UPDATE engine SET wanted_at = ?", now)


def standing(tx: Transaction) -> tuple[int, int, bool, bool]:
    """The epoch, the last heartbeat, whether a daemon wants to take over, and whether there is fresh mail."""
    return tx.row(  # type: ignore[no-any-return]
        "SELECT epoch, beat_at, wanted_at IS NOT NULL, EXISTS (SELECT 1 FROM inbox WHERE fresh = 1) FROM engine"
    )


def outlook(tx: Transaction) -> Outlook:
    return Outlook(
        *tx.row(
            """SELECT EXISTS (SELECT 1 FROM inbox WHERE fresh = 1),
                      EXISTS (SELECT 1 FROM events WHERE fresh = 1),
                      EXISTS (SELECT 1 FROM runs INDEXED BY runs_ready WHERE ready IS NOT NULL),
                      EXISTS (SELECT 1 FROM operations WHERE status = 'queued'),
                      (SELECT min(wake_at) FROM runs WHERE wake_at IS NOT NULL),
                      (SELECT min(due_at) FROM schedules WHERE paused = 0)"""
        )
    )
