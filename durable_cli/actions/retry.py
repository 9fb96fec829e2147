"""Retries runs, by the plans of `retry_plan`."""

from __future__ import annotations

import contextlib

from durable_cli.actions.cancel import cancel
from durable_cli.actions.finish import Finish
from durable_cli.actions.retry_plan import NotRetried, Plan, RetryOptions, nothing_to_retry, plan_retry
from durable_cli.model.failures import ErrorInfo
from durable_cli.model.messages import Mail
from durable_cli.model.operations import Kind, Role
from durable_cli.model.runs import AT_REST, Cut, Status
from durable_cli.model.schedules import line_of, load_policy
from durable_cli.store import inbox, operations, runs, singletons
from durable_cli.store.database import Transaction
from durable_cli.store.inbox import Letter

_STOPPED = (Status.FAILED, Status.CANCELLED, Status.BLOCKED)


def retry(tx: Transaction, now: int, run: runs.Head, options: RetryOptions) -> None:
    if run.status not in AT_REST:
        _hurry(tx, now, run)
        return
    _apply(tx, now, _plan_tree(tx, run, options)[0])
    if run.status != Status.BLOCKED and run.schedule and load_policy(run.policy).overlap != "allow":
        singletons.join_lines(tx, [(run.seq, line_of(run.schedule))])


def revive_child(tx: Transaction, now: int, child_id: str, parents_cut: str | None) -> None:
    """Retry a child in place, now that its parent has come to it again. Sooner, it could act out of order."""
    child = runs.head(tx, child_id)
    if child and child.status in _STOPPED:
        # What would need force was refused, or allowed, when the parent was retried.
        with contextlib.suppress(NotRetried):
            _apply(
                tx,
                now,
                plan_retry(tx, child, RetryOptions(changed=Cut.loads(parents_cut).changed, force=True)),
            )


def retry_later(tx: Transaction, now: int, failure: Finish) -> bool:
    """Retry a scheduled workflow by its policy. False where that takes a person, and the run is to fail."""
    try:
        with tx.savepoint():
            runs.stop(tx, now, failure.run, failure.ending)
            plans = _plan_tree(tx, runs.heads(tx, [failure.run])[0], RetryOptions())
            if any(_was_interrupted(tx, plan.run) for plan in plans):
                raise NotRetried("a step that may run at most once was cut off")
            _apply(tx, now, plans[0])
            runs.put_off(tx, failure.run, now + (failure.retry_in or 0))
    except NotRetried:
        return False
    return True


def _plan_tree(tx: Transaction, run: runs.Head, options: RetryOptions) -> list[Plan]:
    """The run's plan, and those of the children that it will retry, so that any refusal comes now."""
    plans, inherited = (
        [plan_retry(tx, run, options)],
        RetryOptions(changed=options.changed, force=options.force),
    )
    for plan in plans:
        children = runs.taken(tx, plan.cut.children).values()
        plans += [plan_retry(tx, child, inherited) for child in children if child.status in _STOPPED]
    return plans


def _was_interrupted(tx: Transaction, run: runs.Head) -> bool:
    errors = (op.error for op in operations.journal(tx, run.seq) if not op.superseded)
    return any(error and ErrorInfo.loads(error).code == "interrupted" for error in errors)


def _apply(tx: Transaction, now: int, plan: Plan) -> None:
    run = plan.run
    operations.update(tx, [operations.changed_row(op) for op in plan.journal])
    keeps_cancel = run.status == Status.BLOCKED
    inbox.discard(tx, run.seq, [Mail.RESULT, Mail.HURRY, *([] if keeps_cancel else [Mail.CANCEL])])
    handlers = sum(op.role == Role.HANDLER and op.kind == Kind.SPAWN for op in plan.dropped)
    runs.reopen(tx, run.seq, plan.cut, handlers=handlers, newest_version=plan.moves_to_newest)
    for child in runs.taken(tx, plan.replaced_children).values():
        if not child.detached:  # or it would run beside the one that replaces it
            cancel(tx, now, child)


def _hurry(tx: Transaction, now: int, run: runs.Head) -> None:
    if operations.has_back_off(tx, run.seq):
        inbox.post(tx, [Letter(run.seq, now, Mail.HURRY)])
    elif not runs.end_back_off(tx, now, run.seq):
        raise nothing_to_retry(run)
