"""Ends runs, and in the same transaction tells whoever waits for them."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from durable_cli.actions.renew import pass_on_signals
from durable_cli.actions.start import start_each
from durable_cli.model.records.failures import ErrorInfo, failure_text
from durable_cli.model.records.messages import Mail
from durable_cli.model.records.operations import end_topic
from durable_cli.model.records.runs import Ending, NewRun, Status
from durable_cli.store import (
    holds,
    inbox,
    operations,
    renewals,
    requests,
    runs,
    singletons,
    statistics,
    windows,
    workflows,
)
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


def finish(tx: Transaction, now: int, finishes: Sequence[Finish]) -> bool:
    """The runs are held. False if that has left nothing new for any engine to take up."""
    completed, continued, stopped, ended = [], [], [], {}
    for each in finishes:
        status = each.ending.status
        if status == Status.COMPLETED:
            completed.append((each.run, now, each.ending.output))
        elif status == Status.PENDING:
            continued.append((each.run, each.ending.output or "null"))
        else:
            stopped.append(each)
        if status not in (Status.PENDING, Status.BLOCKED):
            ended[end_topic(each.id)] = each
    holds.ending_runs(tx, [each.run for each in ended.values()])
    runs.complete(tx, completed)
    if continued:
        _continue_as_new(tx, now, continued)
    if stopped:
        _stop(tx, now, stopped)
    has_woken_others = bool(ended) and _tell_others(tx, now, ended)
    if stopped:  # only now, since an alarm names its run, and that may just have given up its id
        _report(tx, now, stopped)
    return has_woken_others or len(completed) < len(finishes)


def _tell_others(tx: Transaction, now: int, ended: Mapping[str, Finish]) -> bool:
    """Takes each end by its topic. False if nobody waited for any of them."""
    seqs = [each.run for each in ended.values()]
    waiting = operations.subscribers(tx, list(ended))
    loose_ends = renewals.loose_ends(tx, seqs)
    statistics.count_endings(tx, now, Counter(each.ending.status for each in ended.values()))
    had_keys = singletons.leave(tx, seqs)
    inbox.post(tx, [_result(now, run, number, ended[topic].ending) for topic, run, number in waiting()])
    if executions := [run for run, is_execution in loose_ends() if is_execution]:
        end_starts(tx, now, executions)
    if with_signals := [run for run, is_execution in loose_ends() if not is_execution]:
        pass_on_signals(tx, now, with_signals)
    return bool(had_keys or waiting() or loose_ends())


def end_starts(tx: Transaction, now: int, executions: Sequence[int]) -> None:
    """The starts end as these executions have. They raise no alarm of their own."""
    starts = windows.end_starts(tx, now, executions)
    ids = {end_topic(id): id for id in starts.values()}
    waiting = operations.subscribers(tx, list(ids))
    singletons.leave(tx, list(starts))
    if joins := [(run, number, ids[topic]) for topic, run, number in waiting()]:
        answer_joins(tx, now, joins)


def answer_joins(tx: Transaction, now: int, joins: Sequence[tuple[int, int, str]]) -> None:
    """Give new joins the outcomes of the runs that have ended already."""
    holds.awaited_runs(tx, children := [child for _, _, child in joins])
    ended = runs.outcomes(tx, children)
    letters = [
        Letter(run, now, Mail.RESULT, ended[child][0], number, None, ended[child][1])
        for run, number, child in joins
        if child in ended
    ]
    inbox.post(tx, letters)


def _result(now: int, run: int, number: int, ending: Ending) -> Letter:
    data = ending.error.dumps() if ending.error else ending.output
    return Letter(run, now, Mail.RESULT, ending.status, number, None, data)


def _continue_as_new(tx: Transaction, now: int, inputs: Sequence[tuple[int, str]]) -> None:
    seqs = [seq for seq, _ in inputs]
    operations.delete_journals(tx, seqs)
    inbox.discard(tx, seqs, [Mail.RESULT])
    requests.leave_behind(tx, seqs)
    runs.start_over(tx, now, inputs)


def _stop(tx: Transaction, now: int, finishes: Sequence[Finish]) -> None:
    runs.stop(tx, now, [(each.run, each.ending) for each in finishes])
    if blocked := [each.run for each in finishes if each.ending.status == Status.BLOCKED]:
        operations.leave_queues(tx, blocked)


def _report(tx: Transaction, now: int, finishes: Sequence[Finish]) -> None:
    errors = {
        run: ending.error
        for run, _, ending, *_ in finishes
        if ending.error and (ending.status != Status.CANCELLED or ending.not_undone)
    }
    if errors and (alarms := workflows.alarms(tx)):
        _raise_alarms(tx, now, alarms, errors)


def _raise_alarms(tx: Transaction, now: int, alarms: Sequence[str], errors: Mapping[int, ErrorInfo]) -> None:
    # A parent deals with its child's failure, but only a person can deal with what the child left undone.
    unheard = [
        run
        for run in runs.heads(tx, list(errors))
        if run.not_undone or run.status != Status.FAILED or run.parent is None or run.detached
    ]
    troubled = _outside_of(tx, unheard, alarms)
    inputs = runs.inputs_of(tx, [run.seq for run in troubled])
    wanted = []
    for run in troubled:
        error = errors[run.seq]
        failure = failure_text(run.id, run.workflow, inputs[run.seq][0], error.dumps())
        for alarm in alarms:
            # The same id for the same trouble, so that a run which blocks again at each restart alarms once.
            trouble = repr((alarm, run.seed, run.retries, run.status, error.message)).encode()
            id = hashlib.blake2b(trouble, digest_size=8).hexdigest()
            wanted.append(NewRun(id, alarm, failure, same_input=lambda *_: True))
    start_each(tx, now, wanted)


def _outside_of(tx: Transaction, some: Sequence[runs.Head], alarms: Sequence[str]) -> list[runs.Head]:
    """Those that are neither an alarm's run nor below one."""
    outside, lines = [], [(run, run) for run in some]
    while lines := [(run, top) for run, top in lines if top.workflow not in alarms]:
        parents = [top.parent for _, top in lines if top.parent]
        above = {each.seq: each for each in runs.heads(tx, parents)} if parents else {}
        outside += [run for run, top in lines if top.parent not in above]
        lines = [(run, above[top.parent]) for run, top in lines if top.parent in above]
    return outside
