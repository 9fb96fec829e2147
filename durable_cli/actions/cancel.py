"""Cancels runs."""

from __future__ import annotations

from collections.abc import Sequence

from durable_cli.actions.finish import Finish, finish
from durable_cli.model.records.failures import ErrorInfo
from durable_cli.model.records.messages import Mail
from durable_cli.model.records.runs import CANCELLED, ENDED, Ending, RetryScope, Status
from durable_cli.model.records.undos import awaiting_undo, naming, not_undone
from durable_cli.store import claims, inbox, operations, runs, undos
from durable_cli.store.database import Transaction
from durable_cli.store.inbox import Letter

_BY_FORCE = ErrorInfo(
    "CancelledError", "the run was cancelled by force: no clean-up or undo has run", CANCELLED.code
)


def cancel(tx: Transaction, now: int, run: runs.Head, *, force: bool = False) -> None:
    """Ask the run to cancel itself, or by force end it and its children here. An ended run stays as it is.

    Force is a person's word that nothing more is to be undone, so it also settles the undos that have failed.
    """
    if force:
        undos.write_off(tx, run.seq)
    tree = [run]
    while tree:
        run = tree.pop()
        if run.status in ENDED:
            continue
        if force or (run.owner is None and not operations.has_journal(tx, run.seq)):
            _end(tx, now, run, _BY_FORCE if force else CANCELLED)
            tree += runs.unfinished_children(tx, run.seq)
        elif run.status != Status.CANCELLING:
            runs.mark_cancelling(tx, run.seq)
            inbox.post(tx, [Letter(run.seq, now, Mail.CANCEL)])


def cancel_children(tx: Transaction, now: int, joins: Sequence[tuple[int, int, str]]) -> None:
    """Cancel the runs that these joins wait for. A run that has another parent is only let go of."""
    children = runs.taken(tx, [child for _, _, child in joins])
    for parent, number, child_id in joins:
        child = children.pop(child_id, None) or runs.head(tx, child_id)
        if child and child.parent == parent:
            cancel(tx, now, child)
        else:
            inbox.post(
                tx, [Letter(parent, now, Mail.RESULT, Status.CANCELLED, number, None, CANCELLED.dumps())]
            )


def _end(tx: Transaction, now: int, run: runs.Head, error: ErrorInfo) -> None:
    operations.cancel_open(tx, now, run.seq, error.dumps())
    error = naming(error, [not_undone(op) for op in awaiting_undo(operations.journal(tx, run.seq))])
    if run.owner:
        # Until its engine has heard of this, a step of the run may be under way there.
        claims.pin_to_owner(tx, run.seq)
        inbox.post(tx, [Letter(run.seq, now, Mail.REVOKE, operation=run.owner)])
    finish(tx, now, [Finish(run.seq, run.id, Ending(Status.CANCELLED, error=error, cut=RetryScope()))])
