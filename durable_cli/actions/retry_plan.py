"""Works out how a retry cuts a run's journal loose.

Every operation becomes *spare*, and the body starts again from the top: whatever it asks for that has a
spare outcome is reused, in the old order and with the old time. Before that, the failures that ended the run
are reopened, so they run again under their old keys, and whatever must not be reused is superseded.
"""

from __future__ import annotations

import itertools
import json
import math
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from durable_cli.actions.standing_work import (
    Doubts,
    NotRetried,
    child_of,
    has_chosen_id,
    has_first_input,
    has_unknown_outcome,
    retry_command,
    stands,
)
from durable_cli.model.formats.documents import compact
from durable_cli.model.formats.erasure import ERASED, ERASURE
from durable_cli.model.formats.payloads import MARK
from durable_cli.model.problems import InputError, InvalidValue, did_you_mean
from durable_cli.model.records.failures import ErrorInfo
from durable_cli.model.records.messages import Mail
from durable_cli.model.records.operations import PLACEHOLDER, REPLACED, SETTLED, Kind, Operation, Role, State
from durable_cli.model.records.runs import (
    AT_REST,
    BLOCKED_BY_CODE,
    CANCELLED,
    UNSUCCESSFUL,
    RetryScope,
    Status,
)
from durable_cli.model.records.undos import awaiting_undo, is_cleared, point_of_no_return, undone_steps
from durable_cli.store import inbox, operations, runs
from durable_cli.store.database import Transaction

_WORK = (Kind.STEP, Kind.SPAWN)


@dataclass(frozen=True)
class RetryOptions:
    from_step: int | str | None = None
    changed: str | None = None
    undos: bool = False
    force: bool = False
    # Whether the run is one of many, so that nobody has looked at it.
    is_bulk: bool = False
    # For a child: the run that the person named, and whether its parent now gives it another input.
    ancestor: str | None = None
    has_new_input: bool = False
    # For a child that its parent's retry has gone back over: like `from_step` with its first step.
    from_start: bool = False


@dataclass
class Plan:
    """A run's journal as it is to be after the retry, and what that means for each operation."""

    run: runs.Head
    cut: RetryScope
    journal: list[Operation]
    redone: list[Operation] = field(default_factory=list)
    dropped: list[Operation] = field(default_factory=list)

    @property
    def replaced_children(self) -> list[str]:
        """A spawn that is dropped and asked for again makes a new run, unless the body chose the id."""
        spawns = [op for op in self.dropped if op.kind == Kind.SPAWN and op.output]
        return [child_of(op) for op in spawns if op.role or not has_chosen_id(op)]

    @property
    def moves_to_newest(self) -> bool:
        refused_its_input = self.run.error_code == InvalidValue.code and not self.journal
        return refused_its_input or (
            self.run.status == Status.BLOCKED and self.run.error_code in BLOCKED_BY_CODE
        )


def plan_retry(tx: Transaction, run: runs.Head, options: RetryOptions) -> Plan:
    if run.status not in AT_REST or (run.status == Status.COMPLETED and not options.from_start):
        raise nothing_to_retry(run)
    if run.pruned:
        raise NotRetried(f"run {run.id} is being pruned", "start a new run")
    previous, error = runs.cut_and_error(tx, run.seq)
    journal = operations.journal(tx, run.seq)
    if not journal and runs.input_of(tx, run.seq) == ERASED:
        raise NotRetried(
            f"the input of run {run.id} was {ERASURE}", "start a new run, with no secret in its input"
        )
    # The mark is about to lose its turn, so each step that it covers has to remember that by itself.
    if mark := point_of_no_return(journal):
        for op in journal:
            op.undoable = 0 if op.kind == Kind.STEP and is_cleared(op, mark) else op.undoable
        mark.turn = None
    current = [op for op in journal if not op.superseded and op is not mark]
    plan = Plan(run, RetryScope(changed=options.changed, carried=previous.carried), journal)
    unreached = {op.number for op in journal if op.turn is None or op.superseded == PLACEHOLDER}
    plan.cut.restarts = [number for number in previous.restarts if number in unreached]
    if run.status == Status.BLOCKED:
        _plan_blocked(tx, plan, current, options, previous, ErrorInfo.loads(error or ""))
    elif options.undos:
        _plan_undos(plan, current)
    else:
        _plan_ended(tx, plan, current, options, previous)
    _keep_order(tx, plan, current)
    _cut_loose(plan, current)
    return plan


def nothing_to_retry(run: runs.Head) -> NotRetried:
    return NotRetried(
        f"run {run.id} is {run.status}, so there is nothing to retry",
        "only a run that failed, was cancelled, is blocked or waits out a back-off can be retried",
    )


def _cut_loose(plan: Plan, current: Sequence[Operation]) -> None:
    for op in plan.dropped:
        op.superseded, op.topic = op.superseded or REPLACED, op.topic if op.kind == Kind.SPAWN else None
    for op in plan.redone:
        op.reopen()
    undone, carried = undone_steps(plan.journal), set(plan.cut.carried)
    for op in current:
        if op.kind == Kind.STEP and op.status not in SETTLED and not op.superseded:
            if op.number in undone:  # its key is spent, and the run is only to finish its undos
                op.settle(State.CANCELLED, op.started_at or op.asked_at, error=CANCELLED.dumps())
            elif op.turn is None and not (op.role or op.may_have_acted or op.number in carried):
                # Older code asked for it. Back on that code, it would hide the step that was done in its place.
                op.superseded = REPLACED
        op.turn = None
        if op.status in (State.QUEUED, State.RETRYING, State.BLOCKED) or (op.topic and op.kind != Kind.SPAWN):
            op.reopen()


def _plan_undos(plan: Plan, current: Sequence[Operation]) -> None:
    plan.redone, plan.cut.undoing = _failed_undos(current), plan.run.status
    if not (plan.redone or awaiting_undo(plan.journal)):
        raise _nothing_to_undo(plan.run)


def _plan_blocked(
    tx: Transaction,
    plan: Plan,
    current: Sequence[Operation],
    options: RetryOptions,
    previous: RetryScope,
    error: ErrorInfo,
) -> None:
    run, retry = plan.run, retry_command(plan.run.id)
    plan.cut.undoing = previous.undoing
    is_winding_up = previous.undoing or _is_winding_up(tx, run, current)
    in_place: list[Operation] = []
    if options.undos:
        plan.redone = _failed_undos(current)
        if not plan.redone:
            raise _nothing_to_undo(run)
    elif options.from_step is not None or (options.from_start and not is_winding_up):
        if is_winding_up:
            raise NotRetried(
                f"run {run.id} is being cancelled or undone, so it cannot go back",
                f"let it finish that with: {retry}",
            )
        start = (0, 0) if options.from_step is None else _order(_find_step(run, current, options.from_step))
        later = sorted((op for op in current if _order(op) >= start), key=_order)
        in_place = _restart_children(tx, plan, later, options)
        _do_afresh(plan, _without(later, [*in_place, *_joins_of(in_place, later)]), current)
        _carry(tx, plan, later)
        in_place += _hold_places_of_named_children(tx, plan)
    elif (
        options.changed is None and isinstance(error.details, dict) and error.details.get("changed_arguments")
    ):
        raise NotRetried(
            f"run {run.id} recorded a step with other arguments than the code now gives it\n"
            f"  recorded:  {error.details['recorded']}\n  requested: {error.details['requested']}",
            f"keep the recorded result with: {retry} --changed keep\n"
            f"or run the step again with:    {retry} --changed redo",
        )
    plan.redone += _without((op for op in current if op.status == State.BLOCKED), plan.dropped + plan.redone)
    # It may have blocked on its way back from an earlier retry, before it came to these.
    reached = {op.output for op in current if op.kind == Kind.SPAWN and op.turn is not None}
    plan.cut.children = [child for child in previous.children if compact(child) not in reached]
    plan.cut.children = list(dict.fromkeys([*plan.cut.children, *map(child_of, in_place)]))


def _plan_ended(
    tx: Transaction, plan: Plan, current: Sequence[Operation], options: RetryOptions, previous: RetryScope
) -> None:
    redo, cleanup, undone = set(previous.redo), set(previous.cleanup), undone_steps(plan.journal)
    leftovers = [op for op in current if op.number in cleanup or op.role or op.kind == Kind.CANCEL]
    kept = sorted(_without(current, leftovers), key=_order)
    # A child that was cancelled by force has no recorded outcome, and is wanted again like the others.
    plan.redone = [
        op for op in kept if op.number in redo or (op.kind == Kind.JOIN and not (op.output or op.error))
    ]
    back = 0 if options.from_start else len(kept)
    if options.from_step is not None:
        back = kept.index(_find_step(plan.run, kept, options.from_step))
    # A failure that the body handled stays a failure, whether or not it was undone.
    taken_back = [
        op for op in kept[:back] if op.number in undone and (op.status != State.FAILED or op.number in redo)
    ]
    first = 0 if options.has_new_input else kept.index(taken_back[0]) if taken_back else back
    standing = [op for op in kept[first:back] if stands(tx, op, undone)]
    if not options.force:
        doubts = Doubts(_failed_undos(current), (), ())
        if options.from_step is None and not options.from_start:
            clean_up = [op for op in leftovers if _is_clean_up(tx, op, cleanup, undone)]
            doubts = doubts._replace(clean_up=clean_up, after_undone=_depending_on(taken_back, standing))
        doubts.refuse_if_any(plan.run.id, options.ancestor or plan.run.id)

    # The path to the last work that stands is kept, signals and handled failures included, so that the body
    # comes to that work again. Only what follows it is waited for and tried afresh.
    tail = kept[kept.index(standing[-1]) + 1 if standing else first : back]
    # A child whose id the body chose may be replaced by one of another id, unless it may have acted.
    in_place = [
        op
        for op in tail
        if op.kind == Kind.SPAWN and op.output
        if not has_chosen_id(op) or stands(tx, op, undone, or_may=True)
    ]
    restarted = _restart_children(tx, plan, kept[back:], options)
    in_place += restarted
    afresh = _without([*tail, *kept[back:]], [*in_place, *taken_back, *_joins_of(restarted, kept)])
    _do_afresh(plan, [*taken_back, *afresh], kept)
    _carry(tx, plan, sorted({*kept[first:], *plan.redone}, key=_order))
    named = _hold_places_of_named_children(tx, plan)
    for op in _failed_undos(current):
        op.superseded = PLACEHOLDER
    plan.dropped += leftovers
    joined = [json.loads(op.input) for op in plan.redone if op.kind == Kind.JOIN]
    joined += [*map(child_of, in_place + named), *_cancelled_unjoined(tx, kept)]
    restarts = set(plan.cut.restarts)  # the run may have failed again before it came to these
    joined += [child_of(op) for op in kept if op.number in restarts and not op.superseded]
    replaced = set(plan.replaced_children)
    plan.cut.children = [child for child in dict.fromkeys(joined) if child not in replaced]


def _restart_children(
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
    plan.redone = list(dict.fromkeys([*plan.redone, *_joins_of(in_place, gone_back_over)]))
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


def _joins_of(spawns: Sequence[Operation], among: Sequence[Operation]) -> list[Operation]:
    children = {op.output for op in spawns}
    return [op for op in among if op.kind == Kind.JOIN and op.input in children]


def _hold_places_of_named_children(tx: Transaction, plan: Plan) -> list[Operation]:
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


def _is_clean_up(tx: Transaction, op: Operation, cleanup: set[int], undone: set[int | None]) -> bool:
    """A handler counts as clean-up: the next failure starts a new one, under new keys."""
    return stands(tx, op, undone, or_may=True) if op.role else op.number in cleanup and op.may_have_acted


def _depending_on(undone: Sequence[Operation], work: Sequence[Operation]) -> list[Operation]:
    """Work that was asked for before the outcome of any undone step cannot owe anything to one."""
    known_in = min((op.position or math.inf for op in undone), default=math.inf)
    return [op for op in work if _order(op)[0] >= known_in]


def _cancelled_unjoined(tx: Transaction, kept: Sequence[Operation]) -> list[str]:
    """A cancel by force ends attached children that the body had not come to wait for."""
    joined = {op.input for op in kept if op.kind == Kind.JOIN}
    ids = [child_of(op) for op in kept if op.kind == Kind.SPAWN and op.output and op.output not in joined]
    return [
        id
        for id, child in runs.taken(tx, ids).items()
        if child.status == Status.CANCELLED and not child.detached
    ]


def _do_afresh(plan: Plan, ops: Sequence[Operation], among: Sequence[Operation]) -> None:
    """Reuse none of `ops`. A step that failed keeps its key unless it was undone."""
    undone = undone_steps(plan.journal)
    failed = [op for op in ops if op.kind in (Kind.STEP, Kind.JOIN) and op.status != State.COMPLETED]
    again = [op for op in failed if op.number not in undone]
    plan.dropped = _without(ops, again)
    plan.redone = _without(dict.fromkeys([*plan.redone, *again]), plan.dropped)
    staying = {(op.kind, op.name) for op in _without(among, plan.dropped) if op.kind in _WORK}
    for op in plan.dropped:
        op.superseded = PLACEHOLDER if (op.kind, op.name) in staying else REPLACED


def _carry(tx: Transaction, plan: Plan, ops: Sequence[Operation]) -> None:
    """Let the body's requests take these over even with other arguments, where it is plain which is which."""
    namesakes = defaultdict(list)
    for op in ops:
        if op.kind in _WORK and op.superseded != REPLACED:
            namesakes[op.kind, op.name].append(op)
    retried = {op.input for op in plan.redone if op.kind == Kind.JOIN}
    carried = [
        op.number
        for group in namesakes.values()
        if all(itertools.starmap(_has_fixed_order, itertools.pairwise(group)))
        for op in group
        # A child that has continued as new cannot be given another input.
        if op.kind != Kind.SPAWN
        or (op.superseded and not has_chosen_id(op))
        or op.output not in retried
        or has_first_input(tx, op)
    ]
    plan.cut.carried = list(dict.fromkeys([*carried, *plan.cut.carried]))


def _keep_order(tx: Transaction, plan: Plan, current: Sequence[Operation]) -> None:
    """Equal calls are handed out by number, but what an earlier retry did afresh has a late number."""
    carried, equal_calls = set(plan.cut.carried), defaultdict(list)
    for op in sorted(_without(current, plan.dropped), key=_order):
        if op.kind in _WORK and op.turn is not None and not op.role and op.number not in carried:
            # Large arguments are not at hand, so any two may be equal.
            equal_calls[op.kind, op.name, MARK if op.input.startswith(MARK) else op.input].append(op)
    plan.cut.carried = [
        op.number
        for calls in equal_calls.values()
        if any(first.number > second.number for first, second in itertools.pairwise(calls))
        for op in calls
        if op.kind == Kind.STEP or not op.output or has_first_input(tx, op)
    ] + plan.cut.carried


def _has_fixed_order(first: Operation, second: Operation) -> bool:
    """Whether the body would ask for these two in this order again, however its steps race."""
    if first.turn is None or second.turn is None:
        return False
    is_one_fan = first.item is not None and first.parent == second.parent
    return is_one_fan or first.turn == second.turn or second.turn >= (first.position or math.inf)


def _order(op: Operation) -> tuple[float, int]:
    return (math.inf if op.turn is None else op.turn, op.number)


def _without(operations: Iterable[Operation], unwanted: Iterable[Operation]) -> list[Operation]:
    unwanted = set(unwanted)
    return [op for op in operations if op not in unwanted]


def _is_winding_up(tx: Transaction, run: runs.Head, current: Sequence[Operation]) -> bool:
    return any(op.kind == Kind.CANCEL or op.role == Role.UNDO for op in current) or inbox.has_unread(
        tx, run.seq, Mail.CANCEL
    )


def _failed_undos(current: Sequence[Operation]) -> list[Operation]:
    return [op for op in current if op.role == Role.UNDO and op.status in SETTLED - {State.COMPLETED}]


def _nothing_to_undo(run: runs.Head) -> NotRetried:
    return NotRetried(f"run {run.id} has no failed undo", "to run it again, leave out --undos")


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
