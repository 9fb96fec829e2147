"""The second half of a commit: fetches new mail, and as much work as the engine has room for."""

from __future__ import annotations

from collections.abc import Sequence

from durable_cli.actions.exchange import Arrival, Demand, News, Seat
from durable_cli.actions.send import start_listeners
from durable_cli.model.runs import Claim
from durable_cli.store import claims, engines, inbox, operations, queues, scope
from durable_cli.store.database import Transaction

_CLAIMED_BYTES = 16 * 2**20


def gather(tx: Transaction, seat: Seat, demand: Demand, news: News) -> None:
    outlook = engines.outlook(tx)
    news.more_runs, news.next_wake = outlook.ready_runs, outlook.next_wake
    news.next_firing = outlook.next_firing
    _wake(tx, seat, news, outlook)
    if seat.scoped and (holders := scope.key_holders(tx)):
        scope.widen(tx, holders)
    taken = _grant_steps(tx, seat, demand, news, outlook.queued_steps)
    if demand.suspect is not None:
        claims.wake(tx, [demand.suspect])
        taken += claims.unowned(tx, [demand.suspect])
    if news.more_runs and demand.runs:
        in_line = claims.ready(tx, demand.runs, _CLAIMED_BYTES, scoped=seat.scoped)
        news.more_runs = (
            len(in_line) == demand.runs or sum(len(run.input) for run in in_line) > _CLAIMED_BYTES
        )
        taken = list({run.seq: run for run in taken + in_line}.values()) if taken else in_line
    if taken:
        news.arrivals = _claim(tx, seat, news.now, taken)


def _wake(tx: Transaction, seat: Seat, news: News, outlook: engines.Outlook) -> None:
    """Put in line the runs that a message, a timer or an event has made ready."""
    if outlook.fresh_mail:
        claims.wake_for_fresh_mail(tx, news.now)
        news.mail, news.more_runs = inbox.take_fresh(tx, seat.epoch), True
    if outlook.next_wake is not None and outlook.next_wake <= news.now:
        claims.wake_due(tx, news.now)
        news.more_runs, news.next_wake = True, engines.outlook(tx).next_wake
    if outlook.fresh_events and not seat.scoped:
        start_listeners(tx, news.now, seat.listeners)
        news.more_runs, news.next_wake = True, news.now  # there may be more of them


def _grant_steps(tx: Transaction, seat: Seat, demand: Demand, news: News, any_queued: bool) -> list[Claim]:
    """Take steps out of their queues. Returns those of their runs that are not in memory."""
    if demand.queues:
        queues.declare(tx, demand.queues)
    queues.set_pace(tx, demand.pace)
    if not any_queued:
        return []
    news.backlogs = queues.with_backlog(tx, scoped=seat.scoped)
    news.grants = [
        (run, number, name)
        for name in news.backlogs
        if demand.steps.get(name)
        for run, number in queues.take(tx, name, demand.steps[name], scoped=seat.scoped)
    ]
    return claims.unowned(tx, [run for run, _, _ in news.grants]) if news.grants else []


def _claim(tx: Transaction, seat: Seat, now: int, taken: Sequence[Claim]) -> list[Arrival]:
    claims.claim(tx, now, seat.epoch, taken, seat.newest)
    begun = [run.seq for run in taken if run.began_at is not None]
    journals = operations.journals(tx, begun) if begun else {}
    mail = inbox.unread(tx, [run.seq for run in taken])
    return [Arrival(run, journals.get(run.seq, ()), mail.get(run.seq, ())) for run in taken]
