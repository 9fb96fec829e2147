"""Child runs: a spawn, then a join."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from durable_cli.authoring.workflows import Workflow
from durable_cli.replay.core import RunCore
from durable_cli.replay.requests import JoinRequest, Request, SpawnRequest, Waiter


class ChildCall:
    """Starts a child and passes its outcome to `waiter`. Abandoning the call cancels the child."""

    def __init__(
        self,
        core: RunCore,
        spawn: SpawnRequest,
        waiter: Waiter,
        handling: BaseException | None = None,
        on_spawned: Callable[[SpawnRequest], None] | None = None,
    ) -> None:
        self._core = core
        # The spawn, and then the join: the spawn holds the child's input, which may be large.
        self.request: Request = spawn
        self._waiter = waiter
        self._on_spawned = on_spawned
        spawn.waiter = self
        core.ask(spawn, handling)

    @staticmethod
    def cancel_existing(core: RunCore, workflow: Workflow[Any, Any], child_id: str) -> None:
        join = JoinRequest(workflow, child_id, cancels_child=True)
        join.waiter = core.loop.create_pending()
        core.ask(join)
        join.abandon()

    def abandon(self) -> None:
        self.request.abandon()

    def succeed(self, spawn: SpawnRequest, child_id: str) -> None:
        self.request = join = JoinRequest(spawn.workflow, child_id, cancels_child=True)
        join.waiter, join.role, join.parent, join.item = self._waiter, spawn.role, spawn.parent, spawn.item
        join.branch = spawn.branch
        self._core.ask(join)
        if spawn.abandoned_in is not None:
            join.abandon()
        elif self._on_spawned:
            self._on_spawned(spawn)

    def fail(self, source: Request, error: BaseException) -> None:
        self._waiter.fail(source, error)


class StartedChild:
    """Starts a child and passes itself to `waiter`, as the child's handle."""

    run_id: str

    def __init__(
        self, core: RunCore, spawn: SpawnRequest, waiter: Waiter, attached: dict[str, Workflow[Any, Any]]
    ) -> None:
        """Unless it is detached, the child is entered in `attached` once it has started."""
        self._attached = attached
        self._core = core
        self._spawn = spawn
        self._waiter = waiter
        spawn.waiter = self
        core.ask(spawn, core.loop.handled_exception())

    def __repr__(self) -> str:
        return f"<child {self.run_id}>"

    def result(self) -> Any:
        join = JoinRequest(self._spawn.workflow, self.run_id, cancels_child=False)
        return self._core.pending_for(join)

    def succeed(self, source: Request, child_id: str) -> None:
        self.run_id = child_id
        if not self._spawn.detach:
            self._attached[child_id] = self._spawn.workflow
        self._waiter.succeed(source, self)

    def fail(self, source: Request, error: BaseException) -> None:
        self._waiter.fail(source, error)
