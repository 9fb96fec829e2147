"""Makes the request for a step or a child, and checks its values on the way.

A call that the journal holds was valid when it was first made, and stays so: a validator may look at the clock, and a
type may have gained a field that is spelt like one of the keys.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable
from typing import Any

from durable_cli.authoring.steps import Step
from durable_cli.authoring.workflows import Workflow
from durable_cli.model.formats.envelopes import members
from durable_cli.model.inputs import accept
from durable_cli.model.problems import InvalidValue
from durable_cli.model.records.operations import Kind, Operation
from durable_cli.model.values.schemas import Skip
from durable_cli.replay.core import RunCore
from durable_cli.replay.requests import SpawnRequest, StepRequest

# Gives the operations of which a refused call may be one.
Recorded = Callable[[], Iterable[Operation]]


def step_request(
    core: RunCore,
    step: Step[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    recorded: Recorded | None = None,
) -> StepRequest:
    limit = core.config.max_value_size
    try:
        # A copy is quicker than a load, but a replay needs neither, and a fan's items wait more cheaply as text.
        return StepRequest(step, args, kwargs, limit, None, not (core.repeating or recorded))
    except InvalidValue:
        if ops := _namesakes(core, recorded, Kind.STEP, step.name):
            with contextlib.suppress(InvalidValue):
                request = StepRequest(step, args, kwargs, limit, Skip.ALL)
                if any(request.fits(core.journal.input_of(op)) for op in ops):
                    return request
        raise


def spawn_request(
    core: RunCore,
    workflow: Workflow[Any, Any],
    input: Any,
    id: str | None = None,
    detach: bool = False,
    recorded: Recorded | None = None,
) -> SpawnRequest:
    codec, limit = workflow.input_codec, core.config.max_value_size
    try:
        text = accept(codec, input, limit, "the child's input")
    except InvalidValue:
        inputs = (members(op.input)["input"] for op in _namesakes(core, recorded, Kind.SPAWN, workflow.name))
        if not (text := next((each for each in inputs if codec.was_accepted_as(input, each, limit)), "")):
            raise
    return SpawnRequest(workflow, text, id, detach, given=input)


def _namesakes(core: RunCore, recorded: Recorded | None, kind: str, name: str) -> list[Operation]:
    """Unless told otherwise, among the calls that the code may be asking for again, in a replay or after a retry."""
    journal = core.journal
    spare = journal.spare.left if journal.spare else ()
    ops = recorded() if recorded else [*journal.turns.get(core.turn, ()), *spare]
    return [op for op in ops if (op.kind, op.name) == (kind, name)]
