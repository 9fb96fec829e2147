"""The engine's one transaction: store what all runs did since the last one, and bring back what is new.

The time is read once the write lock is held. Every message acknowledged before that time is therefore in
the result, and every later one carries a later time. The engine fires timers only up to this watermark, so a
timer never overtakes a message that came first.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from durable_cli.actions import membership
from durable_cli.actions.cancel import cancel_children
from durable_cli.actions.changes import Changes
from durable_cli.actions.conclude import conclude
from durable_cli.actions.exchange import CommitRequest, CommitResult, Member, Spawned
from durable_cli.actions.finish import Finish, answer_joins
from durable_cli.actions.fleet import Fleet
from durable_cli.actions.gather import Gathering
from durable_cli.actions.grants import store_permits
from durable_cli.actions.retry import revive_child
from durable_cli.actions.send import answer_event_waits
from durable_cli.actions.start import start_each
from durable_cli.model.records.engines import RUNNING
from durable_cli.store import (
    claims,
    engines,
    inbox,
    operations,
    payloads,
    queues,
    runs,
    scope,
    singletons,
    statistics,
    suspects,
)
from durable_cli.store.database import Transaction

_BEAT_EVERY = 5000


def commit(tx: Transaction, member: Member, request: CommitRequest) -> CommitResult:
    now, rows_before = member.clock(), tx.total_changes
    result = CommitResult(now, now)
    fleet = _keep_roster(tx, member, request, result)
    if fleet.has_fresh_mail:
        result.revoked = inbox.take_revoked(tx, member.id)
    changes = request.changes.without(result.revoked) if result.revoked else request.changes
    _store_journals(tx, changes)
    _carry_out(tx, member, changes, result)
    _store_runs(tx, member, fleet, changes, result)
    _store_own_state(tx, member, request, now)
    Gathering(tx, member, fleet, request, result).gather(engines.outlook(tx))
    # A commit that changed nothing leaves nothing new, and two engines must not wake each other for ever.
    if tx.total_changes == rows_before:
        result.to_wake.clear()
    load = request.load + len(result.arrivals) if fleet.peers else 0
    if abs(now - fleet.own.beat_at) >= _BEAT_EVERY or load != fleet.own.load:
        engines.beat(tx, member.id, now, load)
    return result


def _keep_roster(tx: Transaction, member: Member, request: CommitRequest, result: CommitResult) -> Fleet:
    fleet = Fleet(tx, member)
    begins_draining = request.is_draining and fleet.own.state == RUNNING
    if request.dead:
        result.reapings = membership.reap(tx, result.now, request.dead)
    if begins_draining:
        membership.begin_draining(tx, result.now, fleet.own)
    if request.dead or begins_draining:
        fleet = Fleet(tx, member)
        result.to_wake.update(engine.id for engine in fleet.roster)
    result.roster = fleet.roster
    return fleet


def _store_own_state(tx: Transaction, member: Member, request: CommitRequest, now: int) -> None:
    if request.queues:
        queues.declare(tx, request.queues)
    if request.permits:
        store_permits(tx, now, member.id, request.permits)
    if request.is_draining:
        # It starts no more steps, but keeps their run for as long as another of its steps goes on.
        queues.free_unstarted(tx, member.id)
    if request.pins is not None:
        claims.pin(tx, member.id, request.pins)
    statistics.count_attempts(tx, request.attempt_totals)


def _store_journals(tx: Transaction, changes: Changes) -> None:
    operations.insert(tx, changes.added)
    operations.insert_steps(tx, changes.new_steps)
    operations.start(tx, changes.started)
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


def _carry_out(tx: Transaction, member: Member, changes: Changes, result: CommitResult) -> None:
    now = result.now
    if spawns := changes.spawns:
        conflicts = start_each(tx, now, [child for _, _, child in spawns])
        result.spawned = [
            Spawned(run, number, child.id, conflicts.get(n)) for n, (run, number, child) in enumerate(spawns)
        ]
    for _, child_id, cut in changes.revivals:
        revive_child(tx, now, child_id, cut)
    if changes.joins:
        answer_joins(tx, now, changes.joins)
    if changes.child_cancels:
        cancel_children(tx, now, changes.child_cancels)
    if changes.event_waits:
        answer_event_waits(tx, changes.event_waits)
    if member.is_scoped:
        needed = [child.id for _, _, child in spawns if not child.detached]
        needed += [child for _, _, child in changes.joins] + [child for _, child, _ in changes.revivals]
        if needed:
            scope.widen(tx, needed)


def _store_runs(
    tx: Transaction, member: Member, fleet: Fleet, changes: Changes, result: CommitResult
) -> None:
    stores: Sequence[tuple[Callable[[Transaction, Any], None], Sequence[Any]]] = (
        (runs.set_state, changes.states),
        (runs.set_standing, changes.standings),
        (runs.set_inputs, changes.inputs),
        (runs.set_traces, changes.traces),
        (suspects.clear, changes.survivors),
        (claims.release, changes.releases),
        (singletons.take_keys, changes.singleton_keys),
    )
    for store, records in stores:
        if records:
            store(tx, list({record.run: record for record in records}.values()))
    finishes = changes.finishes
    if fleet.peers:
        result.passed_on = _pass_on_misfits(tx, member, fleet, finishes)
        finishes = [each for each in finishes if each.run not in result.passed_on]
    if finishes:
        result.overtaken = conclude(tx, result.now, finishes)


def _pass_on_misfits(tx: Transaction, member: Member, fleet: Fleet, finishes: Sequence[Finish]) -> set[int]:
    """A run that does not fit this engine's code is offered to each of the others before it is blocked."""
    misfits = [each.run for each in finishes if each.is_misfit]
    passed = set()
    for run in runs.heads(tx, misfits) if misfits else ():
        if fleet.peers_for(run.workflow, claims.misfits_of(tx, run.seq)):
            claims.pass_on(tx, run.seq, member.id)
            passed.add(run.seq)
    return passed
