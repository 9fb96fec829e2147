"""The engine's one transaction: store what all runs did since the last one, and bring back what is new.

The time is read once the write lock is held. Every message acknowledged before that time is therefore in
the news, and every later one carries a later time. The engine fires timers only up to this watermark, so a
timer never overtakes a message that came first.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from durable_cli.actions.cancel import cancel_children
from durable_cli.actions.conclude import conclude
from durable_cli.actions.finish import Finish, answer_joins
from durable_cli.actions.retry import revive_child
from durable_cli.actions.send import answer_event_waits, start_listeners
from durable_cli.actions.start import start_each
from durable_cli.model.events import Shape
from durable_cli.model.messages import Message
from durable_cli.model.operations import Attempt, Operation
from durable_cli.model.problems import Conflict, DurableError
from durable_cli.model.queues import Queue
from durable_cli.model.runs import Claim, NewRun
from durable_cli.model.times import Clock
from durable_cli.store import claims, engines, inbox, operations, queues, runs, scope, singletons, statistics
from durable_cli.store.database import Transaction

_CLAIMED_BYTES = 16 * 2**20
_QUICK_BEAT, _SLOW_BEAT = 100, 5000


class Superseded(DurableError):
    """Another engine has taken over the database."""


class Seat(NamedTuple):
    """Which engine commits, and what it can run."""

    epoch: int
    clock: Clock
    newest: Mapping[str, int]
    listeners: Mapping[str, Sequence[str]]
    scoped: bool


@dataclass(slots=True)
class Changes:
    """What runs did. Every entry starts with its run's sequence number."""

    added: list[operations.Row] = field(default_factory=list)
    changed: list[operations.Row] = field(default_factory=list)
    new_inputs: list[tuple[int, int, str]] = field(default_factory=list)
    attempts: list[Attempt] = field(default_factory=list)
    consumed: list[tuple[int, int]] = field(default_factory=list)
    set_aside: list[tuple[int, int, str]] = field(default_factory=list)
    spawns: list[tuple[int, int, NewRun]] = field(default_factory=list)
    revived: list[tuple[int, str, str | None]] = field(default_factory=list)
    inputs: list[tuple[int, str]] = field(default_factory=list)
    joins: list[tuple[int, int, str]] = field(default_factory=list)
    child_cancels: list[tuple[int, int, str]] = field(default_factory=list)
    event_waits: list[tuple[int, str, Shape, str]] = field(default_factory=list)
    # Of several for one run, the last counts.
    states: list[tuple[int, str]] = field(default_factory=list)
    standings: list[tuple[int, str, str | None]] = field(default_factory=list)
    traces: list[tuple[int, str | None]] = field(default_factory=list)
    acquitted: list[tuple[int]] = field(default_factory=list)
    keyed: list[tuple[int, str]] = field(default_factory=list)
    releases: list[tuple[int, int | None]] = field(default_factory=list)
    finishes: list[Finish] = field(default_factory=list)

    def without(self, revoked: set[int]) -> Changes:
        lists: list[list[Any]] = [getattr(self, each.name) for each in dataclasses.fields(self)]
        return Changes(*([entry for entry in entries if entry[0] not in revoked] for entries in lists))


@dataclass(slots=True)
class Demand:
    """What the engine has room for, and what it knows that belongs to no run."""

    runs: int = 0
    suspect: int | None = None
    steps: Mapping[str, int] = field(default_factory=dict)
    queues: Sequence[Queue] = ()
    pace: Mapping[str, float] = field(default_factory=dict)
    attempt_totals: Sequence[tuple[str, str, int, int, int]] = ()
    stamp: int = 0


class Arrival(NamedTuple):
    run: Claim
    journal: Sequence[Operation]
    mail: Sequence[Message]


@dataclass(slots=True)
class News:
    now: int
    make_way: bool
    revoked: set[int]
    # Runs whose end was not stored, because a cancel had been acknowledged first.
    overtaken: set[int] = field(default_factory=set)
    spawned: Sequence[tuple[int, int, str, Conflict | None]] = ()
    mail: Sequence[Message] = ()
    arrivals: Sequence[Arrival] = ()
    grants: Sequence[tuple[int, int, str]] = ()
    backlogs: Sequence[str] = ()
    more_runs: bool = False
    next_wake: int | None = None
    next_firing: int | None = None
    stamp: int = 0


def commit(tx: Transaction, seat: Seat, changes: Changes, demand: Demand) -> News:
    now = seat.clock()
    epoch, beat_at, make_way, fresh_mail = engines.standing(tx)
    _check_epoch(seat, epoch)
    news = News(now, make_way, inbox.take_revoked(tx) if fresh_mail else set())
    changes = changes.without(news.revoked) if news.revoked else changes
    _store_journals(tx, changes)
    _carry_out(tx, seat, changes, news)
    _store_runs(tx, changes, news)
    _gather(tx, seat, demand, news)
    statistics.count_attempts(tx, demand.attempt_totals)
    news.stamp = _beat(tx, now, abs(now - beat_at), demand.stamp)
    return news


def check_seat(tx: Transaction, seat: Seat) -> None:
    """For every other transaction of an engine."""
    _check_epoch(seat, engines.standing(tx)[0])


def _beat(tx: Transaction, now: int, age: int, stamp: int) -> int:
    """Show that the engine makes progress: seldom when all is idle, and often while other processes write,
    because only a write of the engine's own checkpoints the WAL. Returns the database's change stamp."""
    if age < _QUICK_BEAT:
        return stamp
    latest = tx.change_stamp()
    if latest != stamp or age >= _SLOW_BEAT:
        engines.beat(tx, now)
    return latest


def _check_epoch(seat: Seat, epoch: int) -> None:
    if epoch != seat.epoch:
        raise Superseded(
            "another engine has taken over the database, so this one has stopped",
            "was the lock file deleted? Run only one daemon on a database",
        )


def _store_journals(tx: Transaction, changes: Changes) -> None:
    operations.insert(tx, changes.added)
    operations.update(tx, changes.changed)
    if changes.new_inputs:
        operations.replace_inputs(tx, changes.new_inputs)
    if changes.attempts:
        operations.add_attempts(tx, changes.attempts)
    if changes.consumed:
        inbox.consume(tx, [id for _, id in changes.consumed])
    for _, id, problem in changes.set_aside:
        inbox.set_aside(tx, id, problem)


def _carry_out(tx: Transaction, seat: Seat, changes: Changes, news: News) -> None:
    now = news.now
    if spawns := changes.spawns:
        conflicts = start_each(tx, now, [child for _, _, child in spawns])
        news.spawned = [
            (run, number, child.id, conflicts.get(n)) for n, (run, number, child) in enumerate(spawns)
        ]
    for _, child_id, cut in changes.revived:
        revive_child(tx, now, child_id, cut)
    if changes.joins:
        answer_joins(tx, now, changes.joins)
    if changes.child_cancels:
        cancel_children(tx, now, changes.child_cancels)
    if changes.event_waits:
        answer_event_waits(tx, changes.event_waits)
    if seat.scoped:
        attached = [child.id for _, _, child in spawns if not child.detached]
        if (
            needed := attached
            + [child for _, _, child in changes.joins]
            + [child for _, child, _ in changes.revived]
        ):
            scope.widen(tx, needed)


def _store_runs(tx: Transaction, changes: Changes, news: News) -> None:
    runs.set_state(tx, list(dict(changes.states).items()))
    runs.set_standing(tx, list({standing[0]: standing for standing in changes.standings}.values()))
    runs.set_inputs(tx, changes.inputs)
    runs.set_traces(tx, changes.traces)
    claims.acquit(tx, changes.acquitted)
    claims.release(tx, changes.releases)
    if changes.keyed:
        singletons.take_keys(tx, changes.keyed)
    if changes.finishes:
        news.overtaken = conclude(tx, news.now, changes.finishes)


def _gather(tx: Transaction, seat: Seat, demand: Demand, news: News) -> None:
    now, outlook = news.now, engines.outlook(tx)
    news.more_runs, news.next_wake, news.next_firing = (
        outlook.ready_runs,
        outlook.next_wake,
        outlook.next_firing,
    )
    if outlook.fresh_events and not seat.scoped:
        start_listeners(tx, now, seat.listeners)
        news.more_runs, news.next_wake = True, now
    if outlook.fresh_mail:
        claims.wake_for_fresh_mail(tx, now)
        news.mail, news.more_runs = inbox.take_fresh(tx, seat.epoch), True
    if outlook.next_wake is not None and outlook.next_wake <= now:
        claims.wake_due(tx, now)
        news.more_runs = True
        news.next_wake = now if outlook.fresh_events and not seat.scoped else engines.outlook(tx).next_wake
    if seat.scoped and (holders := scope.key_holders(tx)):
        scope.widen(tx, holders)
    taken = _grant_steps(tx, seat, demand, news, outlook.queued_steps)
    if demand.suspect is not None:
        claims.wake(tx, [demand.suspect])
        taken += claims.unowned(tx, [demand.suspect])
    if news.more_runs and demand.runs:
        next_in_line = claims.ready(tx, demand.runs, _CLAIMED_BYTES, scoped=seat.scoped)
        full = (
            len(next_in_line) == demand.runs or sum(len(run.input) for run in next_in_line) > _CLAIMED_BYTES
        )
        news.more_runs = full
        taken = list({run.seq: run for run in taken + next_in_line}.values()) if taken else next_in_line
    if taken:
        news.arrivals = _claim(tx, seat, now, taken)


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
