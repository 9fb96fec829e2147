"""Works out how a retry cuts a run's journal loose.

Every operation becomes *spare*, and the body starts again from the top: whatever it asks for that has a
spare outcome is reused, in the old order and with the old time. Before that, the failures that ended the run
are reopened, so they run again under their old keys, and whatever must not be reused is superseded.
"""

from __future__ import annotations

import dataclasses
import json
import math
import shlex
from collections.abc import Sequence, Set

from durable_cli.actions.retrying.carrying import carry, keep_order
from durable_cli.actions.retrying.children import (
    cancelled_unjoined,
    hold_places_of_named_children,
    joins_of,
    restart_children,
)
from durable_cli.actions.retrying.plans import WORK, Plan, RetryOptions, order_of, without
from durable_cli.actions.retrying.standing_work import (
    Doubts,
    NotRetried,
    child_of,
    has_chosen_id,
    retry_command,
    stands,
)
from durable_cli.model.formats.documents import compact
from durable_cli.model.formats.erasure import ERASED, ERASURE
from durable_cli.model.problems import InputError, did_you_mean
from durable_cli.model.records.failures import ErrorInfo
from durable_cli.model.records.messages import Mail
from durable_cli.model.records.operations import (
    PLACEHOLDER,
    REPLACED,
    SETTLED,
    Kind,
    Operation,
    Role,
    State,
    child_in_topic,
)
from durable_cli.model.records.requests import ANSWERED
from durable_cli.model.records.runs import (
    AT_REST,
    CANCELLED,
    Covers,
    RetryScope,
    Status,
)
from durable_cli.model.records.undos import awaiting_undo, is_cleared, point_of_no_return, undone_steps
from durable_cli.store import inbox, operations, runs, windows
from durable_cli.store.database import Transaction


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
    plan.cut.last_number = journal[-1].number if journal else 0
    plan.goes_back = (
        options.from_step is not None
        or options.from_start
        or options.has_new_input
        or options.changed == "redo"
    )
    unreached = {op.number for op in journal if op.turn is None or op.superseded == PLACEHOLDER}
    plan.cut.restarts = [number for number in previous.restarts if number in unreached]
    if run.status == Status.BLOCKED:
        _plan_blocked(tx, plan, current, options, previous, ErrorInfo.loads(error or ""))
    elif options.undos:
        _plan_undos(tx, plan, current, previous)
    else:
        if run.covers == Covers.LATEST and not options.force:
            _refuse_if_outdated(tx, run, options)
        _plan_ended(tx, plan, current, options, previous)
    keep_order(tx, plan, current)
    _cut_loose(plan, current, set(previous.carried))
    return plan


def nothing_to_retry(run: runs.Head) -> NotRetried:
    return NotRetried(
        f"run {run.id} is {run.status}, so there is nothing to retry",
        "only a run that failed, was cancelled, is blocked or waits out a back-off can be retried",
    )


def _cut_loose(plan: Plan, current: Sequence[Operation], carried: Set[int]) -> None:
    """`carried` is from the retry before, which the body may have failed to get to the end of."""
    for op in plan.dropped:
        op.superseded, op.topic = op.superseded or REPLACED, op.topic if op.kind == Kind.SPAWN else None
    for op in plan.redone:
        op.reopen()
    undone = undone_steps(plan.journal)
    for op in current:
        if op.kind == Kind.STEP and op.status not in (State.COMPLETED, State.FAILED) and not op.superseded:
            if (
                op.number in undone and op.status not in SETTLED
            ):  # its key is spent, and only undos are left to do
                op.settle(State.CANCELLED, op.started_at or op.asked_at, error=CANCELLED.dumps())
            elif op.turn is None and not (op.role or op.may_have_acted or op.number in carried):
                # Older code asked for it. Back on that code, it would hide the step that was done in its place.
                op.superseded = REPLACED
        op.turn = None
        if op.status in (State.QUEUED, State.RETRYING, State.BLOCKED) or (op.topic and op.kind != Kind.SPAWN):
            op.reopen()


def _plan_undos(tx: Transaction, plan: Plan, current: Sequence[Operation], previous: RetryScope) -> None:
    clean_up = [op for op in current if op.number in (previous.failed_clean_up or ())]
    plan.redone, plan.cut.undoing = [*_failed_undos(current), *clean_up], plan.run.status
    if not (plan.redone or awaiting_undo(plan.journal)) and previous.failed_clean_up is None:
        raise _nothing_to_undo(plan.run)
    if clean_up:
        plan.cut.children = [json.loads(op.input) for op in clean_up if op.kind == Kind.JOIN]
        carry(tx, plan, [op for op in current if op.number in previous.cleanup or op in clean_up])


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
        start = (0, 0) if options.from_step is None else order_of(_find_step(run, current, options.from_step))
        later = sorted((op for op in current if order_of(op) >= start), key=order_of)
        in_place = restart_children(tx, plan, later, options)
        _do_afresh(plan, without(later, [*in_place, *joins_of(in_place, later)]), current)
        carry(tx, plan, later)
        in_place += hold_places_of_named_children(tx, plan)
    elif (
        options.changed is None and isinstance(error.details, dict) and error.details.get("changed_arguments")
    ):
        raise NotRetried(
            f"run {run.id} recorded a step with other arguments than the code now gives it\n"
            f"  recorded:  {error.details['recorded']}\n  requested: {error.details['requested']}",
            f"keep the recorded result with: {retry} --changed keep\n"
            f"or run the step again with:    {retry} --changed redo",
        )
    plan.redone += without((op for op in current if op.status == State.BLOCKED), plan.dropped + plan.redone)
    # It may have blocked on its way back from an earlier retry, before it came to these.
    reached = {op.output for op in current if op.kind == Kind.SPAWN and op.turn is not None}
    plan.cut.children = [child for child in previous.children if compact(child) not in reached]
    plan.cut.children = list(dict.fromkeys([*plan.cut.children, *map(child_of, in_place)]))


def _plan_ended(
    tx: Transaction, plan: Plan, current: Sequence[Operation], options: RetryOptions, previous: RetryScope
) -> None:
    redo, cleanup, undone = set(previous.redo), set(previous.cleanup), undone_steps(plan.journal)
    leftovers = [op for op in current if op.number in cleanup or op.role or op.kind == Kind.CANCEL]
    kept = sorted(without(current, leftovers), key=order_of)
    # A child that was cancelled by force has no recorded outcome, and is wanted again like the others.
    plan.redone = [
        op for op in kept if op.number in redo or (op.kind == Kind.JOIN and not (op.output or op.error))
    ]
    back = 0 if options.from_start else len(kept)
    if options.from_step is not None:
        _refuse_if_among(plan.run, leftovers, options.from_step)
        back = kept.index(_find_step(plan.run, kept, options.from_step))
    # A failure that the body handled stays a failure, whether or not it was undone.
    taken_back = [
        op for op in kept[:back] if op.number in undone and (op.status != State.FAILED or op.number in redo)
    ]
    first = 0 if options.has_new_input else kept.index(taken_back[0]) if taken_back else back
    standing = [op for op in kept[first:back] if stands(tx, op, undone)]
    if not options.force:
        failed = [op for op in current if op.number in (previous.failed_clean_up or ()) and op.may_have_acted]
        doubts = Doubts([*_failed_undos(current), *failed], (), ())
        if options.from_step is None and not options.from_start:
            clean_up = [op for op in without(leftovers, failed) if _is_clean_up(tx, op, cleanup, undone)]
            doubts = doubts._replace(clean_up=clean_up, after_undone=_depending_on(taken_back, standing))
        doubts.refuse_if_any(plan.run.id, options.ancestor or plan.run.id)

    # The path to the last work that stands is kept, signals and handled failures included, so that the body
    # comes to that work again. Only what follows it is waited for and tried afresh.
    tail = kept[kept.index(standing[-1]) + 1 if standing else first : back]
    # Nobody will send a request again that has had its reply.
    tail = [op for op in tail if ANSWERED not in (op.answer or "")]
    # A child whose id the body chose may be replaced by one of another id, unless it may have acted.
    in_place = [
        op
        for op in tail
        if op.kind == Kind.SPAWN and op.output
        if not has_chosen_id(op) or stands(tx, op, undone, or_may=True)
    ]
    restarted = restart_children(tx, plan, kept[back:], options)
    in_place += restarted
    afresh = without([*tail, *kept[back:]], [*in_place, *taken_back, *joins_of(restarted, kept)])
    _do_afresh(plan, [*taken_back, *afresh], kept)
    carry(tx, plan, sorted({*kept[first:], *plan.redone}, key=order_of))
    named = hold_places_of_named_children(tx, plan)
    for op in _failed_undos(current):
        op.superseded = PLACEHOLDER
    plan.dropped += leftovers
    joined = [json.loads(op.input) for op in plan.redone if op.kind == Kind.JOIN]
    joined += [*map(child_of, in_place + named), *cancelled_unjoined(tx, kept)]
    restarts = set(plan.cut.restarts)  # the run may have failed again before it came to these
    joined += [child_of(op) for op in kept if op.number in restarts and not op.superseded]
    replaced = set(plan.replaced_children)
    plan.cut.children = [child for child in dict.fromkeys(joined) if child not in replaced]


def _refuse_if_outdated(tx: Transaction, run: runs.Head, options: RetryOptions) -> None:
    if later := windows.later_execution(tx, run.seq):
        raise NotRetried(
            f"run {run.id} is debounced, and run {later} has since had a later input for the same key",
            f"to go back to the older input all the same: {retry_command(options.ancestor or run.id)} --force",
        )


def _is_clean_up(tx: Transaction, op: Operation, cleanup: set[int], undone: set[int | None]) -> bool:
    """A handler counts as clean-up: the next failure starts a new one, under new keys."""
    if not op.role:
        return op.number in cleanup and op.may_have_acted
    if op.kind == Kind.SPAWN and op.topic and not op.output:
        # A cancel by force came between the handler's creation and the record of that.
        op = dataclasses.replace(op, status=State.COMPLETED, output=compact(child_in_topic(op.topic)))
    return stands(tx, op, undone, or_may=True)


def _depending_on(undone: Sequence[Operation], work: Sequence[Operation]) -> list[Operation]:
    """Work that was asked for before the outcome of any undone step cannot owe anything to one."""
    known_in = min((op.position or math.inf for op in undone), default=math.inf)
    return [op for op in work if order_of(op)[0] >= known_in]


def _do_afresh(plan: Plan, ops: Sequence[Operation], among: Sequence[Operation]) -> None:
    """Reuse none of `ops`. A step that failed keeps its key unless it was undone."""
    undone = undone_steps(plan.journal)
    failed = [op for op in ops if op.kind in (Kind.STEP, Kind.JOIN) and op.status != State.COMPLETED]
    again = [op for op in failed if op.number not in undone]
    plan.dropped = without(ops, again)
    plan.redone = without(dict.fromkeys([*plan.redone, *again]), plan.dropped)
    staying = {(op.kind, op.name) for op in without(among, plan.dropped) if op.kind in WORK}
    for op in plan.dropped:
        op.superseded = PLACEHOLDER if (op.kind, op.name) in staying else REPLACED


def _is_winding_up(tx: Transaction, run: runs.Head, current: Sequence[Operation]) -> bool:
    has_begun = any(op.kind == Kind.CANCEL or op.role == Role.UNDO for op in current)
    return has_begun or bool(inbox.with_unread(tx, [run.seq], Mail.CANCEL))


def _failed_undos(current: Sequence[Operation]) -> list[Operation]:
    return [op for op in current if op.role == Role.UNDO and op.status in SETTLED - {State.COMPLETED}]


def _nothing_to_undo(run: runs.Head) -> NotRetried:
    return NotRetried(f"run {run.id} has no failed undo", "to run it again, leave out --undos")


def _refuse_if_among(run: runs.Head, leftovers: Sequence[Operation], wanted: int | str) -> None:
    if op := next((op for op in leftovers if str(op.number) == str(wanted)), None):
        raise InputError(
            f"step {op.number} ({op.name}) came as run {run.id} was ending, so a retry cannot go back to it",
            "give the earlier step whose work is to be done again, or use --undos to repeat an undo that failed",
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
