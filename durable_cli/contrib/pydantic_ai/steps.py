"""Runs one call of an agent as a step."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from pydantic_ai import Agent
from pydantic_ai.durable_exec import durable_unit_scope, record_durable_unit

from durable_cli.authoring.current import current_step
from durable_cli.authoring.steps import BodyLoop, Step, StepOptions, current_context
from durable_cli.contrib.pydantic_ai.errors import restoring_errors, storing_errors

if TYPE_CHECKING:
    from durable_cli.engine.attempts import RunningAttempt
    from durable_cli.replay.requests import Request
    from durable_cli.replay.tasks import Pending


class Recorded(NamedTuple):
    # The step's, in the journal.
    number: int
    result: Any


async def _any_call(call: Any) -> Any:
    """Lends its signature to all the steps, since to build one costs more than to run a step."""


_BASE = Step(_any_call, {})


def in_body() -> bool:
    return isinstance(asyncio._get_running_loop(), BodyLoop)


async def as_step(name: str, call: Any, options: StepOptions, work: Callable[[], Awaitable[Any]]) -> Recorded:
    """Only `call` and the result are stored. A replay builds `work` again, with all that it refers to."""
    has_run = False

    async def run(call: Any) -> Any:
        nonlocal has_run
        has_run = True
        # `def` tools get the engine's threads, so that it knows of one that outlasts its attempt.
        threads = cast("RunningAttempt", current_step()).offshoots
        with storing_errors(options.get("retry")), durable_unit_scope(), Agent.using_thread_executor(threads):
            return await work()

    try:
        with restoring_errors():
            outcome = current_context().step(Step(run, {**options, "name": name}, _BASE), call)
            request = cast("Request", cast("Pending", outcome).work)
            result = await outcome
            return Recorded(request.op.number, result)
    finally:
        record_durable_unit(executed=has_run)
