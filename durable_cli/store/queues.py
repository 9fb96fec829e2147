"""The `queues` table, and the steps that wait in each."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from durable_cli.model.queues import Queue, QueueState
from durable_cli.store.database import Transaction
from durable_cli.store.scope import within_scope


def declare(tx: Transaction, queues: Iterable[Queue]) -> None:
    tx.run_for(
        """INSERT INTO queues (name, concurrency, rate) VALUES ...
           ON CONFLICT (name) DO UPDATE SET concurrency = excluded.concurrency, rate = excluded.rate,
               next_at = iif(rate IS excluded.rate, next_at, 0)""",
        [(queue.name, queue.concurrency, queue.rate) for queue in queues],
    )


def limits(tx: Transaction) -> list[tuple[Queue, float]]:
    """Each queue, with the time at which its rate allows the next start."""
    rows = tx.rows("SELECT name, concurrency, rate, next_at FROM queues")
    return [(Queue(name, concurrency, rate), next_at) for name, concurrency, rate, next_at in rows]


def names(tx: Transaction) -> list[str]:
    return tx.column("SELECT name FROM queues")


def set_paused(tx: Transaction, name: str, paused: bool) -> bool:
    """False if there is no such queue."""
    return bool(tx.run("UPDATE queues SET paused = ? WHERE name = ?", paused, name))


def set_pace(tx: Transaction, next_starts: Mapping[str, float]) -> None:
    for name, next_at in next_starts.items():
        tx.run("UPDATE queues SET next_at = ? WHERE name = ?", next_at, name)


def with_backlog(tx: Transaction, *, scoped: bool) -> list[str]:
    """The queues that are not paused and have steps waiting."""
    return tx.column(
        f"""SELECT name FROM queues WHERE NOT paused AND EXISTS (SELECT 1 FROM operations
            WHERE status = 'queued' AND queue = queues.name {within_scope(scoped, "run")})"""
    )


def take(tx: Transaction, name: str, count: int, *, scoped: bool) -> list[tuple[int, int]]:
    """Take the first steps out of the queue. Returns the run and number of each, in order."""
    rows = tx.rows(
        f"""UPDATE operations SET status = 'pending' WHERE rowid IN (
                SELECT rowid FROM operations WHERE status = 'queued' AND queue = ? {within_scope(scoped, "run")}
                ORDER BY priority DESC, rowid LIMIT ?)
            RETURNING -priority, rowid, run, number""",
        name,
        count,
    )
    return [(run, number) for _, _, run, number in sorted(rows)]


def states(tx: Transaction) -> list[QueueState]:
    rows = tx.rows(
        """SELECT name, concurrency, rate, paused,
               (SELECT count(*) FROM operations WHERE status = 'queued' AND queue = queues.name),
               (SELECT count(*) FROM runs INDEXED BY runs_owned CROSS JOIN operations ON run = seq
                WHERE owner IS NOT NULL AND +operations.status = 'running' AND queue = queues.name)
           FROM queues ORDER BY name"""
    )
    return [
        QueueState(name, limit, rate, bool(paused), *counts) for name, limit, rate, paused, *counts in rows
    ]
