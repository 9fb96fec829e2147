"""Finds out how a database and its daemon are doing."""

from __future__ import annotations

import contextlib
from pathlib import Path

from durable_cli.client.session import Session
from durable_cli.model.health import LATE, Health
from durable_cli.model.runs import STATUSES
from durable_cli.model.times import DAY
from durable_cli.store import engines, health, listing, queues, undos
from durable_cli.store.database import Transaction

_MOST_NAMED = 10


def read_health(session: Session) -> Health:
    def query(tx: Transaction) -> Health:
        live = [each for each in engines.roster(tx) if session.presences.is_alive(each)]
        engine = min(live, key=lambda each: (not each.serves, each.temporary), default=None)
        now, is_listening = session.clock(), engine is not None
        runs = dict.fromkeys(STATUSES, 0)
        for _, _, status, count in listing.counts(tx):
            runs[status] += count
        not_undone, runs_not_undone = undos.outstanding(tx, _MOST_NAMED)
        return Health(
            now=now,
            database=str(tx.path),
            size=database_size(tx.path),
            is_listening=is_listening,
            is_temporary=bool(engine and engine.temporary),
            pid=engine.daemon_pid if engine else None,
            host=engine.host if engine else None,
            started_at=engine.started_at if engine else None,
            beat_at=engine.beat_at if engine else None,
            runs=runs,
            overdue=health.oldest_overdue(tx, now),
            longest_step=health.longest_running(tx) if is_listening else None,
            queues=queues.states(tx),
            blocked=health.blocked(tx),
            failures=health.failed_since(tx, now - DAY),
            late_schedules=health.late_schedules(tx, now - LATE),
            not_undone=not_undone,
            runs_not_undone=runs_not_undone,
        )

    return session.read(query)


def database_size(path: Path) -> int:
    """In bytes, with its write-ahead log."""
    size = 0
    for file in (path, Path(f"{path.resolve()}-wal")):
        with contextlib.suppress(FileNotFoundError):
            size += file.stat().st_size
    return size
