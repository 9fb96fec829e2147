"""Works out how a retry cuts a run's journal loose.

Every operation becomes *spare*, and the body starts again from the top: whatever it asks for that has a
spare outcome is reused, in the old order and with the old time. Before that, the failures that ended the run
are reopened, so they run again under their old keys, and whatever must not be reused is superseded.
"""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from durable_cli.model.documents import compact
from durable_cli.model.failures import ErrorInfo
from durable_cli.model.messages import Mail
from durable_cli.model.operations import SETTLED, Kind, Operation, Role, State
from durable_cli.model.problems import DurableError, InputError, did_you_mean
from durable_cli.model.runs import AT_REST, BLOCKED_BY_CODE, Cut, Status
from durable_cli.store import inbox, operations, runs
from durable_cli.store.database import Transaction


class NotRetried(DurableError):
    """The run cannot be retried as asked. Nothing was changed."""


@dataclass(frozen=True)
class RetryOptions:
    from_step: int | str | None = None
    changed: str | None = None
    undos: bool = False
    force: bool = False


@dataclass
class Plan:
    """A run's journal as it is to be after the retry, and what that means for each operation."""

    run: runs.Head
    cut: Cut
    journal: list[Operation]
    redone: list[Operation] = field(default_factory=list)
    dropped: list[Operation] = field(default_factory=list)

    @property
    def replaced_children(self) -> list[str]:
        """A spawn that is dropped and asked for again makes a new run, unless the body chose the id."""
        spawns = [op for op in self.dropped if op.kind == Kind.SPAWN and op.output]
        return [json.loads(op.output or "") for op in spawns if op.role or json.loads(op.input)["id"] is None]

    @property
    def moves_to_newest(self) -> bool:
        return self.run.status == Status.BLOCKED and self.run.error_code in BLOCKED_BY_CODE


def plan_retry(tx: Transaction, run: runs.Head, options: RetryOptions) -> Plan:
    if run.status not in AT_REST or run.status == Status.COMPLETED:
        raise nothing_to_retry(run)
    if run.pruned:
        raise NotRetried(f"run {run.id} is being pruned", "start a new run")
    cut, error = runs.cut_and_error(tx, run.seq)
    journal = operations.journal(tx, run.seq)
    current = [op for op in journal if not op.superseded]
    plan = Plan(run, Cut(changed=options.changed, was_blocked=run.status == Status.BLOCKED), journal)
    if options.undos:
        _plan_undos(plan, current)
    elif run.status == Status.BLOCKED:
        if options.from_step is not None and _is_winding_up(tx, run, current):
            raise NotRetried(
                f"run {run.id} is being cancelled or undone, so it cannot go back",
                f"let it finish that with: {_command(run)}",
            )
        _plan_blocked(plan, current, options, ErrorInfo.loads(error or ""))
        # It may have blocked on its way back from an earlier retry, before it came to these.
        reached = {op.output for op in current if op.kind == Kind.SPAWN and op.turn is not None}
        plan.cut.children = [child for child in cut.children if compact(child) not in reached]
    else:
        _plan_ended(tx, plan, current, options, cut)
    for op in plan.dropped:
        op.superseded, op.topic = 1, op.topic if op.kind == Kind.SPAWN else None
    for op in plan.redone:
        op.reopen()
    for op in current:
        op.turn = None
        if op.status in (State.QUEUED, State.RETRYING, State.BLOCKED) or (op.topic and op.kind != Kind.SPAWN):
            op.reopen()
    return plan


def _plan_undos(plan: Plan, current: Sequence[Operation]) -> None:
    plan.redone = _failed_undos(current)
    if not plan.redone:
        raise NotRetried(f"run {plan.run.id} has no failed undo", "to run it again, leave out --undos")


def _plan_blocked(plan: Plan, current: Sequence[Operation], options: RetryOptions, error: ErrorInfo) -> None:
    if options.from_step is not None:
        _drop_from(plan, current, [_find_step(plan.run, current, options.from_step)])
    elif (
        options.changed is None and isinstance(error.details, dict) and error.details.get("changed_arguments")
    ):
        raise NotRetried(
            f"run {plan.run.id} recorded a step with other arguments than the code now gives it\n"
            f"  recorded:  {error.details['recorded']}\n  requested: {error.details['requested']}",
            f"keep the recorded result with: {_command(plan.run)} --changed keep\n"
            f"or run the step again with:    {_command(plan.run)} --changed redo",
        )
    plan.redone += [op for op in current if op.status == State.BLOCKED and op not in plan.dropped]


def _plan_ended(
    tx: Transaction, plan: Plan, current: Sequence[Operation], options: RetryOptions, cut: Cut
) -> None:
    redo, cleanup = set(cut.redo), set(cut.cleanup)
    undone = {op.parent for op in current if op.role == Role.UNDO and op.status == State.COMPLETED}
    if not options.force:
        _refuse_if_half_undone(plan.run, current)
        if options.from_step is None:
            _refuse_if_cleaned_up(plan.run, [op for op in current if op.number in cleanup])
    leftovers = [op for op in current if op.number in cleanup or op.role or op.kind == Kind.CANCEL]
    kept = _without(current, leftovers)
    starts = [op for op in kept if op.number in undone]
    if options.from_step is not None:
        starts.append(_find_step(plan.run, kept, options.from_step))
    # A child that was cancelled by force has no recorded outcome, and is wanted again like the others.
    plan.redone = [
        op for op in kept if op.number in redo or (op.kind == Kind.JOIN and not (op.output or op.error))
    ]
    if starts:
        _drop_from(plan, kept, starts, undone)
    plan.dropped += leftovers
    plan.redone = _without(plan.redone, plan.dropped)
    replaced = set(plan.replaced_children)
    joined = [json.loads(op.input) for op in plan.redone if op.kind == Kind.JOIN]
    joined += _cancelled_unjoined(tx, kept)
    plan.cut.children = [child for child in joined if child not in replaced]


def _cancelled_unjoined(tx: Transaction, kept: Sequence[Operation]) -> list[str]:
    """A cancel by force ends attached children that the body had not come to wait for."""
    joined = {op.input for op in kept if op.kind == Kind.JOIN}
    ids = [
        json.loads(op.output)
        for op in kept
        if op.kind == Kind.SPAWN and op.output and op.output not in joined
    ]
    return [
        id
        for id, child in runs.taken(tx, ids).items()
        if child.status == Status.CANCELLED and not child.detached
    ]


def _drop_from(
    plan: Plan, kept: Sequence[Operation], starts: Sequence[Operation], undone: Iterable[int | None] = ()
) -> None:
    """Reuse nothing from the first of `starts` on. A step that failed keeps its key unless it was undone."""
    first, undone = min(map(_order, starts)), set(undone)
    later = [op for op in kept if _order(op) >= first]
    failed = [op for op in later if op.kind in (Kind.STEP, Kind.JOIN) and op.status != State.COMPLETED]
    again = [op for op in failed if op.number not in undone]
    plan.redone = list(dict.fromkeys([*plan.redone, *again]))
    plan.dropped += _without(later, again)


def _order(op: Operation) -> tuple[float, int]:
    return (float("inf") if op.turn is None else op.turn, op.number)


def _without(operations: Iterable[Operation], unwanted: Iterable[Operation]) -> list[Operation]:
    unwanted = set(unwanted)
    return [op for op in operations if op not in unwanted]


def _is_winding_up(tx: Transaction, run: runs.Head, current: Sequence[Operation]) -> bool:
    return any(op.kind == Kind.CANCEL or op.role == Role.UNDO for op in current) or inbox.has_unread(
        tx, run.seq, Mail.CANCEL
    )


def _failed_undos(current: Sequence[Operation]) -> list[Operation]:
    return [op for op in current if op.role == Role.UNDO and op.status in SETTLED - {State.COMPLETED}]


def _refuse_if_half_undone(run: runs.Head, current: Sequence[Operation]) -> None:
    if failed := _failed_undos(current):
        raise NotRetried(
            f"run {run.id} has undos that failed, so it is not known what still stands{_listed(failed)}",
            f"try them again first with: {_command(run)} --undos\n"
            f"or treat their steps as not undone with: {_command(run)} --force",
        )


def _refuse_if_cleaned_up(run: runs.Head, cleanup: Sequence[Operation]) -> None:
    if done := [op for op in cleanup if op.status == State.COMPLETED]:
        raise NotRetried(
            f"run {run.id} ran steps while it handled its error, which may have reversed earlier work"
            + _listed(done),
            f"run that work again with: {_command(run)} --from STEP\n"
            f"or, if it still stands, go on with: {_command(run)} --force",
        )


def _find_step(run: runs.Head, current: Sequence[Operation], wanted: int | str) -> Operation:
    text = str(wanted)
    named = [op for op in current if op.name == text and op.kind != Kind.JOIN]
    found = [op for op in current if str(op.number) == text] or named
    hint = f"see the steps' numbers with: durable runs inspect {shlex.quote(run.id)}"
    if not found:
        suggestion = did_you_mean(text, {op.name for op in current})
        raise InputError(f"run {run.id} has no step {text!r} to go back to{suggestion}", hint)
    if len(found) > 1:
        raise InputError(f"run {run.id} has {len(found)} steps named {text!r}: give a number", hint)
    return found[0]


def nothing_to_retry(run: runs.Head) -> NotRetried:
    return NotRetried(
        f"run {run.id} is {run.status}, so there is nothing to retry",
        "only a run that failed, was cancelled, is blocked or waits out a back-off can be retried",
    )


def _listed(operations: Sequence[Operation]) -> str:
    return "".join(f"\n  {op.number} {op.name}" for op in operations[:20])


def _command(run: runs.Head) -> str:
    return f"durable runs retry {shlex.quote(run.id)}"
