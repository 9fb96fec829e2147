"""pydantic-ai's waits for an answer from outside. The resume token is the name of a signal to the run."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import Any, cast

from pydantic import JsonValue
from pydantic_ai.durable_exec import ExternalEventError, ExternalEventWaiter

from durable_cli.authoring.current import current_step
from durable_cli.authoring.steps import current_context
from durable_cli.contrib.pydantic_ai.identity import CONVERSATION, digest
from durable_cli.contrib.pydantic_ai.steps import as_step


class SignalWaiter(ExternalEventWaiter):
    def __init__(self, agent: str) -> None:
        self._agent = agent

    async def wait(
        self, name: str, *, ask: Callable[[str], Awaitable[JsonValue]], timeout: timedelta | None
    ) -> JsonValue:
        async def hand_out_token() -> Any:
            token = f"{name}-{digest(current_step().key)}"
            return {"token": token, "answer": await ask(token)}

        call = {"prompt": CONVERSATION.get().latest}
        _, asked = await as_step(f"{self._agent}.ask.{name}", call, {}, hand_out_token)
        if asked["answer"] is not None:
            return cast(JsonValue, asked["answer"])
        try:
            return cast(JsonValue, await current_context().wait_for_signal(asked["token"], timeout=timeout))
        except TimeoutError as error:
            raise ExternalEventError(f"nobody answered within {timeout}") from error
