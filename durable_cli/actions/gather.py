"""The second half of a commit: fetches new mail, and as much work as the engine has room for."""

from __future__ import annotations

import math
from collections.abc import Sequence

from durable_cli.actions.exchange import (
    ANY_PRIORITY,
    LOOK_AGAIN_AFTER,
    Arrival,
    CommitRequest,
    CommitResult,
    Member,
    Room,
)
from durable_cli.actions.fleet import Fleet
from durable_cli.actions.grants import grant_steps
from durable_cli.actions.renew import pass_on_late_signals
from durable_cli.actions.send import start_listeners
from durable_cli.model.names import LARGEST_COUNT
from durable_cli.model.records.messages import Message
from durable_cli.model.records.operations import State
from durable_cli.store import checkpoints, claims, holds, inbox, operations, payloads, scope, suspects
from durable_cli.store.claims import Candidate, Lane
from durable_cli.store.database import Transaction
from durable_cli.store.outlook import Outlook
from durable_cli.store.runs import NEW, WOKEN

# Of inputs, journals and messages, in one commit.
CLAIMED_BYTES = 8 * 2**20
# Of inputs alone, which grow tenfold as they are loaded and copied.
CLAIMED_INPUT_BYTES = 2**20
# About what an operation takes up in memory, apart from large texts.
_OPERATION_BYTES = 1000
_SMALL_RUN_BYTES = 200 * 1024
# How many runs of its own workflow, and of the others, pass a burst with each commit.
_PASSING = 16


class Gathering:
    def __init__(
        self, tx: Transaction, member: Member, fleet: Fleet, request: CommitRequest, result: CommitResult
    ) -> None:
        self._tx = tx
        self._member = member
        self._fleet = fleet
        self._request = request
        self._result = result

    def gather(self, outlook: Outlook) -> None:
        tx, member, result = self._tx, self._member, self._result
        result.next_wake, result.next_firing = outlook.next_wake, outlook.next_firing
        if pages := self._request.signal_pages:  # before fresh mail is taken, or some would come twice
            result.signal_pages = [(page, inbox.signals(tx, page)) for page in pages]
        lanes = claims.lanes(tx) if self._wake(outlook) else outlook.lanes
        if member.is_scoped and (holders := scope.key_holders(tx, member.id)):
            scope.widen(tx, member.id, holders)
        # These two are ready for no reason of their own, so each has to be woken if it is not loaded after all.
        promised = self._next_suspect() if outlook.suspects else []
        if outlook.queued_steps:
            promised += grant_steps(tx, member, self._fleet, self._request, result)
        ready = self._ready_runs(lanes) if lanes else []
        if wanted := list(dict.fromkeys(promised + ready)) if promised else ready:
            result.arrivals = self._load(claims.unowned(tx, wanted, CLAIMED_INPUT_BYTES))
            claims.claim(tx, result.now, member.id, [each.run for each in result.arrivals], member.newest)
            if len(result.arrivals) < len(wanted):
                claims.wake(tx, set(promised).difference(each.run.seq for each in result.arrivals))
                result.more_woken, result.more_up_to = True, LARGEST_COUNT

    def _wake(self, outlook: Outlook) -> bool:
        """Put in line the runs that a message, a timer or an event has made ready. False if there are none."""
        tx, result = self._tx, self._result
        has_woken = outlook.fresh_mail and self._fetch_mail()
        if is_due := outlook.has_due_timer(result.now):
            is_all = claims.wake_due(tx, result.now)
            if result.watermark == result.now:
                result.next_wake = claims.next_wake(tx)
                if is_all and result.next_wake is not None and result.next_wake <= result.now:
                    result.next_wake = result.now + LOOK_AGAIN_AFTER
        if has_events := outlook.fresh_events and not self._member.is_scoped:
            # There may be more of them.
            soon = result.now + (0 if start_listeners(tx, result.now) else LOOK_AGAIN_AFTER)
            result.next_wake = min(soon, result.next_wake or soon)
        return has_woken or is_due or has_events

    def _fetch_mail(self) -> bool:
        """True if some of it is for runs that no engine has."""
        tx, result = self._tx, self._result
        resting = claims.resting_with_fresh_mail(tx)
        while resting and pass_on_late_signals(tx, result.now, resting):
            resting = claims.resting_with_fresh_mail(tx)
        if resting:
            inbox.leave_for_claim(tx, resting)
            claims.wake_for_mail(tx, result.now, resting)
        # As far as the engine knows, it no longer has these.
        gone: list[int] = []
        for left in result.held_up:
            for records in (left.releases, left.singleton_keys, left.finishes):
                gone += [each.run for each in records]
        result.mail, first_left = inbox.take_fresh(tx, self._member.id, CLAIMED_BYTES, gone)
        if first_left is not None:
            result.watermark, result.next_wake = min(first_left - 1, result.now), result.now
        if tx.is_concurrent and not (resting or result.mail):
            inbox.drop_strays(tx)
        if len(self._fleet.roster) > 1:
            ids = inbox.addressees(tx)
            result.to_wake.update(each.id for each in self._fleet.roster if each.id in ids or None in ids)
        return bool(resting)

    def _next_suspect(self) -> list[int]:
        waiting = suspects.waiting(self._tx, self._member.claimant)
        ours = [run for run in waiting if self._fleet.is_ours(run.workflow)]
        self._result.to_wake.update(peer.id for peer in self._fleet.peers)
        allowed = (run for run in ours if run.crashes <= self._request.room.suspect_crashes)
        suspect = self._result.suspect = next(
            (run for run in allowed if suspects.let_out(self._tx, run.seq)), None
        )
        self._result.next_suspect = min((run.crashes for run in ours if run is not suspect), default=None)
        return [] if suspect is None else [suspect.seq]

    def _ready_runs(self, lanes: Sequence[Lane]) -> list[int]:
        fleet, room = self._fleet, self._request.room
        if fleet.peers:
            self._result.to_wake.update(
                id for name in {lane.workflow for lane in lanes} for id in fleet.peers_for(name)
            )
        ours = [lane for lane in lanes if fleet.is_ours(lane.workflow) and not self._would_overtake(lane)]
        found = self._woken([lane for lane in ours if lane.reason in WOKEN], room)
        others = [lane for lane in ours if lane.reason not in WOKEN]
        found += (first := self._others(others, room))
        if first and room.fair_workflows and self._result.more_up_to == LARGEST_COUNT:
            found += [seq for seq in self._behind_burst(others, first[-1], room) if seq not in first]
        if room.only_small and found:
            self._result.more_woken, self._result.more_up_to = True, LARGEST_COUNT
            most_operations = _SMALL_RUN_BYTES // _OPERATION_BYTES
            return claims.with_short_journals(self._tx, found, most_operations, _SMALL_RUN_BYTES)
        return found

    def _would_overtake(self, lane: Lane) -> bool:
        """Singletons take their keys in start order, so one engine at a time works those out."""
        if lane.reason != NEW or lane.workflow not in self._member.singletons:
            return False
        if not holds.free_workflows(self._tx, [lane.workflow]):
            return True
        has_company = len(self._fleet.roster) > 1 or self._tx.is_concurrent
        return has_company and claims.is_working_out_keys(self._tx, lane.workflow, other_than=self._member.id)

    def _woken(self, lanes: Sequence[Lane], room: Room) -> list[int]:
        """Each reason has its own part of the room, so that a backlog of timers holds up no cancel."""
        reasons, found = sorted({lane.reason for lane in lanes}), []
        for reason in reasons:
            count = math.ceil(room.woken / len(reasons))
            seqs = self._first_in([lane for lane in lanes if lane.reason == reason], count, ANY_PRIORITY)
            self._result.more_woken |= len(seqs) == count
            found += seqs
        return found

    def _others(self, lanes: Sequence[Lane], room: Room) -> list[int]:
        if not lanes:
            return []
        result, fleet = self._result, self._fleet
        peers = [peer for peer in fleet.peers if peer.id in result.to_wake] if room.shares else []
        looked_for = room.others * (len(peers) + 1)
        # It holds only what it takes, so that the others can take the rest meanwhile.
        seqs = self._first_in(lanes, looked_for, room.least_priority, hold=not peers)
        count = room.others
        if peers:
            load = self._request.load
            even = math.ceil((len(seqs) + load + sum(peer.load for peer in peers)) / (len(peers) + 1))
            if even - load < min(count, len(seqs)):
                count, result.left_to_others = max(even - load, 0), True
        if len(seqs) > count or len(seqs) == looked_for:
            result.more_up_to = LARGEST_COUNT
        elif room.least_priority > ANY_PRIORITY:
            result.more_up_to = room.least_priority - 1
        return (
            self._first_in(lanes, count, room.least_priority)
            if peers and self._tx.is_concurrent
            else seqs[:count]
        )

    def _behind_burst(self, lanes: Sequence[Lane], seq: int, room: Room) -> list[int]:
        """Keys take turns only once their runs have begun. So later starts pass a burst of runs with keys."""
        workflow, priority = claims.place_of_new_run(self._tx, seq)
        if workflow not in room.fair_workflows or workflow in self._member.singletons:
            return []
        later = claims.first_of_later_starts(
            self._tx, self._member.claimant, seq, workflow, priority, _PASSING
        )
        others = [lane for lane in lanes if lane.workflow != workflow]
        return later + (self._first_in(others, _PASSING, priority) if others else [])

    def _first_in(
        self, lanes: Sequence[Lane], count: int, least_priority: int, *, hold: bool = True
    ) -> list[int]:
        claimant = self._member.claimant
        return claims.first_in(self._tx, claimant, lanes, count, least_priority, hold=hold) if count else []

    def _load(self, candidates: Sequence[Candidate]) -> list[Arrival]:
        """The first of these runs with their journals, and as many more as fit in the bytes of one commit."""
        tx, sizes, total = self._tx, [], 0
        for run, count, payload_bytes, mail_bytes in candidates:
            sizes.append(
                size := len(run.input) + count * _OPERATION_BYTES + payload_bytes + (mail_bytes or 0)
            )
            if (total := total + size) > CLAIMED_BYTES:
                break
        taken = candidates[: len(sizes)]
        journals = operations.journals(tx, [each.run.seq for each in taken if each.operations])
        mail: dict[int, list[Message]] = {}
        if mailed := [each.run.seq for each in taken if each.mail_bytes is not None]:
            if tx.is_concurrent:  # another transaction may have held the run when fresh mail was looked at
                inbox.leave_for_claim(tx, mailed)
            mail = inbox.unread(tx, mailed)
        if begun := [
            op for ops in journals.values() for op in ops if op.attempts and op.status != State.COMPLETED
        ]:
            checkpoints.attach(tx, begun)
        for each in taken:
            if each.payload_bytes:
                payloads.attach(tx, journals.get(each.run.seq, ()))
        return [
            Arrival(each.run, journals.get(each.run.seq, ()), mail.get(each.run.seq, ()), size)
            for each, size in zip(taken, sizes, strict=True)
        ]
