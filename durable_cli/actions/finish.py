"""Ends runs, and in the same transaction tells whoever waits for them."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from durable_cli.actions.start import start_each
from durable_cli.model.records.failures import ErrorInfo, failure_text
from durable_cli.model.records.messages import Mail
from durable_cli.model.records.operations import end_topic
from durable_cli.model.records.runs import Ending, NewRun, Status
from durable_cli.store import inbox, operations, runs, singletons, statistics, workflows
from durable_cli.store.database import Transaction
from durable_cli.store.inbox import Letter


class Finish(NamedTuple):
    run: int
    id: str
    ending: Ending
    # False where the run has not heard of a cancel, which then comes first.
    despite_cancel: bool = True
    # Set where the failed run's schedule wants it retried after this long.
    retry_in: int | None = None
    # Whether it is this engine's code that the run does not fit, so that another's might.
    is_misfit: bool = False


def finish(tx: Transaction, now: int, finishes: Sequence[Finish]) -> None:
    completed, ended = [], {}
    for each in finishes:
        status = each.ending.status
        if status == Status.COMPLETED:
            completed.append((each.run, now, each.ending.output))
        elif status == Status.PENDING:
            _continue_as_new(tx, now, each)
        else:
            _stop(tx, now, each)
        if status not in (Status.PENDING, Status.BLOCKED):
            ended[end_topic(each.id)] = each
    runs.complete(tx, completed)
    if ended:
        waiting = operations.subscribers(tx, list(ended))
        inbox.post(tx, [_result(now, run, number, ended[topic].ending) for topic, run, number in waiting])
        statistics.count_endings(tx, now, Counter(each.ending.status for each in ended.values()))
        singletons.leave(tx, [each.run for each in ended.values()])


def answer_joins(tx: Transaction, now: int, joins: Sequence[tuple[int, int, str]]) -> None:
    """Give new joins the outcomes of the runs that have ended already."""
    ended = runs.outcomes(tx, [child for _, _, child in joins])
    letters = [
        Letter(run, now, Mail.RESULT, ended[child][0], number, None, ended[child][1])
        for run, number, child in joins
        if child in ended
    ]
    inbox.post(tx, letters)


def _result(now: int, run: int, number: int, ending: Ending) -> Letter:
    data = ending.error.dumps() if ending.error else ending.output
    return Letter(run, now, Mail.RESULT, ending.status, number, None, data)


def _continue_as_new(tx: Transaction, now: int, each: Finish) -> None:
    operations.delete_journals(tx, [each.run])
    inbox.discard(tx, each.run, [Mail.RESULT])
    runs.start_over(tx, now, each.run, each.ending.output or "null")


def _stop(tx: Transaction, now: int, each: Finish) -> None:
    ending = each.ending
    runs.stop(tx, now, each.run, ending)
    if ending.status == Status.BLOCKED:
        operations.leave_queues(tx, each.run)
    if ending.error and (ending.status != Status.CANCELLED or ending.not_undone):
        _raise_alarms(tx, now, each.run, ending.error)


def _raise_alarms(tx: Transaction, now: int, seq: int, error: ErrorInfo) -> None:
    if not (alarms := workflows.alarms(tx)):
        return
    [run] = runs.heads(tx, [seq])
    # A parent deals with its child's failure, but only a person can deal with what the child left undone.
    has_listener = run.status == Status.FAILED and run.parent is not None and not run.detached
    if (has_listener and not run.not_undone) or _belongs_to(tx, run, alarms):
        return
    failure = failure_text(run.id, run.workflow, runs.input_of(tx, seq), error.dumps())
    for alarm in alarms:
        # The same id for the same trouble, so that a run which blocks again at each restart alarms once.
        trouble = repr((alarm, run.seed, run.retries, run.status, error.message)).encode()
        id = hashlib.blake2b(trouble, digest_size=8).hexdigest()
        start_each(tx, now, [NewRun(id, alarm, failure, same_input=lambda *_: True)])


def _belongs_to(tx: Transaction, run: runs.Head, alarms: Sequence[str]) -> bool:
    while run.workflow not in alarms:
        if run.parent is None or not (above := runs.heads(tx, [run.parent])):
            return False
        [run] = above
    return True
