"""The engine's one transaction: store what all runs did since the last one, and bring back what is new.

The time is read first, and on SQLite once the write lock is held. Every message acknowledged before that time is
therefore in the result. The engine fires timers only up to this watermark, so a
timer never overtakes a message that came first.
"""

from __future__ import annotations

from durable_cli.actions import membership
from durable_cli.actions.exchange import CommitRequest, CommitResult, LastLook, Member
from durable_cli.actions.fleet import Fleet
from durable_cli.actions.gather import Gathering
from durable_cli.actions.obstacles import store_around_locks, unless_locked_out
from durable_cli.actions.storing import hold_runs, store
from durable_cli.model.records.engines import RUNNING
from durable_cli.store import engines, holds, inbox, outlook, queues, statistics
from durable_cli.store.database import Transaction

_BEAT_EVERY = 5000
# On a server each update of an engine's row leaves a dead one, which every commit may have to read past.
_LOAD_EVERY = 200


def commit(tx: Transaction, member: Member, request: CommitRequest) -> CommitResult:
    now = member.clock()
    result = CommitResult(now, now)
    holds.own_engine(tx, member.id)
    if request.meets_locks:
        tx.stop_waiting_for_locks()
        fleet = _keep_roster(tx, member, request, result)
        store_around_locks(tx, member, fleet, request, result)
    else:
        hold_runs(tx, request.changes)
        fleet = _keep_roster(tx, member, request, result)
        if fleet.outlook.fresh_mail:
            result.revoked = inbox.take_revoked(tx, member.id)
        store(
            tx,
            member,
            fleet,
            request.changes.without(result.revoked) if result.revoked else request.changes,
            result,
        )
    if request.is_draining:
        # It starts no more steps, but keeps their run for as long as another of its steps goes on.
        queues.free_unstarted(tx, member.id)
    statistics.count_attempts(tx, request.attempt_totals)
    is_as_it_was = request.changes.are_only_progress() and not (
        request.meets_locks or result.has_left_work or result.passed_on
    )
    Gathering(tx, member, fleet, request, result).gather(
        fleet.outlook if is_as_it_was else outlook.outlook(tx)
    )
    # A commit that changed nothing leaves nothing new, and two engines must not wake each other for ever.
    if result.to_wake and not tx.has_changes():
        result.to_wake.clear()
    has_beaten = _beat(tx, fleet, request.load + len(result.arrivals) if fleet.peers else 0, now)
    # Between one run's steps there is mostly nothing new, and looking takes as long as storing a step.
    is_quiet = is_as_it_was and not (
        has_beaten or request.dead or request.is_draining or fleet.outlook.has_work(now)
    )
    member.last_look = LastLook(tx.edition(), fleet.roster, fleet.outlook) if is_quiet else None
    return result


def _keep_roster(tx: Transaction, member: Member, request: CommitRequest, result: CommitResult) -> Fleet:
    fleet = Fleet(tx, member)
    begins_draining = request.is_draining and fleet.own.state == RUNNING
    if request.dead or begins_draining:
        # Either can be left to a later commit.
        tx.stop_waiting_for_locks()
        with unless_locked_out(tx, result):
            result.reapings = membership.reap(tx, result.now, request.dead)
            if begins_draining:
                membership.begin_draining(tx, result.now, fleet.own)
        fleet = Fleet(tx, member)
        result.to_wake.update(engine.id for engine in fleet.roster)
    result.roster = fleet.roster
    return fleet


def _beat(tx: Transaction, fleet: Fleet, load: int, now: int) -> bool:
    """False if it is too soon."""
    age = abs(now - fleet.own.beat_at)
    is_due = age >= _BEAT_EVERY or (load != fleet.own.load and (age >= _LOAD_EVERY or not tx.is_concurrent))
    if is_due:
        engines.beat(tx, fleet.own.id, now, load)
    return is_due
