"""The first half of a commit: stores what an engine's runs did."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from durable_cli.actions.cancel import cancel_children
from durable_cli.actions.changes import Changes
from durable_cli.actions.conclude import conclude
from durable_cli.actions.exchange import CommitResult, Member, Spawned
from durable_cli.actions.finish import Finish, answer_joins
from durable_cli.actions.fleet import Fleet
from durable_cli.actions.grants import store_permits
from durable_cli.actions.retry import revive_child
from durable_cli.actions.send import answer_event_waits
from durable_cli.actions.start import start_each
from durable_cli.actions.windows import close, cover
from durable_cli.store import (
    checkpoints,
    claims,
    holds,
    inbox,
    message_types,
    operations,
    payloads,
    queue_keys,
    queues,
    requests,
    runs,
    scope,
    singletons,
    streams,
    suspects,
)
from durable_cli.store.database import Transaction


def hold_runs(tx: Transaction, changes: Changes) -> None:
    """Call before looking for revokes. After this, none of these runs can be taken away."""
    if tx.is_concurrent:
        holds.runs(tx, {each for each in changes.subjects() if isinstance(each, int)})


def store(tx: Transaction, member: Member, fleet: Fleet, changes: Changes, result: CommitResult) -> None:
    _store_journals(tx, changes)
    _store_output(tx, changes)
    _carry_out(tx, member, changes, result)
    _store_runs(tx, member, fleet, changes, result)
    if changes.queues:
        queues.note_use(tx, result.now, [each.queue for each in changes.queues])
        queues.declare(tx, [each.queue for each in changes.queues if not each.is_renewal])
    if changes.permits:
        store_permits(tx, result.now, member.id, changes.permits)


def _store_journals(tx: Transaction, changes: Changes) -> None:
    operations.insert(tx, changes.added)
    operations.insert_steps(tx, changes.new_steps)
    operations.start(tx, changes.started)
    operations.complete(tx, changes.completed)
    operations.update(tx, changes.changed)
    if changes.added or changes.changed:
        queue_keys.note_changes(tx, operations.keys_joined(changes.added + changes.changed))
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


def _store_output(tx: Transaction, changes: Changes) -> None:
    if changes.checkpoints:
        checkpoints.store(tx, changes.checkpoints)
    if changes.items:
        streams.append(tx, changes.items)
    if changes.replies:
        requests.store_replies(tx, changes.replies)
    if changes.tags:
        runs.add_tags(tx, changes.tags)
    for each in changes.message_types:
        message_types.save(tx, *each[1:])


def _carry_out(tx: Transaction, member: Member, changes: Changes, result: CommitResult) -> None:
    now = result.now
    if spawns := changes.spawns:
        conflicts = start_each(tx, now, [child for _, _, child in spawns])
        spawned = [
            Spawned(run, number, child.id, conflicts.get(n)) for n, (run, number, child) in enumerate(spawns)
        ]
        result.spawned = [*result.spawned, *spawned]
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
            scope.widen(tx, member.id, needed)


def _store_runs(
    tx: Transaction, member: Member, fleet: Fleet, changes: Changes, result: CommitResult
) -> None:
    if changes.pins:  # while it still owns the runs that it releases
        claims.pin(tx, member.id, [run for run, is_pinned in changes.pins if is_pinned])
        claims.unpin(tx, member.id, [run for run, is_pinned in changes.pins if not is_pinned])
    stores: Sequence[tuple[Callable[[Transaction, Any], None], Sequence[Any]]] = (
        (runs.set_state, changes.states),
        (runs.set_standing, changes.standings),
        (runs.set_inputs, changes.inputs),
        (runs.set_traces, changes.traces),
        (suspects.clear, changes.survivors),
        (claims.release, changes.releases),
        (singletons.take_keys, changes.singleton_keys),
    )
    for write, records in stores:
        if records:
            write(tx, list({record.run: record for record in records}.values()))
    if changes.covers:
        cover(tx, result.now, changes.covers, member.claimant.scope)
    if changes.closings:
        close(tx, result.now, changes.closings)
    if not (finishes := changes.finishes):
        return
    result.finishes = [*result.finishes, *finishes]
    if fleet.peers:
        result.passed_on |= _pass_on_misfits(tx, member, fleet, finishes)
        finishes = [each for each in finishes if each.run not in result.passed_on]
    if finishes:
        conclude(tx, finishes, result)


def _pass_on_misfits(tx: Transaction, member: Member, fleet: Fleet, finishes: Sequence[Finish]) -> set[int]:
    """A run that does not fit this engine's code is offered to each of the others before it is blocked."""
    misfits = [each.run for each in finishes if each.is_misfit]
    passed = set()
    for run in runs.heads(tx, misfits) if misfits else ():
        if fleet.peers_for(run.workflow, claims.misfits_of(tx, run.seq)):
            claims.pass_on(tx, run.seq, member.id)
            passed.add(run.seq)
    return passed
