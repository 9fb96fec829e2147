"""`ctx.all` and `ctx.all_settled`: a sliding window over steps or children.

The window is moved by callbacks, with no task or future for an item, so each costs the same however many
there are.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from durable_cli.authoring.steps import Step
from durable_cli.model.documents import compact
from durable_cli.model.errors import FatalError, GatherError, RecordedError
from durable_cli.model.fans import Fulfilled, Rejected
from durable_cli.model.operations import FAN, key_of
from durable_cli.model.problems import InvalidValue
from durable_cli.replay.children import ChildCall
from durable_cli.replay.cuts import Origin, origins_of, set_origins
from durable_cli.replay.requests import JoinRequest, MarkRequest, Request, SpawnRequest, StepRequest
from durable_cli.replay.tasks import Pending, Work

if TYPE_CHECKING:
    from durable_cli.authoring.workflows import Workflow
    from durable_cli.replay.execution import Execution

# Both decide in which turn an item is asked for, so changing them would block the fans in flight.
DEFAULT_STEP_WINDOW = 1000
SPAWNS_AT_ONCE = 64


class Fan:
    def __init__(
        self,
        execution: Execution,
        target: Step[..., Any] | Workflow[Any, Any],
        inputs: Sequence[Any],
        concurrency: int | None,
        *,
        settle: bool,
        fail_fast: bool,
    ) -> None:
        self._execution = execution
        self._target = target
        self._inputs = inputs
        self._window = concurrency or (DEFAULT_STEP_WINDOW if isinstance(target, Step) else len(inputs))
        self._settle = settle
        self._fail_fast = fail_fast
        self._handling = execution.loop.handled_exception()
        self._results: list[Any] = [None] * len(inputs)
        self._failures: list[Rejected] = []
        self._origins: list[Origin] = []
        self._open: dict[int, Work] = {}
        self._next = 0
        self._spawning = 0
        self._header = MarkRequest(FAN, compact({"target": target.name, "items": len(inputs)}))
        self.outcome: Pending = execution.loop.create_pending()
        self.outcome.work = self
        execution.ask(self._header)
        self._slide()

    def abandon(self) -> None:
        self._next = len(self._inputs)
        items, self._open = self._open, {}
        for work in items.values():
            work.abandon()

    def succeed(self, source: Request, value: Any) -> None:
        assert source.item is not None
        if self._open.pop(source.item, None):
            self._results[source.item] = Fulfilled(value) if self._settle else value
            self._slide()

    def fail(self, source: Request, error: BaseException) -> None:
        assert source.item is not None
        if self._open.pop(source.item, None):
            self._spawning -= isinstance(source, SpawnRequest)
            key = key_of(self._execution.run.seed, source.op.number)
            self._reject(source.item, source.child_id if isinstance(source, JoinRequest) else key, error)
            self._slide()

    def _slide(self) -> None:
        total = len(self._inputs)
        while self._next < total and len(self._open) < self._window and self._spawning < SPAWNS_AT_ONCE:
            index, self._next = self._next, self._next + 1
            try:
                self._open[index] = self._start(index)
            except InvalidValue as error:
                self._reject(index, "", error)
        if self._next == total and not self._open:
            self._finish()

    def _start(self, index: int) -> Work:
        execution, target, limit = self._execution, self._target, self._execution.setting.max_value_size
        if isinstance(target, Step):
            request = StepRequest(target, (self._inputs[index],), {}, limit)
            request.waiter, request.parent, request.item = self, self._header, index
            execution.ask(request, self._handling)
            return request
        spawn = SpawnRequest(
            target, target.input_codec.accept(self._inputs[index], limit), None, detach=False
        )
        spawn.parent, spawn.item = self._header, index
        self._spawning += 1
        return ChildCall(execution, spawn, self, self._handling, self._spawned)

    def _spawned(self) -> None:
        self._spawning -= 1
        self._slide()

    def _reject(self, index: int, id: str, error: BaseException) -> None:
        if isinstance(error, FatalError | RecordedError):
            rejected = Rejected(index, id, error.message, error.code, error.details)
        else:
            rejected = Rejected(index, id, str(error), InvalidValue.code)
        self._results[index] = rejected
        if not self._settle:
            self._failures.append(rejected)
            self._origins += origins_of(error)
            if self._fail_fast:
                self.abandon()

    def _finish(self) -> None:
        if not self._failures:
            self.outcome.succeed(self, self._results)
            return
        error = GatherError(sorted(self._failures, key=lambda failure: failure.index), len(self._inputs))
        set_origins(error, self._origins)
        self.outcome.fail(self, error)
