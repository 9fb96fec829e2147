"""The engine's one transaction: store what all runs did since the last one, and bring back what is new.

The time is read once the write lock is held. Every message acknowledged before that time is therefore in
the result, and every later one carries a later time. The engine fires timers only up to this watermark, so a
timer never overtakes a message that came first.
"""

from __future__ import annotations

from durable_cli.actions.cancel import cancel_children
from durable_cli.actions.changes import Changes
from durable_cli.actions.conclude import conclude
from durable_cli.actions.exchange import CommitResult, Demand, Seat
from durable_cli.actions.finish import answer_joins
from durable_cli.actions.gather import gather
from durable_cli.actions.retry import revive_child
from durable_cli.actions.send import answer_event_waits
from durable_cli.actions.start import start_each
from durable_cli.model.problems import DurableError
from durable_cli.store import (
    claims,
    engines,
    inbox,
    operations,
    payloads,
    runs,
    scope,
    singletons,
    statistics,
)
from durable_cli.store.database import Transaction

_BEAT_EVERY = 5000


class Superseded(DurableError):
    """Another engine has taken over the database."""


def commit(tx: Transaction, seat: Seat, changes: Changes, demand: Demand) -> CommitResult:
    now = seat.clock()
    epoch, beat_at, make_way, fresh_mail = engines.standing(tx)
    _check_epoch(seat, epoch)
    result = CommitResult(now, make_way, inbox.take_revoked(tx) if fresh_mail else set())
    changes = changes.without(result.revoked) if result.revoked else changes
    _store_journals(tx, changes)
    _carry_out(tx, seat, changes, result)
    _store_runs(tx, changes, result)
    gather(tx, seat, demand, result)
    statistics.count_attempts(tx, demand.attempt_totals)
    if abs(now - beat_at) >= _BEAT_EVERY:
        engines.beat(tx, now)
    return result


def check_seat(tx: Transaction, seat: Seat) -> None:
    """For every other transaction of an engine."""
    _check_epoch(seat, engines.standing(tx)[0])


def _check_epoch(seat: Seat, epoch: int) -> None:
    if epoch != seat.epoch:
        raise Superseded(
            "another engine has taken over the database, so this one has stopped",
            "was the lock file deleted? Run only one daemon on a database",
        )


def _store_journals(tx: Transaction, changes: Changes) -> None:
    operations.insert(tx, changes.added)
    operations.complete(tx, changes.completed)
    operations.update(tx, changes.changed)
    payloads.insert(tx, changes.payloads)
    if changes.new_inputs:
        operations.replace_inputs(tx, changes.new_inputs)
    if changes.attempts:
        operations.add_attempts(tx, changes.attempts)
    if changes.messages:
        inbox.consume(tx, [read.message for read in changes.messages if read.problem is None])
    for read in changes.messages:
        if read.problem is not None:
            inbox.set_aside(tx, read.message, read.problem)


def _carry_out(tx: Transaction, seat: Seat, changes: Changes, result: CommitResult) -> None:
    now = result.now
    if spawns := changes.spawns:
        conflicts = start_each(tx, now, [child for _, _, child in spawns])
        result.spawned = [
            (run, number, child.id, conflicts.get(n)) for n, (run, number, child) in enumerate(spawns)
        ]
    for _, child_id, cut in changes.revivals:
        revive_child(tx, now, child_id, cut)
    if changes.joins:
        answer_joins(tx, now, changes.joins)
    if changes.child_cancels:
        cancel_children(tx, now, changes.child_cancels)
    if changes.event_waits:
        answer_event_waits(tx, changes.event_waits)
    if seat.scoped:
        needed = [child.id for _, _, child in spawns if not child.detached]
        needed += [child for _, _, child in changes.joins] + [child for _, child, _ in changes.revivals]
        if needed:
            scope.widen(tx, needed)


def _store_runs(tx: Transaction, changes: Changes, result: CommitResult) -> None:
    runs.set_state(tx, list(dict(changes.states).items()))
    runs.set_standing(tx, list({standing[0]: standing for standing in changes.standings}.values()))
    runs.set_inputs(tx, changes.inputs)
    runs.set_traces(tx, changes.traces)
    claims.clear_crashes(tx, changes.survivors)
    claims.release(tx, changes.releases)
    if changes.singleton_keys:
        singletons.take_keys(tx, changes.singleton_keys)
    if changes.finishes:
        result.overtaken = conclude(tx, result.now, changes.finishes)
