"""What tells one of an agent's calls from every other: its step's name and argument.

A call's real parameters are never stored. They hold the whole conversation, the times at which its messages were made,
and `deps` and settings that may be secret. The argument is what a replay compares, so it has only what the body makes
alike each time.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai import durable_exec as calls
from pydantic_ai.messages import ModelMessage, ModelRequest, RetryPromptPart, ToolCallPart, ToolReturnPart
from pydantic_core import to_json

from durable_cli.model.records.failures import as_plain_data

_NAMES = {
    calls.ModelRequestId: "model",
    calls.ModelCountTokensId: "count_tokens",
    calls.ModelCompactMessagesId: "compact",
    calls.ModelCancelSuspendedResponseId: "cancel_response",
    calls.EventStreamHandlerId: "event",
}
_SAID = ("part_kind", "tool_name", "content", "args")
_REFUSALS = ("denied", "retried", "skipped")
APPROVAL_PREFIX = "approve-"
# In the result of a model's step, the `refused_calls` that it was told of.
REFUSED = "durable_refused"


class Conversation:
    """Digests what one run of an agent sends its model. Each part is read once, however many turns send it."""

    def __init__(self, run_id: str | None, id: str | None = None) -> None:
        self.latest = digest(id or run_id)
        self.run_id = run_id
        # The id that the run had when its first response was recorded. An edit of the body can give it another, and
        # the calls that stem from a response that is kept have to stay the same calls.
        self.id = id or run_id
        # The number of the step that gave the latest response, or 0.
        self.response = 0
        # By address, and with the part, so that the address stays its own.
        self._parts: dict[int, tuple[object, str]] = {}

    def digest(self, messages: Sequence[ModelMessage]) -> str:
        known = self._parts
        parts = [part for message in messages for part in message.parts]
        read = [known.get(id(part)) or (part, _digest_part(part)) for part in parts]
        self._parts = dict(zip(map(id, parts), read, strict=True))
        request = next((each for each in reversed(messages) if isinstance(each, ModelRequest)), None)
        self.latest = digest(self.id, request and request.instructions, "".join([d for _, d in read]))
        return self.latest


CONVERSATION: ContextVar[Conversation] = ContextVar("durable_conversation")
# The call that is being executed, as the model sent it, and its validated arguments.
TOOL_CALL: ContextVar[tuple[ToolCallPart, dict[str, Any]]] = ContextVar("durable_tool_call")


def digest(*values: object) -> str:
    text = to_json(values, bytes_mode="base64", inf_nan_mode="strings", fallback=_class_name)
    return hashlib.blake2b(text, digest_size=12).hexdigest()


def name_of(operation: calls.DurableOperationId, params: Any) -> str:
    match operation:
        case calls.ToolsetCallToolId():
            return f"tool.{params.name}"
        case calls.ToolsetValidateToolArgumentsId():
            return f"validate.{params.name}"
        case calls.ToolsetGetToolsId():
            return f"list_tools.{operation.toolset_id}"
        case calls.ToolsetGetInstructionsId():
            return f"instructions.{operation.toolset_id}"
        case calls.CapabilityOperationId():
            return f"{operation.capability_id}.{operation.operation}"
    return _NAMES.get(type(operation), type(operation).__name__)


def argument_of(operation: calls.DurableOperationId, params: Any) -> dict[str, Any]:
    ctx: RunContext[Any] = getattr(params, "ctx", None) or params.run_context
    call: dict[str, Any] = {"agent_run": conversation_of(ctx).id, "turn": ctx.run_step}
    if ctx.tool_call_id:
        call["id"] = ctx.tool_call_id
    match params:
        case calls.ModelRequestParams():
            call["prompt"] = conversation_of(ctx).digest(params.messages)
            if params.attempt > 1:
                call["fallback"] = params.attempt - 1
        case calls.ModelCompactMessagesParams():
            call["prompt"] = conversation_of(ctx).digest(params.request_context.messages)
        case calls.CapabilityOperationParams():
            # Only plain data counts: an object may be a message, with its time.
            call["arguments"] = digest(json.dumps(params.arguments, default=_class_name, skipkeys=True))
        case calls.WorkspaceCallParams():
            call["arguments"] = digest(params.call)
        case calls.EventStreamHandlerParams():
            call["event"] = params.event.event_kind
        case _ if isinstance(operation, calls.ToolsetCallToolId):
            call["arguments"] = _tool_arguments(params.tool_args)
    return call


def conversation_of(ctx: RunContext[Any]) -> Conversation:
    current = CONVERSATION.get(None)
    return current if current and current.run_id == ctx.run_id else Conversation(ctx.run_id)


def approval_name(agent_run: str | None, turn: int, call: ToolCallPart) -> str:
    """After all that is approved, so that no retry can apply the decision to another call."""
    return (
        APPROVAL_PREFIX + digest(agent_run, turn, call.tool_call_id, call.tool_name, arguments_of(call))[:12]
    )


def arguments_of(call: ToolCallPart) -> Any:
    return as_plain_data(call.args_as_dict())


def refused_calls(messages: Sequence[ModelMessage]) -> list[str]:
    """The ids of those that the last message tells the model were not carried out."""
    return [
        part.tool_call_id
        for part in (messages[-1].parts if messages else ())
        if isinstance(part, RetryPromptPart)
        or (isinstance(part, ToolReturnPart) and part.outcome in _REFUSALS)
    ]


def _tool_arguments(given: dict[str, Any]) -> Any:
    """As they were sent, since validation may fill in defaults that differ each time."""
    sent, validated = TOOL_CALL.get((None, {}))
    if sent and given.keys() == validated.keys() and all(given[name] is validated[name] for name in given):
        return arguments_of(sent)
    return digest(given)  # a wrapper has made this call, perhaps one of several, and perhaps with a secret


def _digest_part(part: object) -> str:
    return digest(*[getattr(part, field, None) for field in _SAID])


def _class_name(value: object) -> str:
    return type(value).__name__
