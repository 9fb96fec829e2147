"""One attempt of a step, while it runs: on the loop, on a thread or in a worker process."""

from __future__ import annotations

import asyncio
import contextvars
import functools
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from types import CoroutineType
from typing import TYPE_CHECKING, Any, NamedTuple

from durable_cli.authoring.current import CURRENT_STEP
from durable_cli.authoring.hooks import Middleware, StepCall
from durable_cli.engine.threads import Threads
from durable_cli.engine.workers import Workers, recorded_form
from durable_cli.model.errors import RetryAfter
from durable_cli.model.failures import ErrorInfo, storable
from durable_cli.model.operations import Role, key_of
from durable_cli.model.problems import DefinitionError, InvalidValue
from durable_cli.model.progress import progress_text
from durable_cli.model.times import describe
from durable_cli.replay.requests import StepRequest

if TYPE_CHECKING:
    from durable_cli.engine.resident import Resident

# How long a timed-out coroutine may take to unwind before the time-out is recorded without it.
_UNWIND_SECONDS = 1.0
_PROGRESS_SECONDS = 0.1


@dataclass(slots=True)
class Executors:
    """Where attempts run, and what they run within."""

    loop: asyncio.AbstractEventLoop
    threads: Threads
    workers: Workers
    max_value_size: int
    middleware: Sequence[Middleware] = ()
    resources: Any = None
    context: contextvars.Context = field(default_factory=contextvars.copy_context)


class Outcome(NamedTuple):
    """With neither output nor error, the attempt was cancelled."""

    output: str | None = None
    value: Any = None
    error: ErrorInfo | None = None
    # Trying again cannot help.
    final: bool = False
    retry_after: int | None = None


class RunningAttempt:
    """Also what `current_step()` returns; `CurrentStep` documents that side."""

    cancelled = False
    launched = False
    task: asyncio.Task[None] | None = None
    on_thread = False
    _entered = False
    _timed_out = False
    _timer: asyncio.TimerHandle | None = None
    _progress_is_due = False

    def __init__(
        self,
        executors: Executors,
        resident: Resident,
        request: StepRequest,
        on_end: Callable[[RunningAttempt, Outcome], None],
    ) -> None:
        self._executors = executors
        self.resident = resident
        self.request = request
        self.attempt = request.op.attempts
        self._on_end: Callable[[RunningAttempt, Outcome], None] | None = on_end

    @property
    def run_id(self) -> str:
        return self.resident.run.id

    @property
    def workflow(self) -> str:
        return self.resident.run.workflow

    @property
    def name(self) -> str:
        return self.request.name

    @property
    def key(self) -> str:
        return key_of(self.resident.run.seed, self.request.op.number)

    @property
    def undoes(self) -> str | None:
        op = self.request.op
        return key_of(self.resident.run.seed, op.parent) if op.role == Role.UNDO and op.parent else None

    @property
    def resources(self) -> Any:
        return self._executors.resources

    def progress(self, done: Any = None, total: float | None = None, message: str | None = None) -> None:
        self.set_progress(progress_text(done, total, message))

    def set_progress(self, text: str) -> None:
        """May be called from any thread, however often: it is stored a few times a second."""
        if self._on_end:
            self.request.op.progress = text
            if not self._progress_is_due:
                self._progress_is_due, loop = True, self._executors.loop
                loop.call_soon_threadsafe(loop.call_later, _PROGRESS_SECONDS, self._store_progress)

    def launch(self) -> None:
        if self.cancelled:
            self._end(Outcome())
            return
        executors, step = self._executors, self.request.step
        self.launched = True
        context = self._new_context()
        if step.timeout and not step.isolate:
            self.start_timeout()
        if step.is_async or step.isolate or executors.middleware:
            self.task = asyncio.Task(self._run(), loop=executors.loop, name="step", context=context)
        else:
            self.on_thread = True
            executors.threads.submit(functools.partial(context.run, self._call), self._thread_ended)

    def start_timeout(self) -> None:
        if self.request.step.timeout:
            self._timer = self._executors.loop.call_later(self.request.step.timeout / 1000, self._time_out)

    def interrupt(self) -> None:
        """Ask it to stop. A thread cannot be stopped: it can only look at `cancelled`."""
        if not self.cancelled:
            self.cancelled = True
            if self.task and self._entered and not self.on_thread:
                self.task.cancel()

    def cut_off(self) -> None:
        """Stop it and record nothing, so that the next engine runs it again."""
        self._on_end = None
        self.cancelled = True
        if self.task:
            self.task.cancel()

    async def _run(self, started: Awaitable[Any] | None = None) -> None:
        self._entered = True
        try:
            if started is not None:
                result = await started
            elif self.cancelled:
                raise asyncio.CancelledError
            else:
                args, kwargs = self.request.take_call()
                result = await self._proceed(0, args, kwargs)
        except BaseException as error:
            self._conclude(None, error)
        else:
            self._conclude(result, None)

    def _proceed(self, depth: int, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Awaitable[Any]:
        step, middleware = self.request.step, self._executors.middleware
        if depth < len(middleware):
            call = StepCall(self.run_id, self.workflow, self.name, args, kwargs, self.attempt, self.key)
            return middleware[depth].function(call, functools.partial(self._proceed, depth + 1, args, kwargs))
        if step.isolate:
            return self._executors.workers.run(self)
        if step.is_async:
            return step.function(*args, **kwargs)  # type: ignore[no-any-return]
        return self._await_thread(functools.partial(step.function, *args, **kwargs))

    async def _await_thread(self, call: Callable[[], Any]) -> Any:
        ended: asyncio.Future[tuple[Any, BaseException | None]] = self._executors.loop.create_future()

        def done(result: Any, error: BaseException | None) -> None:
            self.on_thread = False
            if not ended.done():
                ended.set_result((result, error))

        self.on_thread = True
        self._executors.threads.submit(functools.partial(contextvars.copy_context().run, call), done)
        result, error = await ended
        if error is not None:
            raise error
        return await result if type(result) is CoroutineType else result

    def _new_context(self) -> contextvars.Context:
        context = self._executors.context.copy()
        context.run(CURRENT_STEP.set, self)
        return context

    def _call(self) -> Any:
        args, kwargs = self.request.take_call()
        return self.request.step.function(*args, **kwargs)

    def _thread_ended(self, result: Any, error: BaseException | None) -> None:
        self.on_thread = False
        if type(result) is not CoroutineType:
            self._conclude(result, error)
        elif self._on_end:  # an `async def` behind a plain decorator
            self.task = self._executors.loop.create_task(self._run(result), context=self._new_context())
        else:
            result.close()

    def _time_out(self) -> None:
        self.cancelled = self._timed_out = True
        if self.task:
            self.task.cancel()
            self._timer = self._executors.loop.call_later(_UNWIND_SECONDS, self._conclude, None, None)
        else:
            self._conclude(None, None)

    def _conclude(self, result: Any, error: BaseException | None) -> None:
        if self._on_end is None:
            return  # a result that comes after the time-out is dropped
        if self._timed_out:
            message = (
                f"the attempt took longer than its time-out of {describe(self.request.step.timeout or 0)}"
            )
            where = None if error is None else ErrorInfo.capture(error).traceback
            message = storable("\n".join([message, *getattr(error, "__notes__", ())]).rstrip())
            self._end(Outcome(error=ErrorInfo("TimeoutError", message, "timeout", None, self.name, where)))
        elif error is not None:
            self._end(self._outcome_of(error))
        else:
            try:
                outcome = Outcome(
                    *self.request.step.signature.result.encode(result, self._executors.max_value_size)
                )
            except InvalidValue as refusal:
                outcome = Outcome(error=ErrorInfo.capture(refusal, self.name), final=True)
            self._end(outcome)

    def _outcome_of(self, error: BaseException) -> Outcome:
        if self.cancelled and isinstance(error, asyncio.CancelledError):
            return Outcome()
        if isinstance(error, RetryAfter):
            asked = ErrorInfo("RetryAfter", f"asked to wait {describe(error.millis)}", "retry_after")
            return Outcome(error=asked, retry_after=error.millis)
        info = recorded_form(error) or ErrorInfo.capture(error, self.name)
        return Outcome(error=info, final=info.fatal or isinstance(error, DefinitionError | InvalidValue))

    def _end(self, outcome: Outcome) -> None:
        on_end, self._on_end, self.task = self._on_end, None, None
        if self._timer:
            self._timer.cancel()
        if on_end:
            on_end(self, outcome)

    def _store_progress(self) -> None:
        self._progress_is_due = False
        if self._on_end and not self.resident.gone:
            self.resident.shared.outbox.touch(self.request.op)
            self.resident.shared.nudge()
