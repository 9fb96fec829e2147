"""Finds out how a database and its daemon are doing."""

from __future__ import annotations

import os
import platform

from durable_cli.client.session import Session
from durable_cli.model.records.engines import RUNNING, EngineRecord
from durable_cli.model.records.health import LATE, DaemonHealth, Health, LiveEngine
from durable_cli.model.records.runs import STATUSES
from durable_cli.model.times import DAY
from durable_cli.store import engines, health, listing, queues, undos, workflows
from durable_cli.store.database import Transaction

_MOST_NAMED = 10


def read_daemon_health(session: Session) -> DaemonHealth:
    """The part that is quick to find out."""
    live = session.read(_live_engines, session)
    return DaemonHealth(session.clock(), live)


def read_health(session: Session) -> Health:
    def query(tx: Transaction) -> Health:
        live = _live_engines(tx, session)
        now = session.clock()
        runs = dict.fromkeys(STATUSES, 0)
        for _, _, status, count in listing.counts(tx):
            runs[status] += count
        not_undone, runs_not_undone = undos.outstanding(tx, _MOST_NAMED)
        return Health(
            now=now,
            database=str(tx.location),
            size=tx.size(),
            engines=live,
            runs=runs,
            overdue=health.oldest_overdue(tx, now),
            longest_step=health.longest_running(tx) if live else None,
            queues=queues.states(tx),
            blocked=health.blocked(tx),
            failures=health.failed_since(tx, now - DAY),
            late_schedules=health.late_schedules(tx, now - LATE),
            not_undone=not_undone,
            runs_not_undone=runs_not_undone,
            unread_signals=health.unread_since(tx, now - DAY),
            schedules_without_target=health.schedules_without_target(tx),
            listeners_without_engine=_listeners_without_engine(tx),
        )

    return session.read(query)


def _listeners_without_engine(tx: Transaction) -> list[str]:
    loaded = [engines.reach(tx, each.id).workflows for each in engines.roster(tx) if each.serves]
    return [name for name in workflows.self_starting(tx) if not any(name in each for each in loaded)]


def _live_engines(tx: Transaction, session: Session) -> list[LiveEngine]:
    return [_describe(tx, each) for each in session.live_engines(tx)]


def _describe(tx: Transaction, engine: EngineRecord) -> LiveEngine:
    only = engines.reach(tx, engine.id).only
    is_comparable = engine.serves and engine.host == platform.node()
    sources = engines.sources(tx, engine.id) if is_comparable else {}
    return LiveEngine(
        host=engine.host,
        pid=engine.pid,
        state=engine.state,
        daemon_pid=None if engine.temporary else engine.daemon_pid,
        started_at=engine.started_at,
        beat_at=engine.beat_at,
        only=None if only is None else sorted(only),
        changed_files=[path for path, time in sources.items() if _has_changed(path, time)],
        failed_reload=engines.failed_reload(tx, engine.id) if engine.state == RUNNING else None,
    )


def _has_changed(path: str, since: int) -> bool:
    try:
        return os.stat(path).st_mtime_ns != since
    except OSError:  # another user, or another container, need not see the daemon's files
        return False
