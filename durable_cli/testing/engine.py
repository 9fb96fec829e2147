"""`TestEngine`: what a test starts workflows with."""

from __future__ import annotations

import contextlib
import inspect
import json
import math
from collections.abc import Callable, Coroutine, Mapping, Sequence
from datetime import datetime
from time import monotonic
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack, overload

from durable_cli.actions.exchange import CommitResult
from durable_cli.actions.find import present_ids
from durable_cli.authoring.hooks import Middleware, Proceed, StepCall
from durable_cli.authoring.loading import framework_definitions
from durable_cli.authoring.messages import Request
from durable_cli.authoring.tasks import TaskOf, as_workflow
from durable_cli.authoring.workflows import Workflow
from durable_cli.client.arguments import StartOptions
from durable_cli.client.client import Client
from durable_cli.client.reading import output_of
from durable_cli.client.requests import PendingRequest
from durable_cli.client.session import Session
from durable_cli.client.waiting import not_ended
from durable_cli.client.webhooks import call_webhook
from durable_cli.locks.protocol import Lock
from durable_cli.model.display.wording import describe_run
from durable_cli.model.records.runs import Run
from durable_cli.model.records.streams import StreamItem
from durable_cli.model.records.webhooks import STEP_NAME, WebhookReply, WebhookRequest, from_result, token_of
from durable_cli.model.times import Duration, Time, describe, to_datetime, to_epoch, to_millis, wall_clock
from durable_cli.model.values import encode_loosely
from durable_cli.settings import Settings
from durable_cli.store import listing
from durable_cli.testing.application import Application
from durable_cli.testing.databases import temporary_database
from durable_cli.testing.registry import OpenRegistry
from durable_cli.testing.replays import NonDeterminism, Replays
from durable_cli.testing.rig import Rig

if TYPE_CHECKING:
    from unittest.mock import Mock

__all__ = ["NonDeterminism", "TestEngine"]

I = TypeVar("I")
R = TypeVar("R")

# Before so many, it is slow steps that have used up the patience, and not an endless run.
_FEW_JUMPS = 100
_MOST_JUMPS = 100_000
_UNSET: Any = object()


class TestEngine:
    """The real engine on a temporary database, with a clock that moves only when the test moves it.

    Each method returns once everything that it set off has come to rest, in sync and async tests alike.
    Workflows are found as they are used. Pass `definitions` (or modules) for what nothing calls: schedules,
    `on_event` and `@on_failure` workflows, middleware and lifespans.

    Until it is closed, every `Client()` that names no database uses this engine's database and clock.
    """

    __test__ = False

    def __init__(
        self,
        *definitions: object,
        now: Time | None = None,
        replay: bool = True,
        concurrency: int = Settings.concurrency,
        lock: Lock | None = None,
        patience: Duration = "30s",
    ) -> None:
        self._of_framework = framework_definitions()
        self._cleanup = contextlib.ExitStack()
        self._settings = Settings(self._cleanup.enter_context(temporary_database()), concurrency=concurrency)
        self._time = wall_clock() if now is None else to_epoch(now, round_down=True)
        self._definitions = definitions
        self._lock = lock
        self._patience = to_millis(patience) / 1000
        self._mocks: dict[str, Mock] = {}
        self._mocking = Middleware(self._call_mock)
        self._registry = OpenRegistry([*self._of_framework, *definitions])
        self._rig: Rig | None = None
        self.client = Client(Session(self._settings, lambda: self._time))
        self.client._link.follows_transactions = False
        self.schedules = self.client.schedules
        self.replay = replay
        self._replays = Replays(self.client.session)
        self._application = Application(self.client.session, self._find, self._skip_time, self._await_reply)
        self.client._link.kit = self._application
        try:
            if definitions:
                self.settle()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        try:
            self.stop(crash=True)
        finally:
            self._application.close()
            self.client.close()
            self._cleanup.close()

    @overload
    def run(
        self, workflow: Workflow[None, R], *, id: str | None = None, **options: Unpack[StartOptions]
    ) -> R: ...
    @overload
    def run(
        self, workflow: Workflow[I, R], input: I, id: str | None = None, **options: Unpack[StartOptions]
    ) -> R: ...
    @overload
    def run(
        self,
        workflow: TaskOf[R],
        input: Mapping[str, Any] | None = None,
        id: str | None = None,
        **options: Unpack[StartOptions],
    ) -> R: ...
    @overload
    def run(
        self, workflow: str, input: Any = None, id: str | None = None, **options: Unpack[StartOptions]
    ) -> Any: ...
    def run(
        self, workflow: Any, input: Any = None, id: str | None = None, **options: Unpack[StartOptions]
    ) -> Any:
        """Start a run, skip time until it ends, and return its output or raise `RunFailed`."""
        return self.result(self.start(workflow, input, id, **options))

    @overload
    def start(
        self, workflow: Workflow[None, R], *, id: str | None = None, **options: Unpack[StartOptions]
    ) -> Run[R]: ...
    @overload
    def start(
        self, workflow: Workflow[I, R], input: I, id: str | None = None, **options: Unpack[StartOptions]
    ) -> Run[R]: ...
    @overload
    def start(
        self,
        workflow: TaskOf[R],
        input: Mapping[str, Any] | None = None,
        id: str | None = None,
        **options: Unpack[StartOptions],
    ) -> Run[R]: ...
    @overload
    def start(
        self, workflow: str, input: Any = None, id: str | None = None, **options: Unpack[StartOptions]
    ) -> Run[Any]: ...
    def start(
        self, workflow: Any, input: Any = None, id: str | None = None, **options: Unpack[StartOptions]
    ) -> Run[Any]:
        """Start a run, and return it as it stands once it has ended or waits. Time does not move."""
        return self.get(self.client.start(self._find(workflow), input, id, **options))

    def get(self, run: Run[R] | str) -> Run[R]:
        self.settle()
        return self.client.get(run)

    def wait(self, run: Run[R] | str) -> Run[R]:
        """Skip time until the run has ended or is blocked."""
        self._skip_time([run], None)
        return self.client.get(run)

    def result(self, run: Run[R] | str) -> R:
        return output_of(self.wait(run))

    def now(self) -> datetime:
        return to_datetime(self._time)

    def advance(self, duration: Duration) -> None:
        """Move the clock on, stopping at each timer, back-off and firing on the way. While stopped, just move it."""
        target = self._time + to_millis(duration)
        while self._rig:
            self.settle()
            if self._time == target:
                return
            self._time = int(min(self._rig.engine.next_due(), target))
        self._time = target

    def set_time(self, time: Time) -> None:
        """Make the clock jump, forwards or back, as it does when a machine wakes or its clock is corrected."""
        if self._rig:  # a daemon reads the clock each second, while this engine runs only when it is asked to
            self._rig.scheduler.note_time(self._time)
        self._time = to_epoch(time, round_down=True)

    def signal(self, run: Run[Any] | str, name: Any, data: Any = None, key: str | None = None) -> None:
        self.client.signal(run, name, data, key)
        self.settle()

    def signal_with_start(self, workflow: Any, input: Any = None, **options: Any) -> Run[Any]:
        """Takes the arguments of `Client.signal_with_start`."""
        return self.get(self.client.signal_with_start(self._find(workflow), input, **options))

    @overload
    def request(
        self,
        run: Run[Any] | str,
        name: Request[I, R],
        data: I = ...,
        key: str | None = None,
        timeout: Duration = "30s",
    ) -> R: ...
    @overload
    def request(
        self,
        run: Run[Any] | str,
        name: str,
        data: Any = None,
        key: str | None = None,
        timeout: Duration = "30s",
    ) -> Any: ...
    def request(
        self,
        run: Run[Any] | str,
        name: Any,
        data: Any = None,
        key: str | None = None,
        timeout: Duration = "30s",
    ) -> Any:
        """Skip time until the run replies, for at most `timeout`."""
        return self.client.request(run, name, data, key, timeout)

    def stream(self, run: Run[Any] | str, after: int | StreamItem | None = None) -> list[StreamItem]:
        """What the run has emitted so far."""
        self.settle()
        return list(self.client.stream(run, after, follow=False))

    def publish(self, name: str, data: Any = None, key: str | None = None) -> None:
        self.client.publish(name, data, key)
        self.settle()

    def call_webhook(self, run: Run[Any] | str, data: Any = None) -> WebhookReply:
        """Call the webhook that the run opened last, with JSON data or a `WebhookRequest`. Returns its reply."""
        opened = [each.op.output for each in self.client.inspect(run).entries if each.op.name == STEP_NAME]
        assert opened and opened[-1], "the run has not opened a webhook"
        if not isinstance(data, WebhookRequest):
            data = WebhookRequest(
                encode_loosely(data, self._settings.max_value_size, "the data").encode(), {}
            )
        address, _ = from_result(json.loads(opened[-1]))
        answer = call_webhook(self.client.session, token_of(address), data)
        self.settle()
        return answer.reply

    def cancel(self, run: Run[R] | str, *, force: bool = False) -> Run[R]:
        return self.get(self.client.cancel(run, force=force))

    def retry(self, run: Run[R] | str, **options: Any) -> Run[R]:
        """Takes the options of `Client.retry`."""
        return self.get(self.client.retry(run, **options))

    def steps(self, run: Run[Any] | str) -> list[str]:
        """The names of the steps and undos that the run has asked for, in order."""
        return [entry.op.name for entry in self.client.inspect(run).entries if entry.op.kind == "step"]

    def mock(
        self, step: Callable[..., Any] | Workflow[Any, Any] | str, replacement: Any = _UNSET, **options: Any
    ) -> Mock:
        """Replace a step or a job with a function, an exception to raise, or a value to return.

        Returns a `unittest.mock.Mock`, whose `return_value=` and `side_effect=` may be given instead.
        """
        from durable_cli.testing.mocks import new_mock, step_name

        if replacement is not _UNSET:
            acts = callable(replacement) or isinstance(replacement, BaseException)
            options["side_effect" if acts else "return_value"] = replacement
        name = step_name(step)
        self._mocks[name] = mock = new_mock(name, options)
        if self._mocking not in self._registry.middleware:
            self._registry.add(self._mocking)
            if self._rig and self._rig.engine.runs.tracing:  # it has made its own list of middleware
                self.stop()
        return mock

    def load(self, *definitions: object) -> None:
        """Add definitions or modules, with their schedules. This restarts the engine."""
        self.restart(*self._definitions, *definitions)

    def restart(self, *definitions: object, crash: bool = False) -> None:
        """Stop the engine and start a new one, which replays what is unfinished.

        Given definitions, that is a deploy: they replace those loaded so far, and any workflow of the same name.
        """
        self.stop(crash=crash)
        if definitions:
            self._definitions = definitions
            self._registry = OpenRegistry([*self._of_framework, *definitions], self._registry.met)
            if self._mocks:
                self._registry.add(self._mocking)
        self.settle()

    def stop(self, *, crash: bool = False) -> None:
        """Take the engine down until a method needs it. `client` and `advance` work without it."""
        rig, self._rig = self._rig, None
        if rig and crash:
            rig.stop(crash=True)
        elif rig:
            rig.hand_over()

    def settle(self) -> None:
        """Let the engine do all that it can without time passing."""
        rig = self._running()
        self.until(lambda: rig.is_quiet)

    def until(self, condition: Callable[[], object]) -> None:
        """Let the engine work until `condition` holds, such as that a step has begun. Time does not move."""
        with self._application.running_steps():
            self._running().run_until(condition)
        self._replays.raise_if_any()

    def run_async(self, coroutine: Coroutine[Any, Any, R]) -> R:
        """Await it on the loop of async steps, to which an async engine or pool that they use belongs."""
        with self._application.running_steps():
            return self._running().drive(coroutine)

    def _find(self, workflow: Workflow[Any, Any] | str) -> Workflow[Any, Any]:
        if isinstance(workflow := as_workflow(workflow), Workflow):
            self._registry.meet(workflow)
        return self._registry.resolve(workflow)

    def _skip_time(self, runs: Sequence[Run[Any] | str], timeout: Duration | None) -> None:
        """Until these runs have ended or are blocked. `timeout` is by the virtual clock."""
        limit = math.inf if timeout is None else to_millis(timeout)
        deadline = self._time + limit
        began, patient_until = self._time, monotonic() + self._patience
        for jumps in range(_MOST_JUMPS):
            self.settle()
            ids = self.client.session.read(present_ids, runs)
            if (live := self.client.session.read(listing.first_live, ids)) is None:
                return
            if self._time >= deadline:
                raise not_ended(ids[live], int(limit))
            if jumps >= _FEW_JUMPS and monotonic() > patient_until:
                raise AssertionError(
                    f"run {ids[live]} has not ended after {describe(self._time - began)} on the test's clock. "
                    "If it never ends, use start(), then advance(). If it only needs longer, raise patience"
                )
            if self._running().engine.steps.held:  # an undo waits for a thread, which takes real time
                self.until(lambda: not self._running().engine.steps.held)
                continue
            if (due := min(self._running().engine.next_due(), deadline)) == math.inf:
                break
            self._time = int(due)
        current = self.client.get(ids[live or 0])
        raise AssertionError(
            f"run {current.run_id} will not end by itself: it waits for {describe_run(current, self._time)}. "
            "Use start(), then signal() or advance()"
        )

    def _await_reply(self, request: PendingRequest) -> None:
        self.settle()
        while not request.is_answered():
            self.settle()
            if not request.is_answered():
                self._time = int(min(self._running().engine.next_due(), max(request.late_at, self._time)))
                self.settle()

    def _running(self) -> Rig:
        if self._rig is None:
            self._rig = Rig(self._settings, self._registry, lambda: self._time, self._lock, self._patience)
            self._rig.engine.watchers.append(self._replay)
        return self._rig

    def _replay(self, result: CommitResult) -> None:
        if self.replay and self._rig:
            self._replays.check(self._rig.engine)

    async def _call_mock(self, call: StepCall, proceed: Proceed) -> Any:
        if call.name not in self._mocks:
            return await proceed()
        result = self._mocks[call.name](*call.args, **call.kwargs)
        return await result if inspect.isawaitable(result) else result
