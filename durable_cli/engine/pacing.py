"""Spreads the loading of large arguments and the storing of large results over commits.

Hundreds of steps may start or end at once. Doing all of that there and then would keep the loop for seconds, and
hold every text in memory until the next commit. Threads would be worse: pydantic keeps the interpreter's lock for a
whole value, and a commit needs that lock after each of its statements.
"""

from __future__ import annotations

import asyncio
import sys
from collections import deque
from collections.abc import Callable
from time import perf_counter
from typing import Any

LARGE = 16 * 1024
# A spell of work ends at either of these. Then come as many commits as it takes a timer to start the next step.
_SPELL_SECONDS = 0.01
_SPELL_BYTES = 4 * 2**20
_COMMITS_BETWEEN_SPELLS = 3
_SLOW_TO_STORE = 512 * 1024
_KEPT_SECONDS = 60


class Pacer:
    def __init__(self, loop: asyncio.AbstractEventLoop, request_commit: Callable[[], None]) -> None:
        self._loop = loop
        self._request_commit = request_commit
        # A result's size is known only afterwards, so a step is judged by its last one. The others never wait.
        self.large_steps: set[str] = set()
        self._waiting: deque[Callable[[], object]] = deque()
        self._is_scheduled = False
        self._seconds = 0.0
        self._bytes = 0
        self._commits_to_wait = 0
        # Oldest first: until when, and a list that holds one value.
        self._kept: deque[tuple[float, list[Any]]] = deque()
        self._next_sweep = 0.0

    @property
    def is_busy(self) -> bool:
        return bool(self._waiting)

    def add(self, work: Callable[[], object]) -> None:
        self._waiting.append(work)
        self._schedule()

    def add_launch(self, step: str, size: int, launch: Callable[[], object]) -> None:
        """A step that takes much may well return much. And the turn that stored so much was a spell itself."""
        self.large_steps.add(step)
        if size >= _SLOW_TO_STORE and not self._waiting:
            self._commits_to_wait = _COMMITS_BETWEEN_SPELLS
        self.add(launch)

    def note_result(self, step: str, size: int) -> None:
        if size >= LARGE:
            self.large_steps.add(step)
            self._bytes += size
        elif self.large_steps and not self._waiting:
            self.large_steps.discard(step)

    def free_later(self, value: Any) -> None:
        """For one of many large values that will be let go of together, which takes as long as copying them."""
        self._kept.append((self._loop.time() + _KEPT_SECONDS, [value]))

    def go_on(self) -> None:
        """Call after each commit."""
        if self._commits_to_wait:
            self._commits_to_wait -= 1
        self._seconds = self._bytes = 0
        if self._kept and self._loop.time() >= self._next_sweep:
            self._sweep()
        if self._waiting:
            self._schedule()

    def _sweep(self) -> None:
        """A value that is still in use is kept only for a while, because it may be part of a cycle."""
        now, kept = self._loop.time(), self._kept
        self._kept, self._next_sweep = deque(), now + _SPELL_SECONDS + len(kept) / 100_000
        for until, box in kept:
            if until < now or sys.getrefcount(box[0]) <= 2:
                self._waiting.append(box.clear)
            else:
                self._kept.append((until, box))

    def _schedule(self) -> None:
        if self._commits_to_wait:
            self._request_commit()
        elif not self._is_scheduled:
            self._is_scheduled = True
            self._loop.call_soon(self._work)

    def _work(self) -> None:
        self._is_scheduled = False
        while self._waiting and not self._commits_to_wait:
            began = perf_counter()
            self._waiting.popleft()()
            self._seconds += perf_counter() - began
            if self._seconds >= _SPELL_SECONDS or self._bytes >= _SPELL_BYTES:
                self._commits_to_wait = _COMMITS_BETWEEN_SPELLS
        if self._waiting:
            self._request_commit()
