"""Lets steps out of their queues, by limits that hold across all engines."""

from __future__ import annotations

from collections.abc import Sequence

from durable_cli.actions.changes import subjects_of
from durable_cli.actions.exchange import LOOK_AGAIN_AFTER, CommitRequest, CommitResult, Grant, Member
from durable_cli.actions.fleet import Fleet
from durable_cli.model.scheduling.queues import PermitCount, QueueLimiter
from durable_cli.store import claims, holds, queues
from durable_cli.store.database import Transaction
from durable_cli.store.queues import Waiting


def store_permits(tx: Transaction, now: int, engine: int, counts: Sequence[PermitCount]) -> None:
    queues.set_permits(tx, engine, counts)
    starts = {count.queue: count.starts for count in counts if count.starts}
    limiters = queues.limiters(tx, starts) if starts else {}
    if (paced := [name for name, limiter in limiters.items() if limiter.rate]) and tx.is_concurrent:
        holds.queues(tx, paced)
        limiters = queues.limiters(tx, paced)
    for name in paced:
        limiters[name].follow_clock(now)
        for time in starts[name]:
            limiters[name].note_start(time)
        queues.set_pace(tx, name, limiters[name].next_at)


def grant_steps(
    tx: Transaction, member: Member, fleet: Fleet, request: CommitRequest, result: CommitResult
) -> list[int]:
    """Take this engine's steps from the front of each queue. Returns those of their runs that it has yet to claim.

    A step there that is another engine's keeps its place and its share of the room, and that engine is woken.
    """
    at_work = [*([] if request.is_draining else [member.id]), *(peer.id for peer in fleet.peers)]
    takes_runs = request.room.for_queued or (request.room.woken > 0 and not request.room.only_small)
    # With no slot free it gives the others a moment, but no longer: they may have none either.
    leaves_to_others = not request.room.for_queued and request.room.shares
    grants, unowned = [], []
    held_up = subjects_of(result.held_up)
    names = queues.with_backlog(tx)
    if len(free := holds.free_queues(tx, names)) < len(names):
        _look_again(result, result.now + LOOK_AGAIN_AFTER)
    for name, limiter in queues.limiters(tx, free).items():
        if not (room := _room_in(tx, name, limiter, result)):
            continue
        ours = []
        for step in queues.front(tx, name, room, at_work, fleet.workflows_taken(), member.claimant.scope):
            if step.run in held_up:
                continue
            misfits = claims.parse_misfits(step.misfits)
            fits = fleet.is_ours(step.workflow) and member.id not in misfits
            may_be_ours = step.engine in (None, member.id) and (step.is_owned or (fits and takes_runs))
            if may_be_ours and (step.is_owned or not leaves_to_others):
                ours.append(step)
            else:
                result.left_to_others |= may_be_ours
                result.to_wake.update(
                    [step.engine] if step.engine else fleet.peers_for(step.workflow, misfits)
                )
        if ours and tx.is_concurrent:
            ours = _still_waiting(tx, name, ours, result)
        if ours:
            queues.let_through(tx, name, member.id, ours)
            grants += [Grant(step.run, step.number, name) for step in ours]
            unowned += [step.run for step in ours if not step.is_owned]
    result.grants = grants
    return list(dict.fromkeys(unowned))


def _room_in(tx: Transaction, name: str, limiter: QueueLimiter, result: CommitResult) -> int:
    if limiter.rate:
        limiter.follow_clock(result.now)
        queues.set_pace(tx, name, limiter.next_at)
    room = limiter.room(result.now)
    if not room and limiter.rate and limiter.room(limiter.next_at):
        _look_again(result, limiter.next_at)
    return room


def _still_waiting(
    tx: Transaction, name: str, steps: Sequence[Waiting], result: CommitResult
) -> list[Waiting]:
    """Hold these steps' runs, and leave out any that another transaction has, or has just changed."""
    free = holds.free_runs(tx, {step.run for step in steps})
    unchanged = set(queues.waiting_among(tx, name, [step for step in steps if step.run in free]))
    if not unchanged.issuperset(steps):
        _look_again(result, result.now + LOOK_AGAIN_AFTER)
    return [step for step in steps if step in unchanged]


def _look_again(result: CommitResult, time: float) -> None:
    result.next_opening = min(time, result.next_opening or time)
