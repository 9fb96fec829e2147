"""The `queues` table, and the steps that wait in each."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from durable_cli.model.scheduling.queues import PermitCount, Queue, QueueLimiter, QueueState
from durable_cli.store.database import AMONG, Transaction, among
from durable_cli.store.scope import within_scope


class Waiting(NamedTuple):
    """A step in a queue."""

    run: int
    number: int
    workflow: str
    # The one engine that may go on with its run, if there is such a one, and whether that has it in memory.
    engine: int | None
    is_owned: bool
    misfits: str | None


_WAITING = "SELECT run, number, workflow, coalesce(owner, pinned_to), owner IS NOT NULL, misfits"


def declare(tx: Transaction, queues: Iterable[Queue]) -> None:
    """Only what differs is written, so that no queue at work is held up."""
    rows = {queue.name: (queue.name, queue.concurrency, queue.rate) for queue in queues}
    stored = set(tx.rows(f"SELECT name, concurrency, rate FROM queues WHERE name {AMONG}", tx.array(rows)))
    tx.run_for(
        """INSERT INTO queues (name, concurrency, rate) VALUES ...
           ON CONFLICT (name) DO UPDATE SET concurrency = excluded.concurrency, rate = excluded.rate,
               next_at = CASE WHEN queues.rate = excluded.rate THEN queues.next_at ELSE 0 END""",
        [row for row in rows.values() if row not in stored],
    )


def names(tx: Transaction) -> list[str]:
    return tx.column("SELECT name FROM queues")


def set_paused(tx: Transaction, name: str, paused: bool) -> bool:
    """False if there is no such queue."""
    return bool(tx.changed("UPDATE queues SET paused = ? WHERE name = ?", paused, name))


def limiters(tx: Transaction, names: Collection[str]) -> dict[str, QueueLimiter]:
    rows = tx.rows(
        f"""SELECT name, concurrency, rate, next_at, coalesce(sum(out), 0), coalesce(sum(unstarted), 0)
            FROM queues LEFT JOIN permits ON queue = name WHERE name {AMONG} GROUP BY name ORDER BY name""",
        tx.array(names),
    )
    return {name: QueueLimiter(*limits) for name, *limits in rows}


def set_pace(tx: Transaction, name: str, next_at: float) -> None:
    tx.run("UPDATE queues SET next_at = ?2 WHERE name = ?1 AND next_at != ?2", name, next_at)


def set_permits(tx: Transaction, engine: int, counts: Sequence[PermitCount]) -> None:
    tx.run_for(
        """INSERT INTO permits (queue, engine, out, unstarted) VALUES ...
           ON CONFLICT (queue, engine) DO UPDATE SET out = excluded.out, unstarted = excluded.unstarted""",
        [(each.queue, engine, each.out, each.unstarted) for each in counts],
    )


def free_permits(tx: Transaction, engine: int) -> None:
    tx.run("DELETE FROM permits WHERE engine = ?", engine)


def free_unstarted(tx: Transaction, engine: int) -> None:
    tx.run(
        "UPDATE permits SET out = out - unstarted, unstarted = 0 WHERE engine = ? AND unstarted > 0", engine
    )


def with_backlog(tx: Transaction) -> list[str]:
    """The queues that are not paused and have steps waiting. Idle ones cost nothing."""
    first = "SELECT min(queue) FROM operations INDEXED BY operations_queued WHERE status = 'queued'"
    return tx.column(
        f"""WITH RECURSIVE waiting (queue_name) AS (
                {first} UNION ALL SELECT ({first} AND queue > queue_name) FROM waiting WHERE queue_name IS NOT NULL)
            SELECT name FROM waiting CROSS JOIN queues ON name = queue_name WHERE paused = 0"""
    )


def front(
    tx: Transaction,
    name: str,
    count: int,
    engines: Sequence[int],
    workflows: Sequence[str] | None,
    scope: int | None,
) -> list[Waiting]:
    """The first steps, passing over those of runs that none of these engines could go on with."""
    rows = tx.rows(
        f"""{_WAITING} FROM operations INDEXED BY operations_queued CROSS JOIN runs ON seq = run
            WHERE operations.status = 'queued' AND queue = ?1 {within_scope(scope)}
              AND CASE WHEN coalesce(owner, pinned_to) IS NULL THEN ?5 = 1 OR workflow {among(4)}
                       ELSE coalesce(owner, pinned_to) {among(3)} END
            ORDER BY operations.priority DESC, operations.rowid LIMIT ?2""",
        name,
        count,
        tx.array(engines),
        tx.array(workflows or ()),
        workflows is None,
    )
    return [Waiting(*row) for row in rows]


def waiting_among(tx: Transaction, name: str, steps: Sequence[Waiting]) -> list[Waiting]:
    """Those of these steps that are in the queue, as they stand now. A step is given as its run and number."""
    rows = tx.rows(
        f"""{_WAITING} FROM json_each(?) AS given CROSS JOIN operations
                ON run = CAST(substr(given.value, 1, 19) AS BIGINT) AND number = CAST(substr(given.value, 20) AS BIGINT)
            CROSS JOIN runs ON seq = run WHERE +operations.status = 'queued' AND queue = ?""",
        tx.array([f"{step.run:019}{step.number}" for step in steps]),
        name,
    )
    return [Waiting(*row) for row in rows]


def let_through(tx: Transaction, name: str, engine: int, steps: Sequence[Waiting]) -> None:
    tx.run_for(
        "UPDATE operations SET status = 'pending' FROM (VALUES ...) AS new"
        " WHERE run = new.column1 AND number = new.column2",
        [step[:2] for step in steps],
    )
    tx.run(
        """INSERT INTO permits (queue, engine, out, unstarted) VALUES (?1, ?2, ?3, ?3)
           ON CONFLICT (queue, engine) DO UPDATE SET out = permits.out + ?3, unstarted = permits.unstarted + ?3""",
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
