"""Which of a run's children its retry keeps, takes back to their start, or replaces."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from durable_cli.actions.retrying.plans import Plan, RetryOptions
from durable_cli.actions.retrying.standing_work import (
    NotRetried,
    child_of,
    has_chosen_id,
    has_first_input,
    has_unknown_outcome,
)
from durable_cli.model.records.operations import PLACEHOLDER, Kind, Operation
from durable_cli.model.records.runs import (
    AT_REST,
    UNSUCCESSFUL,
    Status,
)
from durable_cli.store import runs
from durable_cli.store.database import Transaction


def restart_children(
    tx: Transaction, plan: Plan, gone_back_over: Sequence[Operation], options: RetryOptions
) -> list[Operation]:
    """Note the children that no new run can replace. Returns the spawns of those that hold a key to keep."""
    in_place = []
    for op in gone_back_over:
        child = runs.head(tx, child_of(op)) if op.kind == Kind.SPAWN and op.output and not op.role else None
        if child is None or child.parent != plan.run.seq:
            continue
        holds_key = has_unknown_outcome(tx, child)
        if not (holds_key or has_chosen_id(op)):
            continue
        if child.status in AT_REST and has_first_input(tx, op):
            plan.cut.restarts.append(op.number)
            in_place += [op] if holds_key else []
        elif not options.force:
            raise _cannot_restart(child, holds_key, options.ancestor or plan.run.id)
    plan.redone = list(dict.fromkeys([*plan.redone, *joins_of(in_place, gone_back_over)]))
    return in_place


def _cannot_restart(child: runs.Head, holds_key: bool, retried_id: str) -> NotRetried:
    risk = (
        "a new child would give a new key to a step that may have had an effect"
        if holds_key
        else "its id cannot be given another input"
    )
    if child.status in AT_REST:
        state, way = "has continued as new", "go back to a step after it"
    else:
        state, way = (
            "has not ended",
            f"wait for it, or end it with: durable runs cancel {shlex.quote(child.id)}",
        )
    return NotRetried(
        f"run {retried_id} cannot go back over child {child.id}: it {state}, and {risk}",
        f"{way}\nor, to go back all the same, add --force",
    )


def joins_of(spawns: Sequence[Operation], among: Sequence[Operation]) -> list[Operation]:
    children = {op.output for op in spawns}
    return [op for op in among if op.kind == Kind.JOIN and op.input in children]


def hold_places_of_named_children(tx: Transaction, plan: Plan) -> list[Operation]:
    """The dropped spawns whose child is to be retried in place if the body asks for its id again."""
    dropped, restarts = set(plan.dropped), set(plan.cut.restarts)
    spawns = [
        op
        for op in plan.journal
        if op.kind == Kind.SPAWN and op.output and not op.role and has_chosen_id(op)
        if op in dropped or op.superseded == PLACEHOLDER
        if (child := runs.head(tx, child_of(op))) and child.parent == plan.run.seq
        if (child.status in UNSUCCESSFUL or op.number in restarts) and has_first_input(tx, op)
    ]
    for op in spawns:
        op.superseded = PLACEHOLDER
    plan.cut.carried = list(dict.fromkeys([*plan.cut.carried, *(op.number for op in spawns)]))
    return spawns


def cancelled_unjoined(tx: Transaction, kept: Sequence[Operation]) -> list[str]:
    """A cancel by force ends attached children that the body had not come to wait for."""
    joined = {op.input for op in kept if op.kind == Kind.JOIN}
    ids = [child_of(op) for op in kept if op.kind == Kind.SPAWN and op.output and op.output not in joined]
    return [
        id
        for id, child in runs.taken(tx, ids).items()
        if child.status == Status.CANCELLED and not child.detached
    ]
