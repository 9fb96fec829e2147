"""Finds the work that is done and has not been undone, and asks a person about it where a retry cannot know."""

from __future__ import annotations

import json
import shlex
from collections.abc import Sequence, Set
from typing import NamedTuple

from durable_cli.model.problems import DurableError
from durable_cli.model.records.operations import Kind, Operation, Role, State
from durable_cli.model.records.runs import UNSUCCESSFUL
from durable_cli.model.records.undos import undone_steps
from durable_cli.model.records.webhooks import STEP_NAME
from durable_cli.store import operations, runs
from durable_cli.store.database import Transaction

_MOST_LISTED = 20


class NotRetried(DurableError):
    """The run cannot be retried as asked. Nothing was changed."""


def stands(tx: Transaction, op: Operation, undone: Set[int | None], *, or_may: bool = False) -> bool:
    """Whether this is a completed step that was not undone, or a child with one, or a child that goes on.

    With `or_may`, a step whose outcome is unknown counts too.
    """
    has_acted = op.may_have_acted if or_may else op.status == State.COMPLETED
    if not has_acted or op.role == Role.UNDO or op.number in undone:
        return False
    if op.kind != Kind.SPAWN:
        return op.kind == Kind.STEP and op.name != STEP_NAME
    child = runs.head(tx, child_of(op))
    if child is None or child.status not in UNSUCCESSFUL or not has_first_input(tx, op):
        return True
    journal = operations.journal(tx, child.covered_by or child.seq)
    its_undone = undone_steps(journal)
    return any(stands(tx, each, its_undone, or_may=or_may) for each in journal if not each.superseded)


def has_unknown_outcome(tx: Transaction, run: runs.Head) -> bool:
    """Whether a step of this run or of one below it may have acted, and has neither completed nor been undone."""
    journal = operations.journal(tx, run.covered_by or run.seq)
    undone = undone_steps(journal)
    work = [op for op in journal if not (op.superseded or op.role or op.number in undone)]
    if any(op.kind == Kind.STEP and op.status != State.COMPLETED and op.may_have_acted for op in work):
        return True
    children = runs.taken(tx, [child_of(op) for op in work if op.kind == Kind.SPAWN and op.output])
    return any(child.parent == run.seq and has_unknown_outcome(tx, child) for child in children.values())


def child_of(spawn: Operation) -> str:
    return str(json.loads(spawn.output or ""))


def has_chosen_id(spawn: Operation) -> bool:
    return not spawn.input.startswith('{"id":null,')


def has_first_input(tx: Transaction, spawn: Operation) -> bool:
    """False if the child has continued as new, and so has done work that is in no journal."""
    child = runs.head(tx, child_of(spawn))
    return child is not None and spawn.input.endswith(f',"input":{runs.input_of(tx, child.seq)}}}')


class Doubts(NamedTuple):
    """The work about which a retry could go wrong either way."""

    failed_undos: Sequence[Operation]
    # It ran on the way out, and may have reversed earlier work.
    clean_up: Sequence[Operation]
    # It may depend on a step that has been undone since.
    after_undone: Sequence[Operation]

    def refuse_if_any(self, run_id: str, retried_id: str) -> None:
        """`retried_id` is the run that the person named, which may be an ancestor of this one."""
        headings = (
            "has undos that failed, so it is not known what still stands",
            "ran steps while it handled its error, which may have reversed earlier work",
            "did work that still stands after a step that has been undone",
        )
        found = [
            f"run {run_id} {text}{_listed(ops)}" for text, ops in zip(headings, self, strict=True) if ops
        ]
        if not found:
            return
        retry, back = retry_command(retried_id), f"{retry_command(run_id)} --from"
        if self.failed_undos:
            ways = f"try them again first with: {retry} --undos", "or treat their steps as not undone"
        elif self.clean_up:
            ways = f"run the earlier work again with: {back} EARLIER_STEP", "or, if it still stands, go on"
        else:
            first = self.after_undone[0].number
            ways = (
                f"repeat that work, under new idempotency keys, with: {back} {first}",
                "or keep it, and go on",
            )
        raise NotRetried("\n".join(found), f"{ways[0]}\n{ways[1]} with: {retry} --force")


def retry_command(run_id: str) -> str:
    return f"durable runs retry {shlex.quote(run_id)}"


def _title(op: Operation) -> str:
    if op.kind != Kind.SPAWN:
        return op.name
    # The children of a fan share a name, and `inspect` shows no number for them.
    return f"child {op.name} (run {child_of(op)})" if op.output else f"child {op.name}"


def _listed(ops: Sequence[Operation]) -> str:
    lines = [f"{op.number} {_title(op)}" for op in ops[:_MOST_LISTED]]
    lines += [f"and {len(ops) - _MOST_LISTED:,} more"] if len(ops) > _MOST_LISTED else []
    return "".join(f"\n  {line}" for line in lines)
