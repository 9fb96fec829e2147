"""Adds, changes and removes schedules."""

from __future__ import annotations

import itertools
import shlex
from collections.abc import Sequence

from durable_cli.actions.fire import start_recorded
from durable_cli.model.problems import Conflict, DurableError, InputError, NotFound, did_you_mean
from durable_cli.model.records.runs import new_run_id
from durable_cli.model.scheduling.schedules import (
    Record,
    Schedule,
    Spec,
    check_schedule_name,
    due_time,
    load_policy,
    missed_by_pause,
)
from durable_cli.model.scheduling.triggers import Delay, first_slot, load_trigger, slots_after
from durable_cli.store import engines, holds, schedules
from durable_cli.store.database import Transaction

MOST_BACKFILLED = 10_000


def find_schedule(tx: Transaction, name: str) -> Schedule:
    schedule = schedules.get(tx, check_schedule_name(name))
    if schedule is None:
        raise NotFound(
            f"no schedule is named {name!r}{did_you_mean(name, schedules.names(tx))}",
            "see them with: durable schedules list. A declared one is known once the daemon has started with it",
        )
    return schedule


def _held(tx: Transaction, name: str) -> Schedule:
    holds.schedules(tx, [check_schedule_name(name)])
    return find_schedule(tx, name)


def add(tx: Transaction, now: int, spec: Spec) -> Schedule:
    holds.declarations(tx)
    if schedules.get(tx, spec.name):
        raise Conflict(
            f"there is a schedule named {spec.name!r} already", "remove it first, or choose another name"
        )
    _save(tx, spec, first_slot(load_trigger(spec.trigger), now), declared=False)
    return find_schedule(tx, spec.name)


def remove(tx: Transaction, now: int, name: str) -> None:
    holds.declarations(tx)
    if _held(tx, name).declared and not _is_left_over(tx, name):
        raise DurableError(
            f"schedule {name!r} is declared in code or in the settings, so the next start would bring it back",
            f"delete it there, or stop it now with: durable schedules pause {shlex.quote(name)}",
        )
    schedules.delete(tx, name)


def _is_left_over(tx: Transaction, name: str) -> bool:
    """Whether engines are at work and none declares it, as after its application was retired."""
    stored = [engines.declarations(tx, each.id) for each in engines.roster(tx) if each.serves]
    return bool(stored) and all(row[0] != name for each in stored for row in each.get("schedules", ()))


def set_paused(tx: Transaction, now: int, name: str, *, paused: bool) -> Schedule:
    """The slots that pass during a pause are not made up for. A one-shot still fires."""
    schedule = _held(tx, name)
    if bool(schedule.paused) != paused:
        schedules.set_paused(tx, name, paused)
        records = (
            [*missed_by_pause(schedule, now), Record(now, "paused")] if paused else [Record(now, "resumed")]
        )
        schedules.record(tx, [(schedule, records)])
        if not paused and not isinstance(schedule.trigger, Delay):
            slot = max(schedule.trigger.next_after(now), schedule.next_slot or 0)
            schedules.move_on(tx, [(name, slot, due_time(name, schedule.policy, slot))])
    return find_schedule(tx, name)


def trigger(tx: Transaction, now: int, name: str, id: str) -> str:
    """Start a run now, even if the schedule is paused. Returns its id."""
    start_recorded(tx, now, [(_held(tx, name), [Record(now, "triggered", now, id)])])
    return id


def past_slots(tx: Transaction, now: int, name: str, since: int, until: int) -> list[int]:
    """The past slots from `since` up to but not including `until`."""
    schedule = find_schedule(tx, name)
    if isinstance(schedule.trigger, Delay):
        raise InputError(
            f"schedule {name!r} fires once, so it has no slots to fill", "use: durable schedules trigger"
        )
    if until <= since:
        raise InputError("the range ends before it begins", "give a start that is earlier than the end")
    # From `next_slot` on, slots are the daemon's to fire.
    end = min(until, now + 1, until if schedule.paused else schedule.next_slot or until)
    in_range = itertools.takewhile(lambda slot: slot < end, slots_after(schedule.trigger, since - 1))
    slots = list(itertools.islice(in_range, MOST_BACKFILLED + 1))
    if len(slots) > MOST_BACKFILLED:
        raise InputError(f"that range has more than {MOST_BACKFILLED:,} slots", "fill it in several parts")
    return slots


def backfill(tx: Transaction, now: int, name: str, slots: Sequence[int]) -> list[str]:
    """Start a run for each of these slots that has had none. Returns their ids."""
    schedule = _held(tx, name)
    records = [Record(now, "backfilled", slot, new_run_id()) for slot in without_runs(tx, name, slots)]
    start_recorded(tx, now, [(schedule, records)])
    return [record.run_id or "" for record in records]


def without_runs(tx: Transaction, name: str, slots: Sequence[int]) -> list[int]:
    had = schedules.slots_with_runs(tx, name, slots[0], slots[-1]) if slots else set()
    return [slot for slot in slots if slot not in had]


def reconcile(tx: Transaction, now: int, declared: Sequence[Spec], *, is_start: bool) -> None:
    """Store these declared schedules. One-shots count anew from a daemon's start."""
    changed = _differing(tx, declared, is_start)
    if changed and tx.is_concurrent:
        holds.schedules(tx, [spec.name for spec, _ in changed])
        changed = _differing(tx, [spec for spec, _ in changed], is_start)
    for spec, kept in changed:
        _save(
            tx, spec, kept.next_slot if kept else first_slot(load_trigger(spec.trigger), now), declared=True
        )


def _differing(
    tx: Transaction, declared: Sequence[Spec], is_start: bool
) -> list[tuple[Spec, Schedule | None]]:
    """Those that are not stored as they are, each with the stored one if its next slot stays."""
    stored = {schedule.name: schedule for schedule in schedules.named(tx, [spec.name for spec in declared])}
    found: list[tuple[Spec, Schedule | None]] = []
    for spec in declared:
        old = stored.get(spec.name)
        if not old or old.trigger_text != spec.trigger or (is_start and isinstance(old.trigger, Delay)):
            found.append((spec, None))
        elif (old.workflow, old.data_text, old.policy_text, old.declared) != (*spec[2:], True):
            found.append((spec, old))
    return found


def _save(tx: Transaction, spec: Spec, slot: int | None, *, declared: bool) -> None:
    schedules.save(tx, spec, declared, slot, due_time(spec.name, load_policy(spec.policy), slot))
