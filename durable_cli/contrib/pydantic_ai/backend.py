"""pydantic-ai's interface to an engine: it declares each kind of call, and here that becomes a step."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, cast

from pydantic_ai import durable_exec as calls
from pydantic_ai.toolsets import ToolsetTool
from pydantic_ai.usage import RunUsage

from durable_cli.authoring.current import current_step
from durable_cli.authoring.steps import StepOptions
from durable_cli.contrib.pydantic_ai import options
from durable_cli.contrib.pydantic_ai.identity import (
    REFUSED,
    argument_of,
    conversation_of,
    name_of,
    refused_calls,
)
from durable_cli.contrib.pydantic_ai.retries import guarding_step
from durable_cli.contrib.pydantic_ai.steps import Recorded, as_step
from durable_cli.contrib.pydantic_ai.tokens import IN_MODEL_STEP

Operation = calls.DurableOperation[Any, Any, Any]
ToolParams = calls.ToolsetCallToolParams | calls.DynamicToolsetCallToolParams


class _Unchanged:
    def dump(self, params: Any) -> Any:
        return params

    def load(self, payload: Any, *, runtime: object) -> Any:
        return payload


class _Transports(calls.ParameterTransports):
    def dynamic_get_tools(self, toolset: object) -> _Unchanged:
        """With the default, a dynamic toolset would be opened in a step and closed in the body, on another loop."""
        return _Unchanged()


@dataclasses.dataclass(frozen=True)
class StepBackend(calls.DurableOperationBackend[StepOptions]):
    agent: str
    model: StepOptions
    tools: StepOptions
    parameter_transports = _Transports()

    def bind(self, operation: Operation) -> _Call:
        kinds = {calls.ToolsetCallToolId: _ToolCall, calls.ModelRequestId: _ModelCall}
        kind = next((kinds[each] for each in kinds if isinstance(operation.operation_id, each)), _Call)
        return kind(self.agent, operation, self._options_of(operation))

    def config_for_tool(self, operation: Operation, *, tool: object | None, tool_name: str) -> StepOptions:
        if isinstance(operation.operation_id, calls.ToolsetCallToolId) and isinstance(tool, ToolsetTool):
            return self.tools | options.of_tool(tool.tool_def)
        return self._options_of(operation)

    def registrations(self) -> Sequence[Callable[..., object]]:
        return ()

    def execution_attempt(self) -> int:
        return current_step().attempt

    def _options_of(self, operation: Operation) -> StepOptions:
        match operation.operation_id:
            case calls.ToolsetCallToolId():
                return self.tools
            case calls.ToolsetGetToolsId() | calls.ToolsetGetInstructionsId():
                return options.REPEATABLE
        return self.model if operation.config_role == "model" else {}


class _Call:
    def __init__(self, agent: str, operation: Operation, options: StepOptions) -> None:
        self.operation = operation
        self._agent = agent
        self._options = options

    async def __call__(self, params: Any, *, config: object | None = None) -> Any:
        id = self.operation.operation_id
        name = f"{self._agent}.{name_of(id, params)}"
        chosen = self._options if config is None else cast(StepOptions, config)
        with guarding_step(self._agent, id, params):
            recorded = await as_step(name, argument_of(id, params), chosen, self._work_for(params))
        return self._load(params, recorded)

    def _work_for(self, params: Any) -> Callable[[], Awaitable[Any]]:
        return lambda: self._work(params)

    async def _work(self, params: Any) -> Any:
        IN_MODEL_STEP.set(isinstance(self.operation.operation_id, calls.ModelRequestId))
        return self.operation.result_codec.dump(await self.operation.handler(params))

    def _load(self, params: Any, recorded: Recorded) -> Any:
        return self.operation.result_codec.load(recorded.result)


class _ModelCall(_Call):
    """The first response of an agent's run is stored with that run's id, by which the later calls then go.

    Each response is also stored with the calls whose refusal it has heard of, since those have left no step.
    """

    def _work_for(self, params: calls.ModelRequestParams) -> Callable[[], Awaitable[Any]]:
        conversation = conversation_of(params.run_context)
        notes: dict[str, object] = {} if conversation.response else {"durable_run": conversation.id}
        if refused := refused_calls(params.messages):
            notes[REFUSED] = refused

        async def work() -> Any:
            return await self._work(params) | notes

        return work

    def _load(self, params: calls.ModelRequestParams, recorded: Recorded) -> Any:
        conversation = conversation_of(params.run_context)
        conversation.id = recorded.result.pop("durable_run", conversation.id)
        conversation.response = recorded.number
        recorded.result.pop(REFUSED, None)
        return super()._load(params, recorded)


class _ToolCall(_Call):
    """A tool works on copies, since a replay would not see its changes. What its own agents use is stored."""

    async def _work(self, params: ToolParams) -> Any:
        ctx, before = copy.copy(params.ctx), copy.copy(params.ctx.usage)
        ctx.usage = copy.copy(before)
        own = dataclasses.replace(params, ctx=ctx, tool_args=copy.deepcopy(params.tool_args))
        stored = await super()._work(own)
        if ctx.usage != before:
            stored["durable_usage"] = calls.JSON_CODEC.dump(RunUsage, ctx.usage - before)
        return stored

    def _load(self, params: ToolParams, recorded: Recorded) -> Any:
        if used := recorded.result.pop("durable_usage", None):
            params.ctx.usage.incr(calls.JSON_CODEC.load(RunUsage, used))
        return super()._load(params, recorded)
