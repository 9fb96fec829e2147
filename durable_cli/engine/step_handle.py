"""An attempt as its step sees it, through `current_step()`: who it is, and its progress, items and checkpoints."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import threading
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

from durable_cli.engine.attempt_output import AttemptOutput, checkpoint_text, item_text, wait_until_stored
from durable_cli.engine.executors import Executors
from durable_cli.model.records.operations import Role, key_of
from durable_cli.model.records.progress import progress_text
from durable_cli.model.records.runs import Claim
from durable_cli.model.values import untyped
from durable_cli.replay.requests import StepRequest

_PROGRESS_SECONDS = 0.1
_making_output = threading.Lock()


class OutputListener(Protocol):
    def attempt_progressed(self, attempt: StepHandle, text: str) -> None: ...

    def attempt_wrote(
        self,
        attempt: StepHandle,
        items: list[str],
        checkpoint: str | None,
        on_stored: Callable[[bool], None],
    ) -> None: ...


class StepHandle:
    """`CurrentStep` documents it, and `RunningAttempt` sets these."""

    run: Claim
    request: StepRequest
    attempt: int
    latest_progress: str | None
    _executors: Executors
    # None once it is over.
    _listener: OutputListener | None
    _first_listener: OutputListener
    _timed_out: bool
    _progress_is_due: bool
    # Made on first use, from any thread.
    _output: AttemptOutput | None = None

    @property
    def run_id(self) -> str:
        return self.run.id

    @property
    def workflow(self) -> str:
        return self.run.workflow

    @property
    def name(self) -> str:
        return self.request.name

    @property
    def key(self) -> str:
        return key_of(self.run.seed, self.request.op.number)

    @property
    def undoes(self) -> str | None:
        op = self.request.op
        return key_of(self.run.seed, op.parent) if op.role == Role.UNDO and op.parent else None

    @property
    def resources(self) -> Any:
        return self._executors.resources

    @property
    def function(self) -> Callable[..., Any]:
        return self.request.step.function

    @property
    def max_value_size(self) -> int:
        return self._executors.max_value_size

    def progress(self, done: Any = None, total: float | None = None, message: str | None = None) -> None:
        self.set_progress(progress_text(done, total, message))

    def set_progress(self, text: str) -> None:
        """May be called from any thread, however often: it is stored a few times a second."""
        if self._listener:
            self.latest_progress = text
            if not self._progress_is_due:
                self._progress_is_due, loop = True, self._executors.loop
                loop.call_soon_threadsafe(loop.call_later, _PROGRESS_SECONDS, self._store_progress)

    def emit(self, item: Any) -> None:
        can_wait = asyncio._get_running_loop() is not self._executors.loop
        if stored := self.output.emit(item_text(item, self._executors.max_value_size), can_wait=can_wait):
            with contextlib.suppress(asyncio.CancelledError):
                wait_until_stored(stored, self._executors.loop)

    def checkpoint(self, value: Any) -> Awaitable[None]:
        text = checkpoint_text(value, self._executors.max_value_size)
        return wait_until_stored(self.output.checkpoint(text), self._executors.loop)

    @property
    def last_checkpoint(self) -> Any:
        return untyped().decode(self.request.op.checkpoint or "null")

    @property
    def output(self) -> AttemptOutput:
        if self._output is None:
            with _making_output:
                if self._output is None:
                    sink = functools.partial(self._first_listener.attempt_wrote, self)
                    self._output = AttemptOutput(self._executors.loop, sink)
                    if self._listener is None or self._timed_out:  # it may just have ended, on the loop
                        self._output.abandon()
        return self._output

    def _store_progress(self) -> None:
        self._progress_is_due = False
        if self._listener and self.latest_progress:
            self._listener.attempt_progressed(self, self.latest_progress)
