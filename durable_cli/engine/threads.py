"""The threads that run `def` steps.

The hand-off is the main cost of a quick step. So a thread that takes a job wakes just one more, and only if
work is left: quick jobs are then done by one thread in a row, while jobs that block each get their own. And
a batch of results wakes the loop once. Threads are daemons, so a step that hangs cannot keep the process.

Jobs that compute in Python gain nothing from more threads, and a crowd of them starves the loop and the commit.
While such jobs come through, a thread joins in only when it finds the interpreter free.
"""

from __future__ import annotations

import asyncio
import contextlib
import queue
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

Done = Callable[[Any, BaseException | None], None]

_IDLE_SECONDS = 30
_BRIEFLY_SECONDS, _BRIEFLY_SECONDS_FOR_EACH = 0.0003, 0.00004
# A job that used this much of the processor computes, and more like it are expected for a while.
_COMPUTING_SECONDS = 0.002
_EXPECTED_FOR_SECONDS = 0.05
_FIRST_PAUSE, _LONGEST_PAUSE = 0.0001, 0.01


class Threads:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._jobs: deque[tuple[Callable[[], Any], Done]] = deque()
        self._results: deque[tuple[Done, Any, BaseException | None]] = deque()
        self._mutex = threading.Lock()
        self._sleepers: list[threading.Lock] = []
        self._one_is_waking = False
        self._loop_is_called = self._loop_waits = False
        self._news: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._closed = False
        self._at_work: set[threading.Lock] = set()
        self._computing_until = 0.0
        self._last_priority = 0

    def submit(self, job: Callable[[], Any], done: Done, priority: int = 0) -> None:
        """Run `job` on a thread, then `done` on the loop with its result or exception."""
        if self._jobs and priority > self._last_priority:
            self._jobs.appendleft((job, done))
            self._computing_until = 0  # so that it gets a thread of its own, and the others still move
        else:
            self._jobs.append((job, done))
            self._last_priority = priority
        if not self._one_is_waking:
            self._wake_one()

    def wait_briefly(self) -> bool:
        """Block the loop for jobs that are expected to be quick, which are back sooner this way than through the
        selector. False if none has come back."""
        if not (self._jobs or self._at_work):
            return False
        self._loop_waits = True
        with contextlib.suppress(queue.Empty):
            self._news.get(timeout=_BRIEFLY_SECONDS + len(self._jobs) * _BRIEFLY_SECONDS_FOR_EACH)
        self._loop_waits = False
        if self._jobs:
            self._wake_one()
        has_results = bool(self._results)
        self._hand_back()
        return has_results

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
            self._wait_for_interpreter()
            self._one_is_waking = False
            self._at_work.add(alarm)
            self._run_jobs()
            self._at_work.discard(alarm)
            if not self._sleep(alarm):
                return

    def _wait_for_interpreter(self) -> None:
        """It is taken if a pause runs over by as long as a thread may keep it."""
        pause = _FIRST_PAUSE
        while self._at_work and self._jobs and (began := time.perf_counter()) < self._computing_until:
            time.sleep(pause)
            if time.perf_counter() - began < pause + sys.getswitchinterval():
                return
            pause = min(pause * 1.5, _LONGEST_PAUSE)

    def _run_jobs(self) -> None:
        """Until there is none, or the next is better left to a thread that is already at work."""
        used, began = time.thread_time(), time.perf_counter()
        while True:
            try:
                job, done = self._jobs.popleft()
            except IndexError:
                return self._call_loop()
            # This job may take long. Other jobs and results can be left only if somebody is sure to come by.
            if not self._loop_waits:
                if self._jobs and not self._one_is_waking:
                    self._wake_one()
                if not (self._jobs and self._one_is_waking) or began < self._computing_until:
                    self._call_loop()
            try:
                self._results.append((done, job(), None))
            except BaseException as error:
                self._results.append((done, None, error))
            del job, done
            if (now := time.perf_counter()) - began < _COMPUTING_SECONDS:
                began = now
                continue
            self._call_loop()
            before, used, began = used, time.thread_time(), now
            if used - before >= _COMPUTING_SECONDS:
                self._computing_until = now + _EXPECTED_FOR_SECONDS
                # A job that waits has a thread on its way.
                if len(self._at_work) > 1:
                    return None

    def _call_loop(self) -> None:
        if self._results and self._loop_waits:
            self._loop_waits = False
            self._news.put(None)
        elif self._results and not self._loop_is_called:
            self._loop_is_called = True
            with contextlib.suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(self._hand_back)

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
