"""Five-field cron expressions, with Debian cron's rules for days and for daylight saving.

croniter finds the next wall-clock time. It is given only checked lists of numbers and naive times, because it
accepts expressions that cannot be meant and misplaces firings around a change of offset.
"""

from __future__ import annotations

import calendar
import copy
import functools
import heapq
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from durable_cli.model.problems import InputError, did_you_mean
from durable_cli.model.times import to_datetime, to_epoch

if TYPE_CHECKING:
    from croniter import croniter

_ALIASES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "sunday monday tuesday wednesday thursday friday saturday"
_FORM = "give five fields (minute, hour, day of month, month, day of week), such as '30 2 * * mon-fri'"
_ITEM = re.compile(r"(?:\*|([0-9]{1,4}|[a-z]+)(?:-([0-9]{1,4}|[a-z]+))?)(?:/([0-9]{1,4}))?")


class _Field(NamedTuple):
    name: str
    least: int
    most: int
    words: str = ""


_FIELDS = (
    _Field("minute", 0, 59),
    _Field("hour", 0, 23),
    _Field("day of month", 1, 31),
    _Field("month", 1, 12, _MONTHS),
    _Field("day of week", 0, 7, _WEEKDAYS),
)


@dataclass(frozen=True)
class CronRule:
    # The wall-clock times are those of any of these plain expressions, each with its day fields ANDed.
    alternatives: tuple[str, ...]
    # Neither minute nor hour starts with *. Such a job runs once a day however the clock is changed.
    fixed_time: bool

    def next_after(self, after: int, zone: ZoneInfo) -> int:
        moment = to_datetime(after)
        # If the clock is about to go back, wall times that have passed will come round again.
        offsets = [each.astimezone(zone).utcoffset() for each in (moment, moment + timedelta(days=1))]
        start = (moment + min(offset or timedelta() for offset in offsets)).replace(tzinfo=None)
        found: list[int] = []
        for wall in heapq.merge(*(_wall_times(each, start) for each in self.alternatives)):
            instants = self._instants(wall, zone)
            found += [instant for instant in instants if instant > after]
            if instants and instants[0] > after:
                break
        return min(found)

    def _instants(self, wall: datetime, zone: ZoneInfo) -> list[int]:
        first, second = (to_epoch(wall.replace(tzinfo=zone, fold=fold)) for fold in (0, 1))
        if first == second:
            return [first]
        if first < second:  # a repeated time
            return [first] if self.fixed_time else [first, second]
        return [_end_of_gap(second, first, zone)] if self.fixed_time else []


@functools.lru_cache(maxsize=16384)
def parse_cron(expression: str) -> CronRule:
    text = _ALIASES.get(expression.strip().lower(), expression)
    parts = text.lower().split()
    if len(parts) != len(_FIELDS) or len(text) > 1000:
        raise _wrong_form(expression, parts)
    minutes, hours, days, months, weekdays = (
        _values(part, field, expression) for part, field in zip(parts, _FIELDS, strict=True)
    )
    weekdays = {day % 7 for day in weekdays}
    every_day, every_weekday = set(range(1, 32)), set(range(7))
    either_is_star = parts[2].startswith("*") or parts[4].startswith("*")
    choices = [(days, weekdays)] if either_is_star else [(days, every_weekday), (every_day, weekdays)]
    longest_month = max(calendar.monthrange(2000, month)[1] for month in months)
    alternatives = tuple(
        " ".join(map(_plain, (minutes, hours, on_days, months, on_weekdays), (60, 24, 31, 12, 7)))
        for on_days, on_weekdays in choices
        if min(on_days) <= longest_month
    )
    if not alternatives:
        raise InputError(
            f"cron {expression!r} never fires: that month has no such day", "correct the day of month"
        )
    return CronRule(alternatives, not (parts[0].startswith("*") or parts[1].startswith("*")))


@functools.lru_cache(maxsize=1024)
def find_zone(name: str) -> ZoneInfo:
    # Checked against the list, since ZoneInfo would also open files such as `localtime`, which differ by host.
    if name != "UTC" and name not in _zone_names():
        raise InputError(
            f"tz: there is no time zone {name!r:.80}{did_you_mean(name, _places())}",
            "give an IANA name, such as Europe/Berlin or UTC",
        )
    return ZoneInfo(name)


@functools.cache
def _zone_names() -> set[str]:
    return available_timezones() - {"localtime"}


def _places() -> list[str]:
    """An abbreviation that is one letter away, such as EST for CEST, is hours away."""
    return [name for name in _zone_names() if "/" in name or name == "UTC"]


def _plain(values: set[int], possible: int) -> str:
    return "*" if len(values) == possible else ",".join(map(str, sorted(values)))


@functools.lru_cache(maxsize=1024)
def _expanded(expression: str) -> croniter:
    from croniter import croniter

    return croniter(expression, day_or=False, max_years_between_matches=50)


def _wall_times(expression: str, start: datetime) -> Iterator[datetime]:
    times = copy.copy(_expanded(expression))
    times.set_current(start, force=True)
    while True:
        yield times.get_next(datetime)


def _end_of_gap(before: int, after: int, zone: ZoneInfo) -> int:
    """The instant, between these two, at which the clock jumps."""
    low, high = before // 1000, after // 1000
    new_offset = datetime.fromtimestamp(high, UTC).astimezone(zone).utcoffset()
    while high - low > 1:
        middle = (low + high) // 2
        has_jumped = datetime.fromtimestamp(middle, UTC).astimezone(zone).utcoffset() == new_offset
        low, high = (low, middle) if has_jumped else (middle, high)
    return high * 1000


def _values(text: str, field: _Field, expression: str) -> set[int]:
    def refusal(problem: str, hint: str = "") -> InputError:
        allowed = f"use {field.least}-{field.most}{' or names' * bool(field.words)}, with * , - and /"
        return InputError(f"cron {expression!r}, {field.name}: {problem}", hint or allowed)

    def number(word: str) -> int:
        names = {
            name[:length]: n
            for n, name in enumerate(field.words.split(), field.least)
            for length in (3, None)
        }
        value = int(word) if word.isdigit() else names.get(word, -1)
        if not field.least <= value <= field.most:
            raise refusal(f"{word!r} is {'out of range' if word.isdigit() else 'not understood'}")
        return value

    values: set[int] = set()
    for item in text.split(","):
        if not (parts := _ITEM.fullmatch(item)):
            raise refusal(f"{item!r} is not understood")
        first = number(parts[1]) if parts[1] else field.least
        last = number(parts[2]) if parts[2] else field.most if parts[3] or not parts[1] else first
        last = 7 if field.words == _WEEKDAYS and last == 0 < first else last
        step = int(parts[3] or 1)
        if last < first:
            raise refusal(f"{item!r} runs backwards", "write it as two ranges, with a comma between them")
        if not 0 < step <= field.most - field.least + 1:
            raise refusal(
                f"a step of {step} does not fit", "for an interval that cron cannot express, use every"
            )
        values.update(range(first, last + 1, step))
    return values


def _wrong_form(expression: str, parts: list[str]) -> InputError:
    problem, hint = f"has {len(parts)} field{'s' * (len(parts) != 1)}, not 5", _FORM
    if parts and parts[0].startswith("@"):
        problem = "is not a time"
        hint = f"use one of {', '.join(_ALIASES)}; to run once after each start, declare a delay"
    elif parts and "tz=" in parts[0]:
        problem, hint = "has a time zone in front", "give the zone as tz"
    elif len(parts) > 5 and not re.fullmatch(r"[0-9*?/,-]+|(sun|mon|tue|wed|thu|fri|sat)\S*", parts[5]):
        hint = "give only the five fields of the time, without a user or a command"
    elif len(parts) == 6:
        hint = "tools disagree on where seconds stand, so they are not taken; for seconds, use every"
    return InputError(f"cron {expression!r:.200} {problem}", hint)
