"""Child runs: a spawn, then a join."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from durable_cli.replay.requests import JoinRequest, Request, SpawnRequest, Waiter

if TYPE_CHECKING:
    from durable_cli.authoring.workflows import Workflow
    from durable_cli.replay.execution import Execution


class ChildCall:
    """Starts a child and passes its outcome to `waiter`. Abandoning the call cancels the child."""

    def __init__(
        self,
        execution: Execution,
        spawn: SpawnRequest,
        waiter: Waiter,
        handling: BaseException | None = None,
        on_spawned: Callable[[SpawnRequest], None] | None = None,
    ) -> None:
        self._execution = execution
        # The spawn, and then the join: the spawn holds the child's input, which may be large.
        self.request: Request = spawn
        self._waiter = waiter
        self._on_spawned = on_spawned
        spawn.waiter = self
        execution.ask(spawn, handling)

    @staticmethod
    def cancel_existing(execution: Execution, workflow: Workflow[Any, Any], child_id: str) -> None:
        join = JoinRequest(workflow, child_id, cancels_child=True)
        join.waiter = execution.loop.create_pending()
        execution.ask(join)
        join.abandon()

    def abandon(self) -> None:
        self.request.abandon()

    def succeed(self, spawn: SpawnRequest, child_id: str) -> None:
        self.request = join = JoinRequest(spawn.workflow, child_id, cancels_child=True)
        join.waiter, join.role, join.parent, join.item = self._waiter, spawn.role, spawn.parent, spawn.item
        self._execution.ask(join)
        if spawn.abandoned_in is not None:
            join.abandon()
        elif self._on_spawned:
            self._on_spawned(spawn)

    def fail(self, source: Request, error: BaseException) -> None:
        self._waiter.fail(source, error)


class StartedChild:
    """Starts a child and passes itself to `waiter`, as the child's handle."""

    run_id: str

    def __init__(self, execution: Execution, spawn: SpawnRequest, waiter: Waiter) -> None:
        self._execution = execution
        self._spawn = spawn
        self._waiter = waiter
        spawn.waiter = self
        execution.ask(spawn, execution.loop.handled_exception())

    def __repr__(self) -> str:
        return f"<child {self.run_id}>"

    def result(self) -> Any:
        join = JoinRequest(self._spawn.workflow, self.run_id, cancels_child=False)
        return self._execution.context.pending_for(join)

    def succeed(self, source: Request, child_id: str) -> None:
        self.run_id = child_id
        if not self._spawn.detach:
            self._execution.conclusion.children[child_id] = self._spawn.workflow
        self._waiter.succeed(source, self)

    def fail(self, source: Request, error: BaseException) -> None:
        self._waiter.fail(source, error)
