"""`Approvals`: a tool that requires approval waits for a request to its run."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from pydantic_ai import DeferredToolRequests, DeferredToolResults, RunContext, ToolDenied
from pydantic_ai.capabilities import AbstractCapability

from durable_cli.authoring.context import Context
from durable_cli.authoring.steps import Step, current_context
from durable_cli.contrib.pydantic_ai.capability import Durability
from durable_cli.contrib.pydantic_ai.identity import approval_name, arguments_of, conversation_of
from durable_cli.contrib.pydantic_ai.steps import in_body
from durable_cli.model.problems import DefinitionError
from durable_cli.model.times import Duration, positive_millis

# Of all the agents in a body, which share the run's state.
_waiting: weakref.WeakKeyDictionary[Context, list[PendingCall]] = weakref.WeakKeyDictionary()


@dataclasses.dataclass(frozen=True)
class PendingCall:
    """A tool call that waits. Decide it with `client.request(run_id, request, Decision(...))`."""

    run_id: str
    request: str
    tool: str
    arguments: dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Decision:
    """If the call is not approved, the model is told the `reason`."""

    approved: bool
    reason: str = ""


@dataclasses.dataclass
class Approvals(AbstractCapability[Any]):
    """Has each call that requires approval wait for a `Decision`, and denies it after `timeout`.

    `notify` is a step that is given each `PendingCall`. Outside a workflow this capability does nothing.
    """

    notify: Callable[[PendingCall], Any] | None = None
    timeout: Duration | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.notify, Step | None):
            raise DefinitionError(f"notify needs a step, and got {self.notify!r:.80}", "mark it with @step")
        if self.timeout is not None:
            positive_millis(self.timeout, "timeout of approvals")

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    async def before_run(self, ctx: RunContext[Any]) -> None:
        if in_body() and Durability.from_run_context(ctx) is None:
            raise DefinitionError("this agent has Approvals, but no Durability", "add it to the capabilities")

    async def handle_deferred_tool_calls(
        self, ctx: RunContext[Any], *, requests: DeferredToolRequests
    ) -> DeferredToolResults | None:
        if not (in_body() and requests.approvals):
            return None
        context, calls = current_context(), {}
        for call in requests.approvals:
            name = approval_name(conversation_of(ctx).id, ctx.run_step, call)
            calls[call.tool_call_id] = PendingCall(context.run_id, name, call.tool_name, arguments_of(call))
        tasks = [asyncio.create_task(self._decide(context, call)) for call in calls.values()]
        try:
            decisions = await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
        return requests.build_results(approvals=dict(zip(calls, decisions, strict=True)))

    async def _decide(self, context: Context, call: PendingCall) -> bool | ToolDenied:
        with _shown(context, call):
            if isinstance(self.notify, Step):
                await context.step(self.notify, call)
            try:
                request = await context.wait_for_request(call.request, Decision, timeout=self.timeout)
            except TimeoutError:
                return ToolDenied("Nobody approved this call in time.")
        decision = request.data
        request.reply("approved" if decision.approved else "denied")
        return decision.approved or (ToolDenied(decision.reason) if decision.reason else False)


@contextlib.contextmanager
def _shown(context: Context, call: PendingCall) -> Iterator[None]:
    """Announce the call on the stream, and list it in the state for as long as it waits."""
    waiting = _waiting.setdefault(context, [])
    waiting.append(call)
    context.emit({"approval": call})
    context.set_state("approvals", waiting)
    try:
        yield
    finally:
        waiting.remove(call)
        context.set_state("approvals", waiting)
