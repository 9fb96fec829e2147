"""Brings schedules back to a clock that has been set back, so that they do not wait for the time it had."""

from __future__ import annotations

import contextlib

from durable_cli.model.problems import InputError
from durable_cli.model.records.messages import Mail
from durable_cli.model.scheduling.schedules import Record, Schedule, due_time
from durable_cli.model.scheduling.triggers import Delay, first_slot, slots_after
from durable_cli.model.times import HOUR, iso, was_ahead
from durable_cli.store import holds, inbox, runs, schedules
from durable_cli.store.database import Transaction
from durable_cli.store.inbox import Letter

# A clock that goes back by more than this is taken to have been wrong, as cron takes it.
_CORRECTION = 3 * HOUR


def rewind(tx: Transaction, now: int) -> None:
    names = [
        each.name for each in schedules.waiting_beyond(tx, now) if _earlier_slot(tx, each, now) is not None
    ]
    holds.schedules(tx, names)
    for schedule in schedules.named(tx, names):
        if (slot := _earlier_slot(tx, schedule, now)) is not None:
            reason = f"the clock was set back, so the next slot is {iso(slot)}"
            schedules.move_on(tx, [(schedule.name, slot, due_time(schedule.name, schedule.policy, slot))])
            schedules.record(tx, [(schedule, [Record(now, "rewound", reason=reason)])])
    # A run that began to wait by the wrong clock would hold up its schedule just as long.
    for seq in {seq for seq, began in schedules.timers_in_lines(tx) if was_ahead(began, now)}:
        if not runs.end_back_off(tx, now, seq):
            inbox.post(tx, [Letter(seq, now, Mail.HURRY)])


def _earlier_slot(tx: Transaction, schedule: Schedule, now: int) -> int | None:
    """The first slot that is still to come and has not fired, if the schedule is waiting for a later one."""
    # One whose next time cannot be worked out any more is paused when it comes due.
    with contextlib.suppress(InputError):
        return _first_unfired(tx, schedule, now)
    return None


def _first_unfired(tx: Transaction, schedule: Schedule, now: int) -> int | None:
    trigger, awaited = schedule.trigger, schedule.next_slot or 0
    soonest = first_slot(trigger, now)
    if soonest >= awaited:
        return None
    if isinstance(trigger, Delay):
        return soonest
    fired = schedules.keep_early_firings(tx, schedule.name, now)
    after = now
    if awaited - soonest <= _CORRECTION:
        # Of the slots before its history begins, nothing says whether they have fired.
        after = max(now, (schedules.first_recorded_slot(tx, schedule.name) or awaited) - 1)
    slot = next(slot for slot in slots_after(trigger, after) if slot not in fired)
    return slot if slot < awaited else None
