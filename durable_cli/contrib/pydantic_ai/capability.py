"""`Durability`: joins an agent to the workflow in whose body it is run."""

from __future__ import annotations

from collections.abc import AsyncIterable, Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from typing import Any

from pydantic_ai import Agent, AgentRunResult, RunContext
from pydantic_ai.agent import EventStreamHandler
from pydantic_ai.capabilities import ValidatedToolArgs, WrapRunHandler, WrapToolExecuteHandler
from pydantic_ai.durable_exec import (
    JSON_CODEC,
    BaseDurabilityCapability,
    DurabilityEngineSpec,
    conversation_id_from_run_id,
    replay_scope,
)
from pydantic_ai.messages import AgentStreamEvent, ToolCallPart
from pydantic_ai.models import Model
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.toolsets import AbstractToolset

from durable_cli.authoring.current import CURRENT_STEP
from durable_cli.authoring.steps import StepOptions, current_context
from durable_cli.contrib.pydantic_ai import options
from durable_cli.contrib.pydantic_ai.backend import StepBackend
from durable_cli.contrib.pydantic_ai.identity import CONVERSATION, TOOL_CALL, Conversation
from durable_cli.contrib.pydantic_ai.nesting import Nesting
from durable_cli.contrib.pydantic_ai.resuming import resumption_id
from durable_cli.contrib.pydantic_ai.retries import guarding_call
from durable_cli.contrib.pydantic_ai.steps import in_body
from durable_cli.contrib.pydantic_ai.timestamps import body_clock, restamp
from durable_cli.contrib.pydantic_ai.tokens import IN_MODEL_STEP, EmittingModel, emitting_handler
from durable_cli.contrib.pydantic_ai.waits import SignalWaiter
from durable_cli.model.problems import DefinitionError, InvalidValue
from durable_cli.replay.loop import IN_LINE


def _unstorable(error: Exception) -> InvalidValue:
    return InvalidValue(f"the result cannot be stored: {error}", "return plain data, a dataclass or a model")


class Durability(BaseDurabilityCapability[Any]):
    """In a workflow's body, makes a step of each of the agent's model calls and tool calls. Elsewhere it makes none.

    `model` and `tools` are step options. A tool's own go in its metadata, under "durable". With `stream`, the model's
    text goes to the run's stream. `models` names the other model objects that a run may choose. `repeatable` says
    that the agent's calls change nothing, so that it may also run inside a step, without its step options.
    """

    engine_spec = DurabilityEngineSpec(
        engine_name="durable",
        durable_unit_noun="step",
        durable_container_noun="workflow",
        codec=JSON_CODEC,
        serialization_failure=_unstorable,
        # A body can hold no connection, so each step opens the toolset that it needs.
        toolset_lifecycles={
            "function": "enter-outside-durable",
            "mcp": "enter-outside-durable",
            "dynamic": "enter-never",
        },
        unsupported_runtime_toolset_kinds=frozenset({"function", "mcp", "dynamic"}),
        thread_wakeable_loop=False,
    )
    # Or the tools that another capability's wrapper adds would run in the body. There is no public switch for this.
    _records_wrapper_toolset_leaves = True

    def __init__(
        self,
        *,
        model: StepOptions | None = None,
        tools: StepOptions | None = None,
        stream: bool = True,
        name: str | None = None,
        models: Mapping[str, Model] | None = None,
        event_stream_handler: EventStreamHandler[Any] | None = None,
        repeatable: bool = False,
    ) -> None:
        handler = emitting_handler(event_stream_handler) if stream else event_stream_handler
        super().__init__(models=models, event_stream_handler=handler, name=name)
        self._model_options = options.checked({} if model is None else model, "the model")
        self._tool_options = options.checked({} if tools is None else tools, "the tools")
        self._streams = stream
        self._is_repeatable = repeatable
        self._has_users_handler = event_stream_handler is not None

    @property
    def in_durable_context(self) -> bool:
        return in_body()

    def get_durable_operation_backend(self) -> StepBackend:
        return StepBackend(self.name, options.REPEATABLE | self._model_options, self._tool_options)

    def external_event_waiter(self) -> SignalWaiter:
        return SignalWaiter(self.name)

    # What the library would take from the clock or from chance.

    def get_default_run_id(self) -> str | None:
        return str(current_context().uuid()) if in_body() else None

    def get_default_conversation_id(self, run_id: str) -> str | None:
        return conversation_id_from_run_id(run_id) if in_body() else None

    def get_run_clock(self) -> Callable[[], datetime] | None:
        return current_context().now if in_body() else None

    # Around the run and its tools.

    async def wrap_run(self, ctx: RunContext[Any], *, handler: WrapRunHandler) -> AgentRunResult[Any]:
        if not in_body():
            if nesting := self._nesting():
                nesting.check_model(self._model_options)
            return await handler()
        CONVERSATION.set(Conversation(ctx.run_id, resumption_id(ctx.messages)))
        # The agent's own `def` callbacks, such as instructions and validators, are part of the body.
        with Agent.using_thread_executor(IN_LINE), replay_scope(), body_clock():
            result = await super().wrap_run(ctx, handler=handler)
        restamp(result.new_messages(), current_context().now())
        return result

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any] | None:
        wrapped = super().get_wrapper_toolset(toolset)
        if in_body():
            (wrapped or toolset).visit_and_replace(_refuse_if_unrecorded)
        return wrapped

    async def prepare_tools(
        self, ctx: RunContext[Any], tool_defs: list[ToolDefinition]
    ) -> list[ToolDefinition]:
        if (
            ctx.run_step <= 1 and in_body()
        ):  # so that a mistake does not wait for the model to choose that tool
            for tool in tool_defs:
                options.of_tool(tool)
        return await super().prepare_tools(ctx, tool_defs)

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: ValidatedToolArgs,
        handler: WrapToolExecuteHandler,
    ) -> Any:
        TOOL_CALL.set((call, args))
        with self._guard_for(ctx, call, tool_def):
            return await super().wrap_tool_execute(
                ctx, call=call, tool_def=tool_def, args=args, handler=handler
            )

    def _guard_for(
        self, ctx: RunContext[Any], call: ToolCallPart, tool: ToolDefinition
    ) -> AbstractContextManager[None]:
        if in_body():
            return guarding_call(self.name, ctx, call, tool)
        nesting = self._nesting()
        return nesting.calling(tool, self._tool_options) if nesting else nullcontext()

    def _nesting(self) -> Nesting | None:
        step = CURRENT_STEP.get()
        return Nesting(self.name, step, self.in_durable_unit, self._is_repeatable) if step else None

    # Tokens. Unless the user has a handler, the body's own events are not worth a step each.

    def get_wrapper_model(self, model: Model) -> Model | None:
        return EmittingModel(model) if self._streams and IN_MODEL_STEP.get() else None

    @property
    def has_wrap_run_event_stream(self) -> bool:
        return self._has_users_handler

    def wrap_run_event_stream(
        self, ctx: RunContext[Any], *, stream: AsyncIterable[AgentStreamEvent]
    ) -> AsyncIterable[AgentStreamEvent]:
        return super().wrap_run_event_stream(ctx, stream=stream) if self._has_users_handler else stream


def _refuse_if_unrecorded(toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
    """The library makes no steps for a toolset of the user's own kind, so each replay would call its tools again."""
    if not type(toolset).call_tool.__module__.startswith("pydantic_ai."):
        raise DefinitionError(
            f"the tools of {type(toolset).__name__} would run in the workflow's body, and not as steps",
            'give it to the agent as DynamicToolset(lambda ctx: toolset, id="...")',
        )
    return toolset
