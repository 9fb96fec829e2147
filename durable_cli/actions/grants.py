"""Lets steps out of their queues, by limits that hold across all engines."""

from __future__ import annotations

from collections.abc import Sequence

from durable_cli.actions.exchange import CommitRequest, CommitResult, Grant, Member
from durable_cli.actions.fleet import Fleet
from durable_cli.model.scheduling.queues import PermitCount
from durable_cli.store import claims, queues
from durable_cli.store.database import Transaction


def store_permits(tx: Transaction, now: int, engine: int, counts: Sequence[PermitCount]) -> None:
    queues.set_permits(tx, engine, counts)
    for count in counts:
        if count.starts and (limiter := queues.limiter(tx, count.queue)).rate:
            limiter.follow_clock(now)
            for time in count.starts:
                limiter.note_start(time)
            queues.set_pace(tx, count.queue, limiter.next_at)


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
    for name in queues.with_backlog(tx):
        if not (room := _room_in(tx, name, result)):
            continue
        ours = []
        for step in queues.front(tx, name, room, at_work, fleet.workflows_taken(), scoped=member.is_scoped):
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
        if ours:
            queues.let_through(tx, name, member.id, ours)
            grants += [Grant(step.run, step.number, name) for step in ours]
            unowned += [step.run for step in ours if not step.is_owned]
    result.grants = grants
    return list(dict.fromkeys(unowned))


def _room_in(tx: Transaction, name: str, result: CommitResult) -> int:
    limiter = queues.limiter(tx, name)
    if limiter.rate:
        limiter.follow_clock(result.now)
        queues.set_pace(tx, name, limiter.next_at)
    room = limiter.room(result.now)
    if not room and limiter.rate and limiter.room(limiter.next_at):
        result.next_opening = min(limiter.next_at, result.next_opening or limiter.next_at)
    return room
