"""The threads that run `def` steps.

The hand-off is the main cost of a quick step. So a thread that takes a job wakes just one more, and only if
work is left: quick jobs are then done by one thread in a row, while jobs that block each get their own. And
a batch of results wakes the loop once. Threads are daemons, so a step that hangs cannot keep the process.
"""

from __future__ import annotations

import asyncio
import contextlib
import threading
from collections import deque
from collections.abc import Callable
from typing import Any

Done = Callable[[Any, BaseException | None], None]

_IDLE_SECONDS = 30


class Threads:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._jobs: deque[tuple[Callable[[], Any], Done]] = deque()
        self._results: deque[tuple[Done, Any, BaseException | None]] = deque()
        self._mutex = threading.Lock()
        self._sleepers: list[threading.Lock] = []
        self._one_is_waking = False
        self._loop_is_called = False
        self._closed = False

    def submit(self, job: Callable[[], Any], done: Done) -> None:
        """Run `job` on a thread, then `done` on the loop with its result or exception."""
        self._jobs.append((job, done))
        if not self._one_is_waking:
            self._wake_one()

    def close(self) -> None:
        with self._mutex:
            self._closed = True
            self._jobs.clear()
            while self._sleepers:
                self._sleepers.pop().release()

    def _wake_one(self) -> None:
        with self._mutex:
            if self._one_is_waking:
                return
            self._one_is_waking = True
            if self._sleepers:
                self._sleepers.pop().release()
                return
        try:
            threading.Thread(target=self._work, name="durable-step", daemon=True).start()
        except RuntimeError:  # the system has no thread to spare just now
            self._one_is_waking = False
            self._loop.call_soon_threadsafe(self._loop.call_later, 0.1, self._wake_one)

    def _work(self) -> None:
        alarm = threading.Lock()
        alarm.acquire()
        while not self._closed:
            self._one_is_waking = False
            while self._run_next():
                pass
            if not self._sleep(alarm):
                return

    def _run_next(self) -> bool:
        try:
            job, done = self._jobs.popleft()
        except IndexError:
            return False
        if self._jobs and not self._one_is_waking:
            self._wake_one()
        try:
            self._results.append((done, job(), None))
        except BaseException as error:
            self._results.append((done, None, error))
        if not self._loop_is_called:
            self._loop_is_called = True
            with contextlib.suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(self._hand_back)
        return True

    def _sleep(self, alarm: threading.Lock) -> bool:
        """False if the thread has not been needed for a while."""
        with self._mutex:
            self._sleepers.append(alarm)
        if alarm.acquire(timeout=_IDLE_SECONDS):
            return True
        with self._mutex:
            if alarm in self._sleepers:
                self._sleepers.remove(alarm)
                return False
        return alarm.acquire()

    def _hand_back(self) -> None:
        self._loop_is_called = False
        for _ in range(len(self._results)):
            done, result, error = self._results.popleft()
            done(result, error)
