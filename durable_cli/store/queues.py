"""The `queues` table, and the steps that wait in each."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from durable_cli.model.formats.documents import compact
from durable_cli.model.scheduling.queues import PermitCount, Queue, QueueLimiter, QueueState
from durable_cli.store.database import Transaction
from durable_cli.store.runs import AMONG
from durable_cli.store.scope import within_scope


class Waiting(NamedTuple):
    """A step in a queue."""

    row: int
    run: int
    number: int
    workflow: str
    # The one engine that may go on with its run, if there is such a one, and whether that has it in memory.
    engine: int | None
    is_owned: bool
    misfits: str | None


def declare(tx: Transaction, queues: Iterable[Queue]) -> None:
    tx.run_for(
        """INSERT INTO queues (name, concurrency, rate) VALUES ...
           ON CONFLICT (name) DO UPDATE SET concurrency = excluded.concurrency, rate = excluded.rate,
               next_at = iif(rate IS excluded.rate, next_at, 0)""",
        [(queue.name, queue.concurrency, queue.rate) for queue in queues],
    )


def names(tx: Transaction) -> list[str]:
    return tx.column("SELECT name FROM queues")


def set_paused(tx: Transaction, name: str, paused: bool) -> bool:
    """False if there is no such queue."""
    return bool(tx.run("UPDATE queues SET paused = ? WHERE name = ?", paused, name))


def limiter(tx: Transaction, name: str) -> QueueLimiter:
    return QueueLimiter(
        *tx.row(
            """SELECT concurrency, rate, next_at, coalesce(sum(out), 0), coalesce(sum(unstarted), 0)
               FROM queues LEFT JOIN permits ON queue = name WHERE name = ?""",
            name,
        )
    )


def set_pace(tx: Transaction, name: str, next_at: float) -> None:
    tx.run("UPDATE queues SET next_at = ?2 WHERE name = ?1 AND next_at != ?2", name, next_at)


def set_permits(tx: Transaction, engine: int, counts: Sequence[PermitCount]) -> None:
    tx.run_for(
        "INSERT OR REPLACE INTO permits (queue, engine, out, unstarted) VALUES ...",
        [(each.queue, engine, each.out, each.unstarted) for each in counts],
    )


def free_permits(tx: Transaction, engine: int) -> None:
    tx.run("DELETE FROM permits WHERE engine = ?", engine)


def free_unstarted(tx: Transaction, engine: int) -> None:
    tx.run("UPDATE permits SET out = out - unstarted, unstarted = 0 WHERE engine = ? AND unstarted", engine)


def with_backlog(tx: Transaction) -> list[str]:
    """The queues that are not paused and have steps waiting. Idle ones cost nothing."""
    first = "SELECT min(queue) FROM operations INDEXED BY operations_queued WHERE status = 'queued'"
    return tx.column(
        f"""WITH RECURSIVE waiting (queue_name) AS (
                {first} UNION ALL SELECT ({first} AND queue > queue_name) FROM waiting WHERE queue_name IS NOT NULL)
            SELECT name FROM waiting CROSS JOIN queues ON name = queue_name WHERE NOT paused"""
    )


def front(
    tx: Transaction,
    name: str,
    count: int,
    engines: Sequence[int],
    workflows: Sequence[str] | None,
    *,
    scoped: bool,
) -> list[Waiting]:
    """The first steps, passing over those of runs that none of these engines could go on with."""
    rows = tx.rows(
        f"""SELECT operations.rowid, run, number, workflow, coalesce(owner, pinned_to), owner IS NOT NULL, misfits
            FROM operations INDEXED BY operations_queued CROSS JOIN runs ON seq = run
            WHERE operations.status = 'queued' AND queue = ?1 {within_scope(scoped)}
              AND coalesce(coalesce(owner, pinned_to) IN (SELECT value FROM json_each(?3)),
                           ?4 IS NULL OR workflow IN (SELECT value FROM json_each(?4)))
            ORDER BY operations.priority DESC, operations.rowid LIMIT ?2""",
        name,
        count,
        compact(engines),
        None if workflows is None else compact(workflows),
    )
    return [Waiting(*row) for row in rows]


def let_through(tx: Transaction, name: str, engine: int, steps: Sequence[Waiting]) -> None:
    tx.run(
        f"UPDATE operations SET status = 'pending' WHERE rowid {AMONG}", compact([step.row for step in steps])
    )
    tx.run(
        """INSERT INTO permits (queue, engine, out, unstarted) VALUES (?1, ?2, ?3, ?3)
           ON CONFLICT (queue, engine) DO UPDATE SET out = out + ?3, unstarted = unstarted + ?3""",
        name,
        engine,
        len(steps),
    )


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
