"""The `Context` that a body is given: each method, as requests to the core."""

from __future__ import annotations

import asyncio
import functools
import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime
from random import Random
from typing import Any, NoReturn
from uuid import UUID

from durable_cli.authoring.messages import Request, Signal, name_and_hints
from durable_cli.authoring.schedules import Firing
from durable_cli.authoring.steps import Step, as_step
from durable_cli.authoring.workflows import Workflow
from durable_cli.model.formats.documents import compact, loads
from durable_cli.model.inputs import accept
from durable_cli.model.names import check_count, check_name
from durable_cli.model.problems import DefinitionError, InputError, InvalidValue, NestedWorkflowCall, NotFound
from durable_cli.model.records.events import shape_of
from durable_cli.model.records.operations import SLEEP
from durable_cli.model.records.streams import Emitted
from durable_cli.model.records.webhooks import HookOptions, WebhookReply
from durable_cli.model.scheduling.cron import find_zone
from durable_cli.model.scheduling.schedules import load_policy
from durable_cli.model.times import Duration, Time, to_datetime, to_epoch, wait_millis
from durable_cli.model.values import codec_for, encode_exactly, encode_loosely
from durable_cli.replay import blocks
from durable_cli.replay.body import BodyState, Continuation, ContinueAsNew
from durable_cli.replay.calls import spawn_request, step_request
from durable_cli.replay.children import ChildCall, StartedChild
from durable_cli.replay.core import RunCore
from durable_cli.replay.fans import Fan
from durable_cli.replay.log import RunLog
from durable_cli.replay.replies import RequestWait
from durable_cli.replay.requests import ReceiveRequest, SpawnRequest, TimerRequest
from durable_cli.replay.retry_scope import set_sources
from durable_cli.replay.tasks import Pending, RunTask
from durable_cli.replay.webhooks import OpenedWebhook


class RunContext:
    """Implements `Context`, which documents the methods."""

    # The latest turn that has emitted anything, and how often it has emitted each item, by its digest.
    _emitted: tuple[int, Counter[bytes]] | None = None

    def __init__(self, core: RunCore, body: BodyState) -> None:
        self._core = core
        self._body = body
        self._loop = core.loop
        self._limit = core.config.max_value_size
        self._patches: dict[str, bool] = {}
        self._state: dict[str, Any] | None = None
        self.state_changed = False
        self.run_id = core.run.id

    @property
    def scheduled_at(self) -> datetime | None:
        slot = self._core.run.scheduled_at
        return None if slot is None else to_datetime(slot).astimezone(find_zone(self.firing.policy.tz))

    @property
    def firing(self) -> Firing:
        """For the body of a job."""
        return Firing(self._core.run.schedule, load_policy(self._core.run.policy))

    @functools.cached_property
    def log(self) -> RunLog:
        return self._core.new_log()

    @property
    def random(self) -> Random:
        task = self._task()
        task.random = task.random or Random(self._digest("random", task.path))
        return task.random

    def now(self) -> datetime:
        self._check_in_body()
        return to_datetime(self._core.now)

    def uuid(self) -> UUID:
        task = self._task()
        task.uuids += 1
        return UUID(bytes=self._digest(task.uuids, task.path), version=4)

    def step(self, step: Any, /, *args: Any, **kwargs: Any) -> Pending:
        if not isinstance(step, Step) and not isinstance(step := as_step(step), Step):
            raise _not_a_step(step)
        try:
            return self._core.pending_for(step_request(self._core, step, args, kwargs))
        except (InvalidValue, DefinitionError):
            if any(value is self for value in (*args, *kwargs.values())):
                raise NestedWorkflowCall from None
            raise

    def sleep(self, duration: Duration) -> Pending:
        return self._core.pending_for(TimerRequest(SLEEP, millis=wait_millis(duration)))

    def sleep_until(self, time: Time) -> Pending:
        return self._core.pending_for(TimerRequest(SLEEP, until=to_epoch(time)))

    def all(
        self, target: Any, inputs: Iterable[Any], concurrency: int | None = None, fail_fast: bool = False
    ) -> Pending:
        return self._fan(target, inputs, concurrency, settle=False, fail_fast=fail_fast)

    def all_settled(self, target: Any, inputs: Iterable[Any], concurrency: int | None = None) -> Pending:
        return self._fan(target, inputs, concurrency, settle=True, fail_fast=False)

    def child(self, workflow: Any, input: Any = None, id: str | None = None) -> Pending:
        spawn, outcome = self._spawn(workflow, input, id, detach=False), self._loop.create_pending()
        outcome.work = ChildCall(self._core, spawn, outcome, self._loop.handled_exception())
        return outcome

    def start_child(
        self, workflow: Any, input: Any = None, id: str | None = None, detach: bool = False
    ) -> Pending:
        spawn, outcome = self._spawn(workflow, input, id, detach), self._loop.create_pending()
        StartedChild(self._core, spawn, outcome, self._body.children)
        return outcome

    def wait_for_signal(self, name: Any, type: Any = Any, timeout: Duration | None = None) -> Pending:
        name, type, _ = name_and_hints(name, Signal, type)
        return self._receive(ReceiveRequest(name, codec_for(type, f"the type of signal {name}")), timeout)

    def wait_for_request(self, name: Any, type: Any = Any, timeout: Duration | None = None) -> Pending:
        return self._receive(RequestWait(self._core, *name_and_hints(name, Request, type)), timeout)

    def wait_for_event(
        self,
        name: str,
        type: Any = Any,
        match: Mapping[str, Any] | None = None,
        timeout: Duration | None = None,
    ) -> Pending:
        codec = codec_for(type, f"the type of event {check_name(name, 'event name')}")
        if not isinstance(match, Mapping | None):
            raise InputError(
                f"match: {match!r:.80} is not a dict", 'give the fields, such as {"order_id": 7}'
            )
        wanted = json.loads(encode_loosely(dict(match or {}), self._limit, "match"))
        return self._receive(ReceiveRequest(name, codec, wanted, shape_of(match or {}, type)), timeout)

    def webhook(
        self,
        type: Any = Any,
        *,
        reply: WebhookReply | None = None,
        id_header: str | None = None,
        id_field: str | None = None,
    ) -> Pending:
        self._check_in_body()
        options = HookOptions(WebhookReply() if reply is None else reply, id_header, id_field)
        outcome = self._loop.create_pending()
        OpenedWebhook(self._core, type, options, outcome, self.wait_for_signal)
        return outcome

    def set_state(self, key: str, value: Any) -> None:
        self._check_in_body()
        if self._state is None:
            self._state = loads(self._core.run.state) or {}
        text = encode_loosely(
            value, self._limit, f"state {check_name(key, 'state key')}", will_be_validated=False
        )
        self._state[key] = json.loads(text)
        self.state_changed |= not self._core.in_history

    def emit(self, item: Any) -> None:
        self._check_in_body()
        core = self._core
        text = encode_exactly(item, self._limit, "the emitted item")
        if core.in_history:
            return
        if self._emitted is None or self._emitted[0] != core.turn:
            self._emitted = core.turn, Counter()
        content, counts = self._digest(text), self._emitted[1]
        counts[content] += 1
        # A retry numbers turns anew, and may emit other items in them. So an item goes by the outcome that brought its
        # turn about, and by its content.
        cause = [(op.number, op.attempts, op.status) for op in core.delivered[-1:]]
        origin = self._digest("item", cause, content, counts[content]).hex()
        core.say(Emitted(core.run.seq, core.clock, None, None, None, origin, text))

    def tag(self, name: str) -> None:
        self._check_in_body()
        self._core.say(check_name(name, "tag"))

    def clear_undos(self) -> None:
        self._check_in_body()
        self._body.undos.clear()

    async def continue_as_new(self, input: Any = None) -> NoReturn:
        newest = self._core.config.registry.resolve(self._core.workflow)
        task, text = self._task(), accept(newest.body_codec, input, self._limit, "the new input")
        self._body.continuation = Continuation(task, text)
        raise ContinueAsNew

    def patched(self, id: str) -> bool:
        self._check_in_body()
        if id not in self._patches:
            self._patches[id] = self._core.patched(check_name(id, "patch id"))
        return self._patches[id]

    # For the engine.

    def take_state(self) -> str:
        self.state_changed = False
        return compact(self._state)

    def _check_in_body(self) -> None:
        if asyncio._get_running_loop() is not self._loop:
            raise NestedWorkflowCall

    def _task(self) -> RunTask:
        self._check_in_body()
        return self._loop.current_task() or self._body.task

    def _digest(self, *parts: object) -> bytes:
        return hashlib.blake2b(repr((self._core.run.seed, parts)).encode(), digest_size=16).digest()

    def _child_workflow(self, target: Any) -> Workflow[Any, Any]:
        """If only another engine has it, the run goes there or is blocked. It must not fail for where it landed."""
        core = self._core
        try:
            return core.config.registry.resolve(target)
        except NotFound as unknown:
            if getattr(target, "name", target) in core.config.known_workflows and not core.in_history:
                core.halt(blocks.unknown_child_error(unknown, core.location()))
            raise

    def _spawn(self, target: Any, input: Any, id: str | None, detach: bool) -> SpawnRequest:
        self._check_in_body()
        workflow = self._child_workflow(target)
        if id == self.run_id:
            raise InputError(f"a child cannot have its parent's id, {id!r}", "choose another, or give none")
        id = None if id is None else check_name(id, "child id")
        return spawn_request(self._core, workflow, input, id, detach)

    def _fan(self, target: Any, inputs: Iterable[Any], concurrency: int | None, **mode: bool) -> Pending:
        self._check_in_body()
        if concurrency is not None:
            check_count(concurrency, "concurrency")
        if isinstance(inputs, set | frozenset):
            raise InputError("a set has another order on replay, so it cannot feed a fan", "pass sorted(...)")
        if not isinstance(target := as_step(target), Step | Workflow | str):
            raise DefinitionError(
                f"a fan needs a step of one argument, or a workflow, and got {target!r:.80}",
                "to pass more, make each input a dataclass or a tuple that holds it",
            )
        if not isinstance(target, Step):
            target = self._child_workflow(target)
        outcome = Fan(self._core, target, list(inputs), concurrency, **mode).outcome
        self._body.note_fan(outcome)
        return outcome

    def _receive(self, request: ReceiveRequest, timeout: Duration | None) -> Pending:
        millis = None if timeout is None else wait_millis(timeout)
        outcome = self._core.pending_for(request)
        if millis is not None:

            def time_out() -> None:
                request.abandon()
                error = TimeoutError(f"{request.name} did not arrive in time")
                set_sources(error, filter(None, [self._core.trace.last_timeout]))
                outcome.fail(request, error)

            timer = self._loop.call_later(millis / 1000, time_out)
            outcome.add_done_callback(lambda _: timer.cancel())
        return outcome


def _not_a_step(value: object) -> DefinitionError:
    if asyncio.iscoroutine(value) or isinstance(value, Pending):
        value.close()
    name = getattr(value, "__name__", "it")
    return DefinitionError(
        f"ctx.step needs a step, and got {value!r:.80}",
        f"mark {name} with @step, above any other decorator, and pass it uncalled: ctx.step({name}, ...). "
        "For a workflow, use ctx.child",
    )
