"""Names the step or body that keeps the event loop from running, and stops a body that never yields."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import signal
import sys
import threading
import time
from collections.abc import Iterator
from types import FrameType
from typing import NamedTuple

from durable_cli.engine.attempts import RunningAttempt
from durable_cli.model.callables import source_of
from durable_cli.model.times import describe
from durable_cli.replay.execution import Execution
from durable_cli.replay.loop import Evicted
from durable_cli.replay.tasks import is_users

log = logging.getLogger("durable.stalls")

_STALL_SECONDS = 1.0
# Nothing else uses this one. A signal's handler runs on the main thread, between two of the body's steps.
_INTERRUPT = signal.SIGVTALRM


class _Culprit(NamedTuple):
    who: RunningAttempt | Execution
    turn: int
    line: str


@contextlib.contextmanager
def watching_for_stalls(turn_timeout: int) -> Iterator[None]:
    """Call on the main thread, from the running loop."""
    watcher = _Watcher(asyncio.get_running_loop(), turn_timeout)
    signal.signal(_INTERRUPT, watcher.interrupt)
    threading.Thread(target=watcher.watch, name="durable-stalls", daemon=True).start()
    try:
        yield
    finally:
        watcher.stopped.set()


class _Watcher:
    def __init__(self, loop: asyncio.AbstractEventLoop, turn_timeout: int) -> None:
        self._loop = loop
        self._thread = threading.get_ident()
        self._turn_timeout = turn_timeout
        self._overdue: _Culprit | None = None
        self.stopped = threading.Event()

    def watch(self) -> None:
        while not self.stopped.wait(_STALL_SECONDS):
            answered = threading.Event()
            with contextlib.suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(answered.set)
            named, since = None, 0.0
            while not answered.wait(_STALL_SECONDS) and not self.stopped.is_set():
                culprit = _find_culprit(sys._current_frames().get(self._thread))
                if culprit is None:
                    continue
                if named is None or culprit[:2] != named[:2]:
                    named, since = culprit, time.monotonic() - _STALL_SECONDS
                    _name(culprit)
                if (
                    isinstance(culprit.who, Execution)
                    and time.monotonic() - since >= self._turn_timeout / 1000
                ):
                    self._overdue = culprit
                    signal.pthread_kill(self._thread, _INTERRUPT)
            self._overdue = None

    def interrupt(self, number: int, frame: FrameType | None) -> None:
        culprit = _find_culprit(frame)
        if (
            culprit
            and self._overdue
            and culprit[:2] == self._overdue[:2]
            and isinstance(culprit.who, Execution)
        ):
            reason = f"the workflow ran for {describe(self._turn_timeout)} without waiting; move slow work to a step"
            culprit.who.halt_stuck(reason, culprit.line)
            raise Evicted


def _find_culprit(frame: FrameType | None) -> _Culprit | None:
    """Whose code is running. The line is the innermost in the file of the step or workflow itself."""
    frames: list[FrameType] = []
    while frame:
        if is_users(frame):
            frames.append(frame)
        elif frames and isinstance(who := frame.f_locals.get("self"), RunningAttempt | Execution):
            function = who.workflow.function if isinstance(who, Execution) else who.request.step.function
            file = getattr(getattr(source_of(function), "__code__", None), "co_filename", None)
            at = next((each for each in frames if each.f_code.co_filename == file), frames[0])
            return _Culprit(
                who, who.turn if isinstance(who, Execution) else 0, f"{at.f_code.co_filename}:{at.f_lineno}"
            )
        frame = frame.f_back
    return None


def _name(culprit: _Culprit) -> None:
    who = culprit.who
    if isinstance(who, Execution):
        labels = {"run_id": who.run.id, "workflow": who.run.workflow}
        log.warning(
            "a workflow's body holds up all work, at %s; move slow work to a step", culprit.line, extra=labels
        )
    else:
        labels = {"run_id": who.run_id, "workflow": who.workflow, "step": who.name}
        message = "an async step holds up all work, at %s; await there, or make the step a plain def"
        log.warning(message, culprit.line, extra=labels)
