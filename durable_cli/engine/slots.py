"""The attempts that an engine runs at once, and the line of runs that want to start one."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import Protocol

from durable_cli.engine.attempts import Executors, RunningAttempt
from durable_cli.model.records.runs import Claim
from durable_cli.replay.requests import StepRequest


class Contender(Protocol):
    """A run with steps that wait for a slot."""

    run: Claim
    in_line: deque[StepRequest]

    def start_next(self, now: int) -> RunningAttempt | None: ...


class Slots:
    def __init__(self, count: int, executors: Executors) -> None:
        self._count = count
        self._executors = executors
        self.running: set[RunningAttempt] = set()
        self.stragglers = executors.stragglers
        # The undos that wait for one of those.
        self.held: set[StepRequest] = set()
        # By priority. Runs take turns, so a fan holds up nobody.
        self._line: dict[int, dict[Contender, None]] = {}
        # How many attempts have ended, by step, result and milliseconds.
        self._ended: defaultdict[tuple[str, str, int], int] = defaultdict(int)

    @property
    def free(self) -> int:
        return self._count - len(self.running)

    @property
    def can_start(self) -> bool:
        return bool(self._line) and self.free > 0

    def line_lengths(self) -> list[tuple[int, int]]:
        """Each priority, highest first, with the number of its runs that are in line."""
        return [(priority, len(self._line[priority])) for priority in sorted(self._line, reverse=True)]

    def from_the_back(self) -> Iterator[Contender]:
        for priority in sorted(self._line):
            yield from reversed(self._line[priority])

    def join(self, contender: Contender) -> None:
        self._line.setdefault(contender.run.priority, {})[contender] = None

    def leave(self, contender: Contender) -> None:
        priority = contender.run.priority
        if contender in self._line.get(priority, ()):
            del self._line[priority][contender]
            if not self._line[priority]:
                del self._line[priority]

    def reserve(self, now: int) -> list[RunningAttempt]:
        """Fill the free slots. The attempts start only after the commit that records them."""
        starting: list[RunningAttempt] = []
        free = self.free
        for priority in sorted(self._line, reverse=True) if free > 0 else ():
            rotation = deque(self._line.pop(priority))
            while rotation and free:
                contender = rotation.popleft()
                if attempt := contender.start_next(now):
                    starting.append(attempt)
                    free -= 1
                if contender.in_line:
                    rotation.append(contender)
            if rotation:
                self._line[priority] = dict.fromkeys(rotation)
        self.running.update(starting)
        return starting

    def launch(self, attempts: Sequence[RunningAttempt]) -> None:
        for attempt in attempts:
            attempt.launch()
        self._executors.pacer.go_on()

    def release(self, attempt: RunningAttempt, result: str, now: int) -> None:
        self.running.discard(attempt)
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
