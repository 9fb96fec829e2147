"""Decides what comes of the ends that an engine's runs have reached."""

from __future__ import annotations

from collections.abc import Sequence

from durable_cli.actions.cancel import cancel_all
from durable_cli.actions.exchange import CommitResult
from durable_cli.actions.finish import Finish, finish
from durable_cli.actions.retry import retry_later
from durable_cli.model.records.messages import Mail
from durable_cli.model.records.runs import UNSUCCESSFUL, Block, Ending, Status
from durable_cli.store import inbox, runs
from durable_cli.store.database import Transaction


def conclude(tx: Transaction, finishes: Sequence[Finish], result: CommitResult) -> None:
    """A run does not end yet if a cancel of it was acknowledged first."""
    now, cancelling = result.now, runs.being_cancelled(tx, [each.run for each in finishes])
    if cancelling:
        overtaken = {each.run for each in finishes if each.run in cancelling and not each.despite_cancel}
        result.overtaken |= overtaken
        finishes = [each for each in finishes if each.run not in overtaken]
    if all(each.ending.status == Status.COMPLETED for each in finishes):
        result.has_left_work |= finish(tx, now, finishes)
        return
    result.has_left_work = True
    endings = (
        each if each.retry_in is None or each.run in cancelling else retry_later(tx, now, each)
        for each in finishes
    )
    finishes = list(filter(None, endings))
    finish(tx, now, finishes)
    # Children from before a `continue_as_new` are in no journal, so the body cannot cancel them.
    cancel_all(
        tx,
        now,
        runs.unfinished_children(tx, [each.run for each in finishes if each.ending.status in UNSUCCESSFUL]),
    )
    for run, _, ending, *_ in finishes:
        if _waits_for_person(ending) and inbox.with_unread(tx, [run], Mail.CANCEL):
            runs.mark_cancelling(tx, [run])  # the person that it waits for has spoken already


def _waits_for_person(ending: Ending) -> bool:
    return (
        ending.status == Status.BLOCKED and ending.error is not None and ending.error.code == Block.EXHAUSTED
    )
