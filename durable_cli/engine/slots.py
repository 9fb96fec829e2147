"""The attempts that an engine runs at once, and the line of runs that want to start one."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Protocol

from durable_cli.engine.attempts import Executors, Outcome, RunningAttempt
from durable_cli.model.records.operations import State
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
        # Attempts and their milliseconds since they were last stored, by step, outcome and length.
        self._totals: dict[tuple[str, str, int], list[int]] = {}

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
            while rotation and len(starting) < free:
                contender = rotation.popleft()
                if attempt := contender.start_next(now):
                    starting.append(attempt)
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

    def release(self, attempt: RunningAttempt, outcome: Outcome, now: int) -> None:
        self.running.discard(attempt)
        op = attempt.request.op
        took = max(now - (op.started_at or 0), 0)
        if outcome.error:
            result = "postponed" if outcome.retry_after is not None else State.FAILED
        else:
            result = State.COMPLETED if outcome.output else State.CANCELLED
        total = self._totals.setdefault((op.name, result, took.bit_length()), [0, 0])
        total[0] += 1
        total[1] += took

    def take_totals(self) -> list[tuple[str, str, int, int, int]]:
        totals, self._totals = self._totals, {}
        return [(*key, count, millis) for key, (count, millis) in totals.items()]
