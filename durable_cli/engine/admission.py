"""Decides how many runs an engine takes from the database with each commit."""

from __future__ import annotations

import math

from durable_cli.actions.exchange import CommitResult, Room
from durable_cli.actions.gather import CLAIMED_BYTES, CLAIMED_INPUT_BYTES
from durable_cli.actions.membership import SUSPECT_AFTER
from durable_cli.engine.active_run import REPLAYING
from durable_cli.engine.pacing import Pacer
from durable_cli.engine.quarantine import Quarantine
from durable_cli.engine.run_cache import RunCache
from durable_cli.engine.slots import Slots

# Runs are taken only while fewer than this wait for a turn or a slot. Taking more is slower: they no longer fit
# in the processor's cache. Woken runs and higher priorities do not count those that wait for a slot.
_AT_ONCE = 64
# What the other engines have not taken of their share by then is anybody's.
_SHARE_KEPT_FOR = 25
# Of a backlog of large inputs, the next are taken once the last no longer keep the engine busy, or after this long.
# That is quicker than having them all in memory, which is then used again and again.
_LARGE_INPUTS_KEPT_FOR = 500
_LOOK_SOON = 2


class Admission:
    def __init__(self, runs: RunCache, slots: Slots, pacer: Pacer, *, is_on_server: bool) -> None:
        self._runs = runs
        self._slots = slots
        self._pacer = pacer
        # There each commit also takes several round trips, however little it holds.
        self._at_once = 2 * _AT_ONCE if is_on_server else _AT_ONCE
        self._quarantine = Quarantine(runs.is_suspect)
        self._last = CommitResult(0)
        self._shares_until: float = math.inf
        # Whether the last commit passed over queued steps.
        self._was_held_up = False
        # The latest commit that took its fill of inputs, for as long as it holds others back.
        self._filled: CommitResult | None = None

    def room(self, now: int) -> Room:
        if self._filled and not self._is_busy_with(self._filled, now):
            self._filled = None
        room = self._room_for_runs()
        room.free_slots = self._slots.free
        room.shares = now < self._shares_until
        room.suspect_crashes = self._quarantine.room(now, is_busy=bool(self._slots.running))
        if room.suspect_crashes > SUSPECT_AFTER and self._last.next_suspect:
            return Room(suspect_crashes=room.suspect_crashes)  # it may want the engine to itself
        return room

    def note(self, room: Room, result: CommitResult) -> None:
        self._was_held_up = self._quarantine.holds_everyone or not room.for_queued
        self._quarantine.note(room.suspect_crashes, result)
        self._last = result
        if result.more_woken and sum(len(each.run.input) for each in result.arrivals) > CLAIMED_INPUT_BYTES:
            self._filled = result
        self._shares_until = (
            min(self._shares_until, result.now + _SHARE_KEPT_FOR) if result.left_to_others else math.inf
        )

    def next_time(self) -> float:
        """When there is something that it would take, as far as it knows."""
        last = self._last
        times = [self._quarantine.next_time(is_busy=bool(self._slots.running))]
        if self._filled:
            times.append(last.now + _LOOK_SOON)
        if last.next_opening is not None:
            times.append(math.ceil(last.next_opening))
        if last.more_woken or last.more_up_to is not None or self._was_held_up:
            times.append(self._time_of_more_runs(last, self._room_for_runs()))
        return min(times)

    def _is_busy_with(self, filled: CommitResult, now: int) -> bool:
        taken = filter(None, (self._runs.by_seq.get(each.run.seq) for each in filled.arrivals))
        return 0 <= now - filled.now < _LARGE_INPUTS_KEPT_FOR and any(
            each in self._runs.runnable or each.steps.in_line or (each.steps.attempts and self._pacer.is_busy)
            for each in taken
        )

    def _time_of_more_runs(self, last: CommitResult, room: Room) -> float:
        if room.only_small:  # each turn of those replays brings a commit
            return math.inf
        if (last.more_woken and room.woken) or (self._was_held_up and room.for_queued):
            return 0
        if room.others and last.more_up_to is not None and last.more_up_to >= room.least_priority:
            return self._shares_until if last.left_to_others else 0
        return math.inf

    def _room_for_runs(self) -> Room:
        if self._quarantine.holds_everyone:
            return Room()
        runnable = self._runs.runnable
        room = Room(woken=self._at_once if len(runnable) < 4 * self._at_once else 0)
        room.only_small = (
            bool(runnable) and sum(each.size for each in runnable if each.phase is REPLAYING) > CLAIMED_BYTES
        )
        # With no slot free, a queued step is better left to an engine that has one.
        room.for_queued = not room.only_small and (self._slots.free > 0 or len(self._last.roster) < 2)
        ahead = 0
        for priority, length in self._slots.line_lengths():
            if ahead + length >= self._at_once:
                room.least_priority = priority + 1
                break
            ahead += length
        if self._filled:
            room.least_priority = max(room.least_priority, self._filled.arrivals[-1].run.priority + 1)
        room.others = max(self._at_once - ahead - len(runnable), 0)
        return room
