"""Cancels runs."""

from __future__ import annotations

from collections.abc import Sequence

from durable_cli.actions.finish import Finish, finish
from durable_cli.actions.withdraw import withdraw
from durable_cli.model.records.failures import ErrorInfo
from durable_cli.model.records.messages import Mail
from durable_cli.model.records.runs import (
    CANCELLED,
    CANCELLED_BY_FORCE,
    ENDED,
    Covers,
    Ending,
    RetryScope,
    Status,
)
from durable_cli.model.records.undos import awaiting_undo, is_by_force, naming, not_undone
from durable_cli.store import claims, inbox, operations, renewals, runs, undos
from durable_cli.store.database import Transaction
from durable_cli.store.inbox import Letter

_JOURNALS_AT_ONCE = 100


def cancel(tx: Transaction, now: int, run: runs.Head, *, force: bool = False) -> None:
    """Ask the run to cancel itself, or by force end it and its children here. An ended run stays as it is.

    Force is a person's word that nothing more is to be undone, so it also settles the undos that have failed.
    """
    if force:
        runs.hold_family(tx, run, above=False)
        undos.write_off(tx, run.covered_by if run.covered_by and run.status in ENDED else run.seq)
    cancel_all(tx, now, [run], force=force)


def cancel_all(tx: Transaction, now: int, wanted: Sequence[runs.Head], *, force: bool = False) -> None:
    while live := [run for run in runs.held(tx, wanted) if run.status not in ENDED]:
        renewals.forbid(tx, [run.seq for run in live])
        if any(run.covered_by or run.covers == Covers.OPEN for run in live):
            live = withdraw(tx, live)
        begun = (
            set() if force else operations.with_journals(tx, [run.seq for run in live if run.owner is None])
        )
        at_once = [run for run in live if force or (run.owner is None and run.seq not in begun)]
        ending = {run.seq for run in at_once}
        if asked := [run.seq for run in live if run.seq not in ending and run.status != Status.CANCELLING]:
            runs.mark_cancelling(tx, asked)
            inbox.post(tx, [Letter(seq, now, Mail.CANCEL) for seq in asked])
        if at_once:
            _end(tx, now, at_once, CANCELLED_BY_FORCE if force else CANCELLED)
        wanted = runs.unfinished_children(tx, list(ending))


def cancel_children(tx: Transaction, now: int, joins: Sequence[tuple[int, int, str]]) -> None:
    """Cancel the runs that these joins wait for. A run that has another parent is only let go of."""
    found, own, letters = runs.taken(tx, [child for _, _, child in joins]), {}, []
    for parent, number, child_id in joins:
        if (child := found.get(child_id)) and child.parent == parent:
            own[child_id] = child
        else:
            letters.append(
                Letter(parent, now, Mail.RESULT, Status.CANCELLED, number, None, CANCELLED.dumps())
            )
    cancel_all(tx, now, list(own.values()))
    inbox.post(tx, letters)


def left_by_force(tx: Transaction, run: runs.Head) -> list[int]:
    """Of a run that was cancelled by force and those that ended with it, the ones whose steps are still in effect."""
    found, level = [], [run]
    while level := [each for each in level if _has_ended_by_force(tx, each)]:
        found += [each.seq for each in level if awaiting_undo(operations.journal(tx, each.seq))]
        level = runs.attached_children(tx, [each.seq for each in level])
    return found


def _has_ended_by_force(tx: Transaction, run: runs.Head) -> bool:
    error = run.status == Status.CANCELLED and runs.cut_and_error(tx, run.seq)[1]
    return bool(error and is_by_force(ErrorInfo.loads(error)))


def _end(tx: Transaction, now: int, ending: Sequence[runs.Head], error: ErrorInfo) -> None:
    operations.cancel_open(tx, now, [run.seq for run in ending], error.dumps())
    finishes = []
    for start in range(0, len(ending), _JOURNALS_AT_ONCE):
        some = ending[start : start + _JOURNALS_AT_ONCE]
        journals = operations.journals(tx, [run.seq for run in some])
        for run in some:
            why = naming(error, [not_undone(op) for op in awaiting_undo(journals[run.seq])])
            finishes.append(Finish(run.seq, run.id, Ending(Status.CANCELLED, error=why, cut=RetryScope())))
    # Until its engine has heard of this, a step of the run may be under way there.
    for engine in {run.owner for run in ending if run.owner}:
        theirs = [run.seq for run in ending if run.owner == engine]
        claims.pin(tx, engine, theirs)
        inbox.post(tx, [Letter(seq, now, Mail.REVOKE, operation=engine) for seq in theirs])
    finish(tx, now, finishes)
