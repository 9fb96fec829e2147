"""Retries runs, by the plans of `retrying`."""

from __future__ import annotations

import contextlib
import dataclasses

from durable_cli.actions.cancel import cancel_all, left_by_force
from durable_cli.actions.find import find_run
from durable_cli.actions.finish import Finish, end_starts
from durable_cli.actions.retrying.leftovers import drop_stale_checkpoints, give_back_messages
from durable_cli.actions.retrying.parents import awaits_parent, refuse_if_parent_has_moved_on, spawns_of
from durable_cli.actions.retrying.planning import nothing_to_retry, plan_retry
from durable_cli.actions.retrying.plans import STOPPED, Plan, RetryOptions
from durable_cli.actions.retrying.standing_work import NotRetried, child_of, has_chosen_id
from durable_cli.model.records.failures import ErrorInfo
from durable_cli.model.records.messages import Mail
from durable_cli.model.records.operations import Kind, Role
from durable_cli.model.records.runs import AT_REST, ENDED, Covers, RetryScope, Status
from durable_cli.model.scheduling.schedules import line_of, load_policy
from durable_cli.store import inbox, operations, runs, singletons, statistics, undos, windows
from durable_cli.store.database import Transaction
from durable_cli.store.inbox import Letter


def retry(tx: Transaction, now: int, run: runs.Head, options: RetryOptions) -> None:
    run = runs.hold_family(tx, run) or find_run(tx, run.id)
    if run.covered_by and _rejoin(tx, now, run):
        return
    for each in runs_to_retry(tx, run, options):
        _retry_one(tx, now, each, options)


def runs_to_retry(tx: Transaction, run: runs.Head, options: RetryOptions) -> list[runs.Head]:
    """A parent's undos include its children's, whatever has become of it. A start is retried by its execution."""
    run = runs.acting_for(tx, run)
    left = sorted({*undos.runs_in_tree(tx, run.seq), *left_by_force(tx, run)}) if options.undos else []
    return runs.heads(tx, left) if left else [run]


def revive_child(tx: Transaction, now: int, child_id: str, parents_scope: str | None) -> None:
    """Retry a child in place, now that its parent has come to it again. Sooner, it could act out of order."""
    child, scope = runs.head(tx, child_id), RetryScope.loads(parents_scope)
    child = child and runs.hold_family(tx, child, above=False)
    if child is None or child.status not in AT_REST:
        return
    input = _input_from_parent(tx, child, scope)
    # An id that the body chose stands for one piece of work for as long as the input is the same.
    from_start = any(
        spawn.number in scope.restarts and (input is not None or not has_chosen_id(spawn))
        for spawn in spawns_of(tx, child)
    )
    # What would need force was refused, or allowed, when the parent was retried.
    options = RetryOptions(
        changed=scope.changed, force=True, has_new_input=input is not None, from_start=from_start
    )
    with contextlib.suppress(NotRetried):
        if child.covered_by and input is None and not from_start:
            _revive_start(tx, now, child, options)
            return
        _apply(tx, now, plan_retry(tx, child, options))
        if input is not None:
            runs.set_inputs(tx, [(child.seq, input)])


def _rejoin(tx: Transaction, now: int, start: runs.Head) -> bool:
    """A start that was cancelled by itself waits for its execution again. True if that is all there is to retry."""
    [execution] = runs.held(tx, [runs.acting_for(tx, start)])
    runs.hold_descendants(tx, execution.seq)
    has_rejoined = windows.rejoin(tx, start.seq)
    if execution.status == Status.COMPLETED:
        end_starts(tx, now, [execution.seq])
    return has_rejoined and execution.status not in STOPPED


def only_rejoins(tx: Transaction, run: runs.Head) -> bool:
    """Whether that is all that a retry would do."""
    is_cancelled_start = run.covered_by and not run.pruned and runs.cut_and_error(tx, run.seq)[1]
    return bool(is_cancelled_start) and runs.acting_for(tx, run).status not in STOPPED


def _revive_start(tx: Transaction, now: int, start: runs.Head, options: RetryOptions) -> None:
    """Its input is part of its execution's, and must not go into another."""
    _rejoin(tx, now, start)
    execution = runs.acting_for(tx, start)
    try:
        if execution.status in STOPPED:
            _apply(tx, now, plan_retry(tx, execution, options))
    except NotRetried:
        if execution.status in ENDED:
            end_starts(tx, now, [execution.seq])


def checked_plan(tx: Transaction, run: runs.Head, options: RetryOptions) -> Plan:
    return checked_plans(tx, run, options)[0]


def checked_plans(tx: Transaction, run: runs.Head, options: RetryOptions) -> list[Plan]:
    """The run's plan and then its children's, unless its parent or one of those is a reason to refuse."""
    if run.parent and run.status in STOPPED and not (options.undos or options.force):
        refuse_if_parent_has_moved_on(tx, run, options)
    return _plan_tree(tx, run, options)


def retry_later(tx: Transaction, now: int, failure: Finish) -> Finish | None:
    """Retry a scheduled workflow by its policy. Where that takes a person, returns the end that says why."""
    try:
        with tx.savepoint():
            runs.hold_descendants(tx, failure.run)
            runs.stop(tx, now, [(failure.run, failure.ending)])
            plans = _plan_tree(tx, runs.heads(tx, [failure.run])[0], RetryOptions())
            if any(_was_interrupted(tx, plan.run) for plan in plans):
                raise NotRetried("a step that may run at most once was cut off")
            _apply(tx, now, plans[0], end_is_counted=False)
            runs.put_off(tx, failure.run, now + (failure.retry_in or 0))
    except NotRetried as refusal:
        error = failure.ending.error
        assert error is not None
        error = dataclasses.replace(
            error, message=f"{error.message}\nits schedule did not retry it: {refusal}"
        )
        return failure._replace(ending=failure.ending._replace(error=error))
    return None


def _retry_one(tx: Transaction, now: int, run: runs.Head, options: RetryOptions) -> None:
    if run.status not in AT_REST:
        _hurry(tx, now, run)
        return
    if run.status in STOPPED and not options.undos and options.from_step is None and awaits_parent(tx, run):
        return
    _apply(tx, now, checked_plan(tx, run, options))
    if run.status != Status.BLOCKED and run.schedule and load_policy(run.policy).overlap != "allow":
        singletons.join_lines(tx, [(run.seq, line_of(run.schedule))])


def _plan_tree(tx: Transaction, run: runs.Head, options: RetryOptions) -> list[Plan]:
    """The run's plan, and those of the children that it will retry, so that any refusal comes now."""
    plans = [plan_retry(tx, run, options)]
    # A blocked run has children to retry only from an earlier retry, which put their questions.
    force = options.force or run.status == Status.BLOCKED
    inherited = RetryOptions(changed=options.changed, force=force, ancestor=run.id)
    for plan in plans:
        restarts = set(plan.cut.restarts)
        restarted = {child_of(op) for op in plan.journal if op.number in restarts and not has_chosen_id(op)}
        children = dict.fromkeys(
            child if child.id in restarted else runs.acting_for(tx, child)
            for child in runs.taken(tx, plan.cut.children).values()
        )
        plans += [
            plan_retry(tx, child, dataclasses.replace(inherited, from_start=child.id in restarted))
            for child in children
            if child.status in STOPPED or (child.status == Status.COMPLETED and child.id in restarted)
        ]
    return plans


def _input_from_parent(tx: Transaction, child: runs.Head, parents_scope: RetryScope) -> str | None:
    """The child's input as its parent now gives it, where that is another, as after a step that was redone."""
    for spawn in spawns_of(tx, child):
        input = spawn.input.partition(',"input":')[2][:-1]
        if (
            not spawn.superseded
            and spawn.number in parents_scope.carried
            and input != runs.input_of(tx, child.seq)
        ):
            return input
    return None


def _was_interrupted(tx: Transaction, run: runs.Head) -> bool:
    errors = (op.error for op in operations.journal(tx, run.seq) if not op.superseded)
    return any(error and ErrorInfo.loads(error).code == "interrupted" for error in errors)


def _apply(tx: Transaction, now: int, plan: Plan, *, end_is_counted: bool = True) -> None:
    run = plan.run
    if end_is_counted and run.status in ENDED and not run.covered_by:
        statistics.take_back_ending(tx, run.seq)
    operations.update(tx, [operations.changed_row(op) for op in plan.journal])
    drop_stale_checkpoints(tx, plan)
    give_back_messages(tx, plan)
    keeps_cancel = run.status == Status.BLOCKED
    inbox.discard(tx, [run.seq], [Mail.RESULT, Mail.HURRY, *([] if keeps_cancel else [Mail.CANCEL])])
    handlers = sum(op.role == Role.HANDLER and op.kind == Kind.SPAWN for op in plan.dropped)
    runs.reopen(tx, run.seq, plan.cut, handlers=handlers, newest_version=plan.moves_to_newest)
    if run.covers:
        _reopen_window(tx, run)
    # Or each would run beside the one that replaces it.
    cancel_all(
        tx, now, [child for child in runs.taken(tx, plan.replaced_children).values() if not child.detached]
    )


def _reopen_window(tx: Transaction, run: runs.Head) -> None:
    """An execution's starts wait for it again, and a debounced one takes its turn again."""
    for window in windows.of(tx, [run.seq]) if run.status in ENDED else ():
        windows.reopen_starts(tx, run.seq)
        if run.covers == Covers.OPEN and not windows.awaited(tx, [run.seq]):
            raise NotRetried(f"run {run.id} covers no start any more", "retry a start, or make a new one")
        if run.covers == Covers.LATEST:
            singletons.join_lines(tx, [(run.seq, window.key)])


def _hurry(tx: Transaction, now: int, run: runs.Head) -> None:
    if operations.has_back_off(tx, run.seq):
        inbox.post(tx, [Letter(run.seq, now, Mail.HURRY)])
    elif not runs.end_back_off(tx, now, run.seq):
        raise nothing_to_retry(run)
