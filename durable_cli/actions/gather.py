"""The second half of a commit: fetches new mail, and as much work as the engine has room for."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

from durable_cli.actions.exchange import Arrival, CommitResult, Demand, Seat
from durable_cli.actions.send import start_listeners
from durable_cli.model.operations import Operation
from durable_cli.model.runs import Claim
from durable_cli.store import claims, engines, inbox, operations, payloads, queues, scope
from durable_cli.store.database import Transaction

CLAIMED_BYTES = 8 * 2**20
# What an operation takes up in memory, apart from its texts.
_OPERATION_BYTES = 600


def gather(tx: Transaction, seat: Seat, demand: Demand, result: CommitResult) -> None:
    outlook = engines.outlook(tx)
    result.more_runs, result.next_wake = outlook.ready_runs, outlook.next_wake
    result.next_firing = outlook.next_firing
    _wake(tx, seat, result, outlook)
    if seat.scoped and (holders := scope.key_holders(tx)):
        scope.widen(tx, holders)
    granted = _grant_steps(tx, seat, demand, result, outlook.queued_steps)
    taken = []
    if demand.suspect is not None:
        claims.wake(tx, [demand.suspect])
        taken += claims.unowned(tx, [demand.suspect], CLAIMED_BYTES)
    if granted:
        taken += claims.unowned(tx, granted, CLAIMED_BYTES)
    if result.more_runs and demand.runs:
        in_line = claims.ready(tx, demand.runs, CLAIMED_BYTES, scoped=seat.scoped)
        result.more_runs = (
            len(in_line) == demand.runs or sum(len(run.input) for run in in_line) > CLAIMED_BYTES
        )
        taken = list({run.seq: run for run in taken + in_line}.values()) if taken else in_line
    if taken:
        result.arrivals = _load(tx, taken)
        claims.claim(tx, result.now, seat.epoch, [each.run for each in result.arrivals], seat.newest)
        result.more_runs |= len(result.arrivals) < len(taken)
    # A run that there was no room for comes through the line, and its step goes back to the front of its queue.
    if granted and claims.wake(tx, granted):
        result.more_runs = True


def _wake(tx: Transaction, seat: Seat, result: CommitResult, outlook: engines.Outlook) -> None:
    """Put in line the runs that a message, a timer or an event has made ready."""
    if outlook.fresh_mail:
        claims.wake_for_fresh_mail(tx, result.now)
        result.mail, result.more_runs = inbox.take_fresh(tx, seat.epoch), True
    if outlook.next_wake is not None and outlook.next_wake <= result.now:
        claims.wake_due(tx, result.now)
        result.more_runs, result.next_wake = True, engines.outlook(tx).next_wake
    if outlook.fresh_events and not seat.scoped:
        start_listeners(tx, result.now, seat.listeners)
        result.more_runs, result.next_wake = True, result.now  # there may be more of them


def _grant_steps(
    tx: Transaction, seat: Seat, demand: Demand, result: CommitResult, any_queued: bool
) -> list[int]:
    """Take steps out of their queues. Returns their runs."""
    if demand.queues:
        queues.declare(tx, demand.queues)
    queues.set_pace(tx, demand.pace)
    if not any_queued:
        return []
    result.backlogs = queues.with_backlog(tx, scoped=seat.scoped)
    result.grants = [
        (run, number, name)
        for name in result.backlogs
        if demand.steps.get(name)
        for run, number in queues.take(tx, name, demand.steps[name], scoped=seat.scoped)
    ]
    return [run for run, _, _ in result.grants]


def _load(tx: Transaction, taken: Sequence[Claim]) -> list[Arrival]:
    """The first of these runs with their journals, and as many more as fit in the bytes of one commit."""
    begun = [run.seq for run in taken if run.began_at is not None]
    payload_sizes = payloads.sizes(tx, begun) if begun else {}
    mail = inbox.unread(tx, [run.seq for run in taken])
    arrivals, total = [], 0
    with contextlib.closing(operations.journals(tx, begun)) as journals:
        for run in taken:
            journal: Sequence[Operation] = ()
            size = len(run.input)
            if run.began_at is not None:
                journal = next(journals)
                size += payload_sizes.get(run.seq, 0)
                size += sum(_OPERATION_BYTES + len(op.input) + len(op.output or "") for op in journal)
                if run.seq in payload_sizes:
                    payloads.attach(tx, journal)
            arrivals.append(Arrival(run, journal, mail.get(run.seq, ()), size))
            if (total := total + size) > CLAIMED_BYTES:
                break
    return arrivals
