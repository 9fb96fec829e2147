"""One attempt of a step, while it runs: on the loop, on a thread or in a worker process."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import decimal
import functools
from collections.abc import Awaitable, Callable
from types import CoroutineType
from typing import Any, Protocol

from durable_cli.authoring.current import CURRENT_STEP
from durable_cli.authoring.hooks import StepCall, within
from durable_cli.engine.attempt_failures import AttemptFailure, failure_of, timeout_failure
from durable_cli.engine.debugging import debugger_is_attached
from durable_cli.engine.executors import Executors
from durable_cli.engine.forks import call_in, end_if_forked
from durable_cli.engine.offshoots import Offshoots
from durable_cli.engine.pacing import LARGE
from durable_cli.engine.step_handle import OutputListener, StepHandle
from durable_cli.engine.threads import Done
from durable_cli.model.records.failures import ErrorInfo, is_a
from durable_cli.model.records.runs import Claim
from durable_cli.model.values.signatures import Call
from durable_cli.replay.requests import StepRequest

# How long a timed-out coroutine may take to unwind before the time-out is recorded without it.
_UNWIND_SECONDS = 1.0


class Listener(OutputListener, Protocol):
    def attempt_succeeded(self, attempt: RunningAttempt, output: str, value: Any) -> None: ...

    def attempt_failed(self, attempt: RunningAttempt, failure: AttemptFailure) -> None: ...

    def attempt_cancelled(self, attempt: RunningAttempt) -> None: ...

    def attempt_taken_back(self, attempt: RunningAttempt) -> None: ...


class RunningAttempt(StepHandle):
    def __init__(self, executors: Executors, run: Claim, request: StepRequest, listener: Listener) -> None:
        self._executors = executors
        self.run = run
        self.request = request
        self.attempt = request.op.attempts
        self._listener: Listener | None = listener
        self._first_listener = listener
        self.cancelled = self.launched = self.on_thread = False
        self._entered = self._timed_out = self._is_straggling = self._progress_is_due = False
        self.task: asyncio.Task[None] | None = None
        self.latest_progress: str | None = None
        self._offshoots: Offshoots | None = None
        self._timer: asyncio.TimerHandle | None = None
        # How many of its tasks, threads and processes may still act.
        self._out = 0

    @property
    def offshoots(self) -> Offshoots:
        if self._offshoots is None:
            self._offshoots = Offshoots(self, self._executors.loop)
            if self.cancelled:
                self._offshoots.cut_short()
        return self._offshoots

    def launch(self) -> None:
        if (size := len(self.request.input)) >= LARGE:
            self._executors.pacer.add_launch(self.name, size, self._load_and_launch)
        else:
            self._launch(self._executors.context.copy())

    def take_back(self) -> None:
        """In place of `launch`, where its start could not be stored or no thread came free."""
        listener, self._listener = self._listener, None
        if listener:
            listener.attempt_taken_back(self)

    def _load_and_launch(self) -> None:
        context = self._executors.context.copy()
        if not (self.cancelled or self.request.step.isolate):
            context.run(self._set_up_context)
            # If a type's own code raises, the attempt tries again and reports that.
            with contextlib.suppress(BaseException):
                context.run(self.request.load_call)
        self._launch(context)

    def _launch(self, context: contextvars.Context) -> None:
        if self.cancelled:
            self._fail(None)
            return
        executors, step = self._executors, self.request.step
        self.launched = True
        if step.timeout and not step.isolate:
            self.start_timeout()
        if step.is_async or step.isolate or executors.middleware:
            self.task = asyncio.Task(self._run(None), loop=executors.loop, name="step", context=context)
        else:
            self.on_thread = True
            self._out += 1
            job = functools.partial(context.run, call_in, executors.pid, self._call)
            executors.threads.submit(job, functools.partial(self._thread_ended, context), self.run.priority)

    def submit(self, job: Callable[[], Any], done: Done) -> None:
        call = functools.partial(call_in, self._executors.pid, job)
        self._executors.threads.submit(call, done, self.run.priority)

    def hold(self) -> Callable[..., None]:
        """Count something as out until the result is called.

        Once the attempt is over, what a task that it left behind goes on to do is no longer the step's work.
        """
        if not (self._listener or self._out):
            return lambda *_: None
        self._out += 1
        return self._release

    def straggle(self) -> None:
        """Nobody waits for it any more. Keep the step's undo back for as long as it may still act."""
        if self._out:
            self._is_straggling = True
            self._executors.stragglers.add(self.key, self)

    def start_timeout(self) -> None:
        if self.request.step.timeout:
            self._timer = self._executors.loop.call_later(self.request.step.timeout / 1000, self._time_out)

    def interrupt(self) -> None:
        """Ask it to stop. A thread cannot be stopped: it can only look at `cancelled`."""
        if not self.cancelled:
            self._cut_short()
            if self.task and self._entered and not self.on_thread:
                self.task.cancel()

    def cut_off(self) -> None:
        """Stop it and record nothing, so that the next engine runs it again."""
        self._listener = None
        if self._output:
            self._output.abandon()
        self._cut_short()
        self.straggle()
        for task in (self.task, *(self._offshoots.tasks if self._offshoots else ())):
            if task:
                task.cancel()

    def _cut_short(self) -> None:
        self.cancelled = True
        if self._offshoots:
            self._offshoots.cut_short()

    def _release(self, *_: object) -> None:
        self._out -= 1
        if self._is_straggling and not self._out:
            self._is_straggling = False
            self._executors.stragglers.discard(self.key, self)
            self._executors.request_commit()

    async def _run(self, started: CoroutineType[Any, Any, Any] | None) -> None:
        self._entered = True
        self._out += 1
        try:
            if started is not None:
                result = await self._unless_cancelled(started)
            else:
                args, kwargs = self._prepare()
                result = await self._proceed(0, args, kwargs)
        except BaseException as error:
            end_if_forked(self._executors.pid, error)
            self._conclude(None, error)
        else:
            end_if_forked(self._executors.pid, None)
            self._conclude(result, None)

    def _prepare(self) -> Call:
        """In the attempt's own context."""
        self._refuse_if_cancelled()
        self._set_up_context()
        return self.request.take_call()

    def _refuse_if_cancelled(self) -> None:
        """The last look before the step's own code, which never begins after a time-out or a cancel."""
        if self.cancelled:
            raise asyncio.CancelledError

    def _unless_cancelled(self, coroutine: CoroutineType[Any, Any, Any]) -> Awaitable[Any]:
        if self.cancelled:
            coroutine.close()
            raise asyncio.CancelledError
        return self._await_within_hooks(lambda: coroutine) if self._executors.hooks else coroutine

    def _proceed(self, depth: int, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Awaitable[Any]:
        step, middleware = self.request.step, self._executors.middleware
        if middleware and depth < len(middleware):
            call = StepCall(self.run_id, self.workflow, self.name, args, kwargs, self.attempt, self.key)
            return middleware[depth].function(call, functools.partial(self._proceed, depth + 1, args, kwargs))
        self._refuse_if_cancelled()
        if step.isolate:
            return self._executors.workers.run(self)
        if not step.is_async:
            return self._await_thread(functools.partial(self._call_function, args, kwargs))
        if self._executors.hooks:
            return self._await_within_hooks(functools.partial(step.function, *args, **kwargs))
        return step.function(*args, **kwargs)  # type: ignore[no-any-return]

    async def _await_within_hooks(self, start: Callable[[], Awaitable[Any]]) -> Any:
        with within(self._executors.hooks):
            return await start()

    async def _await_thread(self, call: Callable[[], Any]) -> Any:
        ended: asyncio.Future[tuple[Any, BaseException | None]] = self._executors.loop.create_future()

        context, release = contextvars.copy_context(), self.hold()

        def job() -> Any:
            self._refuse_if_cancelled()
            return None if ended.cancelled() else context.run(call)  # a middleware may have given up

        def done(result: Any, error: BaseException | None) -> None:
            self.on_thread = False
            release()
            if not ended.done():
                ended.set_result((result, error))

        self.on_thread = True
        self.submit(job, done)
        result, error = await ended
        if error is not None:
            raise error
        return await self._unless_cancelled(result) if type(result) is CoroutineType else result

    def _set_up_context(self) -> None:
        CURRENT_STEP.set(self)
        # A copied context would still share the one mutable object that holds the precision.
        decimal.setcontext(self._executors.decimals.copy())

    def _call(self) -> Any:
        return self._call_function(*self._prepare())

    def _call_function(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if not self._executors.hooks:
            return self.request.step.function(*args, **kwargs)
        with within(self._executors.hooks):
            self._refuse_if_cancelled()
            return self.request.step.function(*args, **kwargs)

    def _thread_ended(self, context: contextvars.Context, result: Any, error: BaseException | None) -> None:
        self.on_thread = False
        if type(result) is not CoroutineType:
            self._conclude(result, error)
            return
        self._release()
        if self._listener:  # an `async def` behind a plain decorator
            self.task = asyncio.Task(
                self._run(result), loop=self._executors.loop, name="step", context=context
            )
        else:
            result.close()

    def _time_out(self) -> None:
        if debugger_is_attached.is_set():
            return
        self._timed_out = True
        if self._output:
            self._output.close()
        self._cut_short()
        if self.task:
            self.task.cancel()
            self._timer = self._executors.loop.call_later(_UNWIND_SECONDS, self._fail, None)
        else:
            self._fail(None)

    def _conclude(self, result: Any, error: BaseException | None) -> None:
        """The step's own task or thread has ended. A result that comes after the time-out is dropped."""
        self._release()
        if error is not None or self._timed_out:
            self._fail(error)
        elif self.request.name in self._executors.pacer.large_steps:
            if self._timer:
                self._timer.cancel()
            self._executors.pacer.add(functools.partial(self._succeed, [result]))
        else:
            self._succeed([result])

    def _succeed(self, box: list[Any]) -> None:
        if (listener := self._listener) is None or (
            self._output and self._waits_for_items(self._succeed, box)
        ):
            return
        executors, request = self._executors, self.request
        try:
            text, value = request.step.signature.result.hand_over(box, executors.max_value_size)
        except BaseException as refusal:  # a value's own code may raise anything
            self._report(AttemptFailure(ErrorInfo.capture(refusal, self.name), final=True))
            return
        if executors.pacer.large_steps or len(text) >= LARGE:
            executors.pacer.note_result(request.name, len(text))
            if len(text) >= LARGE and request.item is not None and not isinstance(value, str | bytes):
                executors.pacer.free_later(value)
        self._end()
        listener.attempt_succeeded(self, text, value)

    def _fail(self, error: BaseException | None) -> None:
        """With no `error`, it has timed out or was cancelled before it began."""
        if not self._listener or self._waits_for_items(self._fail, error):
            return
        if self._timed_out:
            self._report(timeout_failure(self.name, self.request.step.timeout or 0, error))
        elif error is None or (self.cancelled and is_a(error, asyncio.CancelledError)):
            self._report(None)
        else:
            self._report(failure_of(self.name, error))

    def _waits_for_items(self, conclude: Callable[[Any], None], outcome: Any) -> bool:
        """An outcome is stored after the attempt's items. The time that those take is not the step's."""
        is_put_off = self._output is not None and self._output.puts_off(functools.partial(conclude, outcome))
        if is_put_off and self._timer:
            self._timer.cancel()
        return is_put_off

    def _report(self, failure: AttemptFailure | None) -> None:
        """None if the attempt was cancelled."""
        listener = self._listener
        assert listener is not None
        if self._offshoots:
            self._offshoots.hold_tasks()
        self._end()
        if failure:
            listener.attempt_failed(self, failure)
        else:
            listener.attempt_cancelled(self)

    def _end(self) -> None:
        self._listener = self.task = None
        if self._output:
            self._output.close()
        if self._timer:
            self._timer.cancel()
        if self._out:
            self.straggle()
