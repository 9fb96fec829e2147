"""The second half of a commit: fetches new mail, and as much work as the engine has room for."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Sequence

from durable_cli.actions.exchange import ANY_PRIORITY, Arrival, CommitRequest, CommitResult, Member, Room
from durable_cli.actions.fleet import Fleet
from durable_cli.actions.grants import grant_steps
from durable_cli.actions.send import start_listeners
from durable_cli.model.names import LARGEST_COUNT
from durable_cli.model.records.operations import Operation
from durable_cli.model.records.runs import Claim
from durable_cli.store import claims, engines, inbox, operations, payloads, scope, suspects
from durable_cli.store.claims import Lane
from durable_cli.store.database import Transaction
from durable_cli.store.runs import NEW, WOKEN

# Of inputs, journals and messages, in one commit.
CLAIMED_BYTES = 8 * 2**20
# What an operation takes up in memory, apart from its texts.
_OPERATION_BYTES = 600
_SMALL_RUN_BYTES = 128 * 1024


class Gathering:
    def __init__(
        self, tx: Transaction, member: Member, fleet: Fleet, request: CommitRequest, result: CommitResult
    ) -> None:
        self._tx = tx
        self._member = member
        self._fleet = fleet
        self._request = request
        self._result = result

    def gather(self, outlook: engines.Outlook) -> None:
        tx, member, result = self._tx, self._member, self._result
        result.next_wake, result.next_firing = outlook.next_wake, outlook.next_firing
        any_ready = self._wake(outlook) or outlook.ready_runs
        if member.is_scoped and (holders := scope.key_holders(tx)):
            scope.widen(tx, holders)
        # These two are ready for no reason of their own, so each has to be woken if it is not loaded after all.
        promised = self._next_suspect() if outlook.suspects else []
        if outlook.queued_steps:
            promised += grant_steps(tx, member, self._fleet, self._request, result)
        ready = self._ready_runs() if any_ready else []
        if wanted := list(dict.fromkeys(promised + ready)) if promised else ready:
            result.arrivals = self._load(claims.unowned(tx, wanted, CLAIMED_BYTES))
            claims.claim(tx, result.now, member.id, [each.run for each in result.arrivals], member.newest)
            if len(result.arrivals) < len(wanted):
                claims.wake(tx, promised)
                result.more_woken, result.more_up_to = True, LARGEST_COUNT

    def _wake(self, outlook: engines.Outlook) -> bool:
        """Put in line the runs that a message, a timer or an event has made ready. False if there can be none."""
        tx, result = self._tx, self._result
        if outlook.fresh_mail:
            claims.wake_for_fresh_mail(tx, result.now)
            result.mail, first_left = inbox.take_fresh(tx, self._member.id, CLAIMED_BYTES)
            if first_left is not None:
                result.watermark, result.next_wake = min(first_left - 1, result.now), result.now
            if len(self._fleet.roster) > 1:
                result.to_wake |= inbox.addressees(tx)
        if is_due := outlook.next_wake is not None and outlook.next_wake <= result.now:
            claims.wake_due(tx, result.now)
            if result.watermark == result.now:
                result.next_wake = engines.outlook(tx).next_wake
        if has_events := outlook.fresh_events and not self._member.is_scoped:
            start_listeners(tx, result.now)
            result.next_wake = result.now  # there may be more of them
        return outlook.fresh_mail or is_due or has_events

    def _next_suspect(self) -> list[int]:
        waiting = suspects.waiting(self._tx, self._member.claimant)
        ours = [run for run in waiting if self._fleet.is_ours(run.workflow)]
        self._result.to_wake.update(peer.id for peer in self._fleet.peers)
        suspect = next((run for run in ours if run.crashes <= self._request.room.suspect_crashes), None)
        self._result.next_suspect = min((run.crashes for run in ours if run is not suspect), default=None)
        if suspect is None:
            return []
        self._result.suspect = suspect
        suspects.let_out(self._tx, suspect.seq)
        return [suspect.seq]

    def _ready_runs(self) -> list[int]:
        fleet, room = self._fleet, self._request.room
        lanes = claims.lanes(self._tx)
        if fleet.peers:
            self._result.to_wake.update(
                id for name in {lane.workflow for lane in lanes} for id in fleet.peers_for(name)
            )
        ours = [lane for lane in lanes if fleet.is_ours(lane.workflow) and not self._would_overtake(lane)]
        found = self._woken([lane for lane in ours if lane.reason in WOKEN], room)
        found += self._others([lane for lane in ours if lane.reason not in WOKEN], room)
        if room.only_small and found:
            self._result.more_woken, self._result.more_up_to = True, LARGEST_COUNT
            most_operations = _SMALL_RUN_BYTES // _OPERATION_BYTES
            return claims.with_short_journals(self._tx, found, most_operations, _SMALL_RUN_BYTES)
        return found

    def _would_overtake(self, lane: Lane) -> bool:
        """Singletons take their keys in start order, so one engine at a time works those out."""
        return (
            lane.workflow in self._member.singletons
            and lane.reason == NEW
            and len(self._fleet.roster) > 1
            and claims.is_working_out_keys(self._tx, lane.workflow, other_than=self._member.id)
        )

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
        seqs = self._first_in(lanes, looked_for, room.least_priority)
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
        return seqs[:count]

    def _first_in(self, lanes: Sequence[Lane], count: int, least_priority: int) -> list[int]:
        return claims.first_in(self._tx, self._member.claimant, lanes, count, least_priority) if count else []

    def _load(self, taken: Sequence[Claim]) -> list[Arrival]:
        """The first of these runs with their journals, and as many more as fit in the bytes of one commit."""
        tx = self._tx
        begun = [run.seq for run in taken if run.began_at is not None]
        payload_sizes = payloads.sizes(tx, begun) if begun else {}
        mail_sizes = inbox.unread_sizes(tx, [run.seq for run in taken])
        arrivals, total = [], 0
        with contextlib.closing(operations.journals(tx, begun)) as journals:
            for run in taken:
                journal: Sequence[Operation] = ()
                size = len(run.input)
                if run.began_at is not None:
                    journal = next(journals)
                    size += payload_sizes.get(run.seq, 0)
                    size += sum(_OPERATION_BYTES + len(op.input) + len(op.output or "") for op in journal)
                    if run.seq in payload_sizes:
                        payloads.attach(tx, journal)
                if mail_sizes:
                    size += mail_sizes.get(run.seq, 0)
                arrivals.append(Arrival(run, journal, (), size))
                if (total := total + size) > CLAIMED_BYTES:
                    break
        if not mail_sizes:
            return arrivals
        mail = inbox.unread(tx, [each.run.seq for each in arrivals if each.run.seq in mail_sizes])
        return [each._replace(mail=mail.get(each.run.seq, ())) for each in arrivals]
