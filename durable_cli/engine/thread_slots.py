"""Limits how many `def` steps run at once, without limiting how many share a commit.

If a commit recorded only as many attempts as there are threads, quick steps would spend their time waiting for the
disk. So while they prove quick, more are recorded ahead, and each begins when a thread is free. One that finds none
soon is taken back, and waits in line like any other.
"""

from __future__ import annotations

import asyncio
import itertools
import math
import time
from collections import deque

from durable_cli.engine.attempts import RunningAttempt
from durable_cli.engine.executors import Executors
from durable_cli.replay.requests import StepRequest

_LONGEST_WAIT_SECONDS = 0.01


class ThreadSlots:
    quick_seconds = 0.01
    patience_seconds = 0.05

    def __init__(self, count: int, executors: Executors) -> None:
        self._count = count
        self._executors = executors
        self.reserved: set[RunningAttempt] = set()
        # Each with the time of its launch, or since which it has waited for that, by the loop's clock.
        self._launched: dict[RunningAttempt, float] = {}
        self._ahead: deque[tuple[RunningAttempt, float]] = deque()
        self._most_ahead = 0
        self._vacated_at = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self._is_scheduled = False

    @property
    def room(self) -> int:
        return max(self._count + self._most_ahead - len(self.reserved), 0)

    def admits(self, request: StepRequest, after: int = 0) -> bool:
        """A crash fails an `at_most_once` step that is on record, and a queue counts a start when that is stored.

        So those wait for a thread of their own, and others do not go ahead of them meanwhile.
        """
        over = len(self.reserved) + after - self._count
        if over < 0:
            return True
        if request.step.at_most_once or request.step.queue or (not over and self._has_paused()):
            self._most_ahead = 0
        return over < self._most_ahead

    def launch(self, attempts: list[RunningAttempt]) -> None:
        now = self._executors.loop.time()
        self._ahead.extend(zip(attempts, itertools.repeat(now)))
        self._fill()

    def wait_briefly(self, *, is_alone: bool) -> None:
        """Let quick steps end before the loop goes on. They then share one commit, and have the interpreter alone."""
        if self._ahead or (is_alone and len(self.reserved) == 1):
            until = time.perf_counter() + _LONGEST_WAIT_SECONDS
            while self._executors.threads.wait_briefly() and self._ahead and time.perf_counter() < until:
                self._fill()

    def vacate(self, attempt: RunningAttempt, *, is_in_demand: bool) -> None:
        self.reserved.remove(attempt)
        now = self._vacated_at = self._executors.loop.time()
        if now - self._launched.pop(attempt, -math.inf) >= self.quick_seconds:
            self._most_ahead = max(self._most_ahead - 1, 0)
        elif is_in_demand:
            self._most_ahead += 1
        if self._ahead and not self._is_scheduled:
            self._is_scheduled = True
            self._executors.loop.call_soon(self._fill)

    def clear(self) -> None:
        for attempts in (self.reserved, self._launched, self._ahead):
            attempts.clear()

    def _has_paused(self) -> bool:
        """What was quick before a pause says nothing of the steps after it."""
        return self._executors.loop.time() - self._vacated_at > self.patience_seconds

    def _fill(self) -> None:
        loop, self._is_scheduled = self._executors.loop, False
        now = loop.time()
        while self._ahead and len(self._launched) < self._count:
            attempt, _ = self._ahead.popleft()
            self._launched[attempt] = now
            attempt.launch()
        if self._ahead and not self._timer:
            self._timer = loop.call_at(self._ahead[0][1] + self.patience_seconds, self._lose_patience)

    def _lose_patience(self) -> None:
        self._timer = None
        if self._ahead and self._executors.loop.time() - self._ahead[0][1] >= self.patience_seconds:
            late, self._ahead, self._most_ahead = self._ahead, deque(), 0
            for attempt, _ in reversed(late):
                # One that was given up ends at its launch, with no thread.
                (attempt.launch if attempt.cancelled else attempt.take_back)()
            self._executors.request_commit()
        self._fill()
