"""What a child's parent means for a retry of the child alone: whether it will come to it, or has moved on."""

from __future__ import annotations

from durable_cli.actions.retrying.planning import plan_retry
from durable_cli.actions.retrying.plans import STOPPED, RetryOptions
from durable_cli.actions.retrying.standing_work import NotRetried, retry_command
from durable_cli.model.records.operations import SETTLED, Operation, child_topic
from durable_cli.model.records.runs import AT_REST, UNSUCCESSFUL, Status
from durable_cli.model.records.undos import undone_steps
from durable_cli.store import operations, runs
from durable_cli.store.database import Transaction


def refuse_if_parent_has_moved_on(tx: Transaction, run: runs.Head, options: RetryOptions) -> None:
    anyway = f"if you want it to go on all the same: {retry_command(run.id)} --force"
    above = run
    while parent := _parent_of(tx, above):
        if how := _how_replaced(tx, parent, above):
            who = f"run {run.id}" if above is run else f"run {run.id} is below run {above.id}, which"
            raise NotRetried(f"{who} {how}, so its work might be done twice", anyway)
        above = parent
    if options.is_bulk and (reason := why_unread(tx, run)):
        raise NotRetried(
            f"run {run.id} was skipped: {reason}",
            f"retry it alone with: {retry_command(run.id)}\nor add --force to take all such runs",
        )
    child = run
    while not child.detached and (parent := _parent_of(tx, child)):
        if parent.status in UNSUCCESSFUL and (step := _undone_before(tx, parent, child)):
            raise NotRetried(
                f"run {run.id} may depend on step {step.number} ({step.name}) of run {parent.id}, "
                "which has been undone",
                f"retry them together with: {retry_command(parent.id)}\n{anyway}",
            )
        child = parent


def why_unread(tx: Transaction, run: runs.Head) -> str | None:
    """For a child that has ended: why no parent would read the result of a retry, where that is so."""
    child = run
    while child.status in UNSUCCESSFUL and not child.detached and (parent := _parent_of(tx, child)):
        if parent.status == Status.CANCELLED or _has_dealt_with(tx, parent, child):
            has_ended = parent.status in (Status.COMPLETED, Status.CANCELLED)
            who = f"its parent {parent.id}" if child is run else f"run {parent.id} above it"
            what = f"has ended ({parent.status})" if has_ended else "has taken the failure already"
            return f"{who} {what}, and will not see the result"
        child = parent
    return None


def awaits_parent(tx: Transaction, child: runs.Head) -> bool:
    """Whether a retry above it is under way and will come to it, as when a bulk retry takes both."""
    parent = _parent_of(tx, child)
    if parent is None:
        return False
    if parent.status not in AT_REST:
        scope, _ = runs.cut_and_error(tx, parent.seq)
        is_reached = any(op.turn is not None and not op.superseded for op in spawns_of(tx, child))
        return child.id in scope.children and not is_reached
    return (
        parent.status in STOPPED
        and awaits_parent(tx, parent)
        and child.id in plan_retry(tx, parent, RetryOptions(force=True)).cut.children
    )


def spawns_of(tx: Transaction, child: runs.Head) -> list[Operation]:
    found = operations.subscribers(tx, [child_topic(child.id)])()
    return [op for _, run, number in found if run == child.parent and (op := operations.one(tx, run, number))]


def _has_dealt_with(tx: Transaction, parent: runs.Head, child: runs.Head) -> bool:
    """Whether the parent has waited for the child, and no retry of the parent would do so again."""
    if not spawns_of(tx, child):
        return True  # it has continued as new
    join = operations.last_join(tx, parent.seq, child.id)
    if join is None or join.role or join.status not in SETTLED:
        return False
    if parent.status != Status.FAILED:
        return True
    scope, _ = runs.cut_and_error(tx, parent.seq)
    return join.error is not None and join.number not in scope.redo


def _undone_before(tx: Transaction, parent: runs.Head, child: runs.Head) -> Operation | None:
    """A step whose outcome the parent had when it started the child, and that it has undone since."""
    # A handler starts after the undos, so it owes nothing to the steps.
    spawns = [op for op in spawns_of(tx, child) if not op.role]
    if not spawns:
        return None
    journal = operations.journal(tx, parent.seq)
    undone = undone_steps(journal)
    return next(
        (
            op
            for op in journal
            if op.number in undone and op.position
            if any(
                spawn.turn is None or (not op.superseded and op.position <= spawn.turn) for spawn in spawns
            )
        ),
        None,
    )


def _how_replaced(tx: Transaction, parent: runs.Head, child: runs.Head) -> str | None:
    if spawns := spawns_of(tx, child):
        return "was left behind by a retry of its parent" if all(op.superseded for op in spawns) else None
    # The journal that would tell has gone.
    return (
        "may have been left behind by a retry before its parent continued as new" if parent.retries else None
    )


def _parent_of(tx: Transaction, child: runs.Head) -> runs.Head | None:
    return next(iter(runs.heads(tx, [child.parent])), None) if child.parent else None
