"""When a schedule fires. Each time is a *slot*, in epoch milliseconds."""

from __future__ import annotations

import functools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from durable_cli.model.formats.documents import compact
from durable_cli.model.problems import InputError
from durable_cli.model.scheduling.cron import find_zone, parse_cron
from durable_cli.model.times import MINUTE, describe, field_millis, positive_millis, to_datetime


@dataclass(frozen=True)
class Cron:
    expression: str
    tz: str = "UTC"

    def __str__(self) -> str:
        return f"cron {' '.join(self.expression.split())}" + ("" if self.tz == "UTC" else f" {self.tz}")

    @classmethod
    def checked(cls, expression: object, tz: object) -> Cron:
        zone = getattr(tz, "key", "UTC" if tz is None else tz)
        if not isinstance(expression, str):
            raise InputError(
                f"cron: {expression!r:.80} is not text", 'give an expression such as "0 2 * * *"'
            )
        parse_cron(expression)
        return cls(expression, find_zone(str(zone)).key)

    def next_after(self, time: int) -> int:
        # Every slot is on a whole minute, so schedules with one expression share the answer.
        return _next_slot(self, time // MINUTE * MINUTE)


@dataclass(frozen=True)
class Every:
    """Fires on the multiples of its interval since the epoch, so a restart does not move it."""

    millis: int

    def __str__(self) -> str:
        return f"every {describe(self.millis, None)}"

    def next_after(self, time: int) -> int:
        return (time // self.millis + 1) * self.millis


@dataclass(frozen=True)
class Delay:
    """Fires once."""

    millis: int

    def __str__(self) -> str:
        return f"delay {describe(self.millis, None)}"


Recurring = Cron | Every
Trigger = Cron | Every | Delay


def trigger_of(cron: Any = None, tz: Any = None, every: Any = None, delay: Any = None) -> Trigger:
    if sum(each is not None for each in (cron, every, delay)) != 1:
        raise InputError("a schedule needs exactly one trigger", "give one of cron, every and delay")
    if cron is not None:
        return Cron.checked(cron, tz)
    if tz is not None:
        raise InputError("tz has a meaning only for cron", "leave it out, or use a cron expression")
    return Delay(field_millis(delay, "delay")) if every is None else Every(positive_millis(every, "every"))


def first_slot(trigger: Trigger, now: int) -> int:
    return now + trigger.millis if isinstance(trigger, Delay) else trigger.next_after(now)


def slots_after(trigger: Recurring, time: int) -> Iterator[int]:
    while True:
        time = trigger.next_after(time)
        yield time


def slot_before(trigger: Recurring, time: int, earliest: int) -> int:
    """The last slot before `time`, given that `earliest` is one. The work is bounded however far apart they are."""
    reach = MINUTE
    while time - reach > earliest and trigger.next_after(time - reach) >= time:
        reach *= 2
    low, high = trigger.next_after(max(time - reach, earliest - 1)), time
    while trigger.next_after(low) < high:
        middle = (low + high) // 2
        found = trigger.next_after(middle)
        low, high = (found, high) if found < high else (low, middle + 1)
    return low


def in_own_zone(trigger: Trigger, time: int) -> str:
    moment = to_datetime(time).astimezone(find_zone(trigger.tz if isinstance(trigger, Cron) else "UTC"))
    return moment.strftime("%a %Y-%m-%d %H:%M:%S %Z")


def dump_trigger(trigger: Trigger) -> str:
    return compact({"kind": type(trigger).__name__.lower(), **vars(trigger)})


@functools.lru_cache(maxsize=16384)
def load_trigger(text: str) -> Trigger:
    fields = json.loads(text)
    trigger: Trigger = {"cron": Cron, "every": Every, "delay": Delay}[fields.pop("kind")](**fields)
    return trigger


@functools.lru_cache(maxsize=16384)
def _next_slot(cron: Cron, time: int) -> int:
    return parse_cron(cron.expression).next_after(time, find_zone(cron.tz))
