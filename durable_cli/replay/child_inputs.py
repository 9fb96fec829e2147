"""Checks a child's input as that of any other start."""

from __future__ import annotations

from typing import Any

from durable_cli.authoring.workflows import Workflow
from durable_cli.model.inputs import NearMiss, accept
from durable_cli.model.operations import Kind
from durable_cli.replay.core import RunCore
from durable_cli.replay.requests import SpawnRequest


def spawn_request(
    core: RunCore,
    workflow: Workflow[Any, Any],
    input: Any,
    id: str | None = None,
    detach: bool = False,
) -> SpawnRequest:
    codec, limit, source = workflow.input_codec, core.config.max_value_size, "the child's input"
    try:
        return SpawnRequest(workflow, accept(codec, input, limit, source), id, detach)
    except NearMiss:
        # A child that was started stays started, although its type has since gained a field like one of the keys.
        if core.repeating:
            journal = core.journal
            recorded = [
                *journal.turns.get(core.turn, ()),
                *(journal.spare.left if journal.spare else ()),
            ]
            if spawns := [op for op in recorded if op.kind == Kind.SPAWN and op.name == workflow.name]:
                request = SpawnRequest(workflow, codec.accept(input, limit, source), id, detach)
                if any(request.fits(op.input) for op in spawns):
                    return request
        raise
