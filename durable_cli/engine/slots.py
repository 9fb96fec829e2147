"""The attempts that an engine runs at once, and the line of runs that want to start one.

A `def` step needs one of fewer threads as well as a slot. A run whose next step finds none free steps aside, so that it
holds up only others of its kind. Its attempt has not begun, so no time-out runs and a crash does not cut it off.
"""

from __future__ import annotations

import itertools
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import Protocol

from durable_cli.engine.attempts import RunningAttempt
from durable_cli.engine.executors import Executors
from durable_cli.engine.thread_slots import ThreadSlots
from durable_cli.model.records.runs import Claim
from durable_cli.replay.requests import StepRequest


class Contender(Protocol):
    """A run with steps that wait for a slot."""

    run: Claim
    in_line: deque[StepRequest]

    def start_next(self, now: int) -> RunningAttempt | None: ...

    def let_others_pass(self) -> bool: ...


_Line = dict[int, dict[Contender, None]]


class Slots:
    def __init__(self, count: int, threads: int, executors: Executors) -> None:
        self._count = count
        self._threads = ThreadSlots(threads, executors)
        self._executors = executors
        self.running: set[RunningAttempt] = set()
        self.stragglers = executors.stragglers
        # The undos that wait for one of those.
        self.held: set[StepRequest] = set()
        # By priority. Runs take turns, so a fan holds up nobody.
        self._line: _Line = {}
        self._thread_line: _Line = {}
        # How many attempts have ended, by step, result and milliseconds.
        self._ended: defaultdict[tuple[str, str, int], int] = defaultdict(int)

    @property
    def free(self) -> int:
        return self._count - len(self.running)

    @property
    def can_start(self) -> bool:
        return self.free > 0 and bool(self._line or (self._thread_line and self._threads.room))

    def line_lengths(self) -> list[tuple[int, int]]:
        """Each priority, highest first, with the number of its runs that are in line.

        Those that wait for a thread count only once they would fill the free slots too.
        """
        lengths, free = [], self.free
        for priority in self._priorities():
            aside = len(self._thread_line.get(priority, ()))
            lengths.append((priority, len(self._line.get(priority, ())) + max(aside - free, 0)))
            free = max(free - aside, 0)
        return lengths

    def from_the_back(self) -> Iterator[Contender]:
        for priority in reversed(self._priorities()):
            for line in (self._thread_line, self._line):
                yield from reversed(line.get(priority, {}))

    def join(self, contender: Contender) -> None:
        if contender not in self._thread_line.get(priority := contender.run.priority, ()):
            self._line.setdefault(priority, {})[contender] = None

    def leave(self, contender: Contender) -> None:
        priority = contender.run.priority
        for line in (self._line, self._thread_line):
            if contender in line.get(priority, ()):
                del line[priority][contender]
                if not line[priority]:
                    del line[priority]

    def stop_waiting_for_thread(self, contender: Contender) -> None:
        if contender in self._thread_line.get(contender.run.priority, ()):
            self.leave(contender)
            self.join(contender)

    def reserve(self, now: int) -> list[RunningAttempt]:
        """Fill the free slots. The attempts start only after the commit that records them."""
        starting: list[RunningAttempt] = []
        free, threads = self.free, self._threads
        for priority in self._priorities() if free > 0 else ():
            rotation = self._call_back(priority, free)
            rotation += self._line.pop(priority, ())
            while rotation and free:
                contender = rotation.popleft()
                needs_thread = contender.in_line[0].step.needs_thread
                if needs_thread and not threads.admits(contender.in_line[0]):
                    if contender.let_others_pass():
                        rotation.appendleft(contender)
                    else:
                        self._thread_line.setdefault(priority, {})[contender] = None
                    continue
                if attempt := contender.start_next(now):
                    starting.append(attempt)
                    free -= 1
                    if needs_thread:
                        threads.reserved.add(attempt)
                if contender.in_line:
                    rotation.append(contender)
            if rotation:
                self._line[priority] = dict.fromkeys(rotation)
        self.running.update(starting)
        return starting

    def _priorities(self) -> list[int]:
        return sorted(self._line.keys() | self._thread_line.keys(), reverse=True)

    def _call_back(self, priority: int, most: int) -> deque[Contender]:
        """The first of those that have stepped aside, as far as there is room for them."""
        called: deque[Contender] = deque()
        for contender in itertools.islice(self._thread_line.get(priority, ()), most):
            if not self._threads.admits(contender.in_line[0], after=len(called)):
                break
            called.append(contender)
        for contender in called:
            self.leave(contender)
        return called

    def launch(self, attempts: Sequence[RunningAttempt]) -> None:
        on_threads = []
        for attempt in attempts:
            if attempt in self._threads.reserved:
                on_threads.append(attempt)
            else:
                attempt.launch()
        if on_threads:
            self._threads.launch(on_threads)
        self._executors.pacer.go_on()

    def wait_briefly(self, *, is_alone: bool) -> None:
        self._threads.wait_briefly(is_alone=is_alone)

    def vacate(self, attempt: RunningAttempt) -> None:
        """A thread that has timed out no longer counts, or a few that hang would stop all `def` steps."""
        self.running.discard(attempt)
        if attempt in self._threads.reserved:
            self._threads.vacate(attempt, is_in_demand=bool(self._thread_line))

    def vacate_all(self) -> set[RunningAttempt]:
        attempts, self.running = self.running, set()
        self._threads.clear()
        return attempts

    def release(self, attempt: RunningAttempt, result: str, now: int) -> None:
        self.vacate(attempt)
        op = attempt.request.op
        self._ended[op.name, result, now - (op.started_at or 0)] += 1

    def take_totals(self) -> list[tuple[str, str, int, int, int]]:
        """The attempts and their milliseconds since the last call, by step, result and length."""
        totals: dict[tuple[str, str, int], tuple[int, int]] = {}
        for (step, result, took), count in self._ended.items():
            key = step, result, max(took, 0).bit_length()
            attempts, millis = totals.get(key, (0, 0))
            totals[key] = attempts + count, millis + count * max(took, 0)
        self._ended.clear()
        return [(*key, *total) for key, total in totals.items()]
