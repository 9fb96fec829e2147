"""Names an agent's run whose `message_history` ends in tool calls, which it makes before it asks its model anything.

Other runs keep their id through an edit because their first response is stored with it. This one has no response yet.
"""

from __future__ import annotations

import weakref
from collections import Counter
from collections.abc import Sequence

from pydantic_ai.messages import ModelMessage, ModelResponse, ToolCallPart

from durable_cli.contrib.pydantic_ai.identity import digest
from durable_cli.contrib.pydantic_ai.spares import running_core
from durable_cli.replay.core import RunCore

_resumptions: weakref.WeakKeyDictionary[RunCore, Counter[str]] = weakref.WeakKeyDictionary()


def resumption_id(history: Sequence[ModelMessage]) -> str | None:
    """None if no call is open. Each resumption of the same calls has an id of its own, and so its own approvals."""
    if not (calls := _open_calls(history)):
        return None
    core = running_core()
    resumed = digest([(call.tool_call_id, call.tool_name) for call in calls])
    counts = _resumptions.setdefault(core, Counter())
    counts[resumed] += 1
    return digest(core.run.seed, resumed, counts[resumed])


def _open_calls(history: Sequence[ModelMessage]) -> list[ToolCallPart]:
    answered: set[object] = set()
    for message in reversed(history):
        if isinstance(message, ModelResponse):
            return [call for call in message.tool_calls if call.tool_call_id not in answered]
        answered.update(getattr(part, "tool_call_id", None) for part in message.parts)
    return []
