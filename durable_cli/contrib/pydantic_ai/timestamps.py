"""Makes a run's messages the same on every replay, so that the body can hand them to a step."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime

from pydantic_ai._utils import override_now_utc
from pydantic_ai.messages import ModelMessage, ModelResponse

from durable_cli.authoring.steps import current_context
from durable_cli.contrib.pydantic_ai.steps import in_body


def body_clock() -> AbstractContextManager[None]:
    """What the library makes in the body gets the run's time. It has this for engines, but under no public name."""
    return override_now_utc(lambda: current_context().now() if in_body() else datetime.now(UTC))


def restamp(messages: Sequence[ModelMessage], now: datetime) -> None:
    """Each request gets the stored time at which it was sent. Unlike the run's time, no retry moves that."""
    sent = now
    for message in reversed(messages):
        if isinstance(message, ModelResponse):
            sent = message.request_timestamp or message.timestamp
            continue
        for each in (message, *message.parts):
            if hasattr(each, "timestamp"):
                each.timestamp = sent
