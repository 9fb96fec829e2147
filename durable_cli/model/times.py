"""Durations and times. Inside durable both are whole milliseconds, times since the epoch."""

from __future__ import annotations

import functools
import math
import re
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from durable_cli.model.problems import InputError

Duration = int | float | timedelta | str
Time = datetime | int | float
Clock = Callable[[], int]

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
LONGEST = 1000 * 365 * DAY

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LATEST = (datetime(9000, 1, 1, tzinfo=UTC) - _EPOCH) // timedelta(milliseconds=1)
_UNITS = {
    spelling: millis
    for millis, spellings in {
        1: "ms msec millisecond milliseconds",
        SECOND: "s sec secs second seconds",
        MINUTE: "m min mins minute minutes",
        HOUR: "h hr hrs hour hours",
        DAY: "d day days",
        7 * DAY: "w week weeks",
    }.items()
    for spelling in spellings.split()
}
_NUMBER = r"(?:[0-9]{1,20}(?:\.[0-9]{1,20})?|\.[0-9]{1,20})"
_PART = re.compile(rf"({_NUMBER})\s*([A-Za-z]+)(?:,?\s+)?")
_CALENDAR_UNIT = re.compile(r"[0-9]\s*(mo|months?|y|yrs?|years?)\b", re.IGNORECASE)
_HINT = (
    "give seconds as a number, or text in ms, s, m, h, d or w, such as 1h30m or '7 days'; at most 1,000 years"
)
_CALENDAR_HINT = "months and years vary in length, so give days, such as '30 days', or use ctx.sleep_until"


def wall_clock() -> int:
    return time.time_ns() // 1_000_000


def was_ahead(reading: int, now: int) -> bool:
    """Whether an earlier reading came from a clock that was ahead.

    Past a week it is likelier that the clock is wrong now, as it is on a machine that has booted without one.
    """
    return SECOND < reading - now <= 7 * DAY


def to_millis(duration: Duration) -> int:
    """A duration in milliseconds, rounded up so that no wait is shorter than asked."""
    if isinstance(duration, str):
        millis = _parse_duration(duration.strip())
    elif isinstance(duration, timedelta):
        millis = duration.total_seconds() * SECOND
    elif isinstance(duration, int | float) and not isinstance(duration, bool):
        millis = duration * SECOND
    else:
        millis = math.nan
    if not 0 <= millis <= LONGEST:
        is_of_calendar = isinstance(duration, str) and _CALENDAR_UNIT.search(duration)
        raise InputError(f"{duration!r:.80} is not a duration", _CALENDAR_HINT if is_of_calendar else _HINT)
    return math.ceil(round(millis, 3))


def wait_millis(duration: Duration) -> int:
    """Like `to_millis`. What is left until a deadline may be less than nothing, and then the wait is over at once."""
    seconds = duration.total_seconds() if isinstance(duration, timedelta) else duration
    return 0 if isinstance(seconds, int | float) and seconds < 0 else to_millis(duration)


def field_millis(duration: Duration, field: str) -> int:
    """Like `to_millis`, with an error that names the field."""
    try:
        return to_millis(duration)
    except InputError as error:
        raise InputError(f"{field}: {error.message}", error.hint) from None


def positive_millis(duration: Duration, field: str) -> int:
    """The duration given for `field`, which makes no sense as zero."""
    if not (millis := field_millis(duration, field)):
        raise InputError(f"{field} must be longer than zero", "give a duration such as 200ms or 1h30m")
    return millis


def _parse_duration(text: str) -> float:
    if re.fullmatch(_NUMBER, text):
        return float(text) * SECOND
    total, position = 0.0, 0
    # A capital M means months in some tools and minutes in others.
    while (part := _PART.match(text, position)) and part[2] != "M":
        total += float(part[1]) * _UNITS.get(part[2].lower(), math.nan)
        position = part.end()
    return total if text and position == len(text) else math.nan


def to_epoch(moment: Time, *, round_down: bool = False) -> int:
    """A time in epoch milliseconds, rounded up so that nothing happens before it.

    `round_down` gives what a clock reads at that moment, for a time that things are to come after.
    """
    if isinstance(moment, datetime):
        if moment.utcoffset() is None:
            raise InputError(f"{moment.isoformat()} has no time zone", "pass tzinfo, such as datetime.UTC")
        whole, rest = divmod(moment - _EPOCH, timedelta(milliseconds=1))
        moment = whole + 0.5 if rest else whole
    if isinstance(moment, bool) or not isinstance(moment, int | float) or not 0 <= moment <= _LATEST:
        raise InputError(
            f"{moment!r:.80} is not a time between the years 1970 and 9000",
            "give an aware datetime or epoch milliseconds",
        )
    # Less than a microsecond is the error of a float, such as `timestamp() * 1000`.
    return (math.floor if round_down else math.ceil)(round(moment, 3))


def parse_time(text: str, *, round_down: bool = False) -> int:
    """ISO 8601, in local time where it has no offset, or epoch milliseconds."""
    text = text.strip()
    # Shorter numbers would be times in 1970: they are epoch seconds, given by mistake.
    if re.fullmatch(r"[0-9]{12,20}", text):
        return to_epoch(int(text))
    try:
        if re.fullmatch(r"[0-9]{9,}", text):
            raise ValueError
        return to_epoch(_read_iso(text).astimezone(UTC), round_down=round_down)
    except (ValueError, OverflowError):
        raise InputError(
            f"{text!r:.80} is not a time",
            "use ISO 8601, such as 2030-05-01T09:00 or 2030-05-01T07:00Z, or epoch milliseconds",
        ) from None


def _read_iso(text: str) -> datetime:
    """Also as durable prints a time: after a weekday, and before UTC or the name of the local zone."""
    printed = re.fullmatch(r"(?:[A-Za-z]{3} )?([0-9-]{10} [0-9:]{5,8}) ([A-Za-z]{2,5})", text)
    if not printed:
        return datetime.fromisoformat(text)
    moment = datetime.fromisoformat(printed[1])
    # The name tells the two hours apart that a change of the clocks gives the same numbers.
    for reading in (moment.replace(tzinfo=UTC), moment.astimezone(), moment.replace(fold=1).astimezone()):
        if reading.tzname() == printed[2].upper():
            return reading
    raise ValueError(printed[2])


def parse_time_or_age(text: str, now: int, *, round_down: bool = False) -> int:
    """A time, or a duration with a unit that counts back from now."""
    if not text.strip().isdigit() and (age := _parse_duration(text.strip())) <= LONGEST:
        return max(now - math.ceil(age), 0)
    try:
        return parse_time(text, round_down=round_down)
    except InputError as error:
        raise InputError(error.message, f"{error.hint}; or a duration such as 2h for that long ago") from None


def to_datetime(epoch: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=min(epoch, _LATEST))


def iso(moment: datetime | int | None) -> str | None:
    """A time as it stands in JSON."""
    if moment is None:
        return None
    return _iso_of_epoch(moment) if isinstance(moment, int) else _iso(moment.astimezone(UTC))


@functools.lru_cache(maxsize=64)
def _iso_of_epoch(epoch: int) -> str:
    """What one commit stores has one time, so neighbours in an answer mostly share theirs."""
    return _iso(to_datetime(epoch))


def _iso(when: datetime) -> str:
    precision = "milliseconds" if when.microsecond else "seconds"
    return when.isoformat(timespec=precision).replace("+00:00", "Z")


def describe(millis: int, parts: int | None = 2) -> str:
    """A duration in its largest units, for people. With `parts=None` it is exact."""
    if parts and SECOND <= millis < 10 * SECOND:
        return f"{millis // 10 / 100:g}s"
    pieces: list[str] = []
    for unit, size in (("d", DAY), ("h", HOUR), ("m", MINUTE), ("s", SECOND), ("ms", 1)):
        count, millis = divmod(millis, size)
        if count or pieces:
            pieces.append(f"{count}{unit}" if count and not (parts and pieces and size == 1) else "")
    return "".join(pieces[:parts]) or "0ms"
