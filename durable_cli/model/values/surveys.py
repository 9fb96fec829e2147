"""What a look through a value finds, and the base of the shapes that do the looking.

A survey either proves that the value would load as it is, or says that it is in doubt. A value in doubt is loaded
and compared, so a shape may always give up, and must never vouch for what it does not know.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Collection
from datetime import datetime, time, timedelta, timezone
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from pydantic_core import TzInfo

from durable_cli.model.values.notes import Note
from durable_cli.model.values.scalars import NAMES, zone_name

NoneType = type(None)
# Beyond these, pydantic's reader may refuse what its writer wrote.
SAFE_DEPTH, SAFE_INT = 40, 2**512
# Until 1972, some zones' offsets had seconds, which pydantic drops.
_SAFE_YEAR = 1973


class Survey:
    """What was found in one value."""

    in_doubt = False
    # Some class in it has an `==` that may overlook a field.
    lax_equality = False
    # Some part is not of its hint's class, and could equal one that is, as a subclass of `str` does.
    lax_classes = False
    # It has sets, or parts with no hint, that the usual serializer would not write as the notes say.
    needs_lowering = False
    # The value itself cannot stand for its stored copy.
    needs_copy = False
    # Nor can `Shape.copy` make that copy.
    needs_load = False
    # A time in it has a zone of another class than a load gives.
    needs_other_zone = False
    secrets: tuple[Any, ...] = ()
    depth = 0
    # The part in hand is written by a user's serializer, which may move a time to another zone.
    in_serializer = False


class Shape:
    """What the values at one place of a type need noted, checked and copied."""

    # The classes that are at home here. Values of any other are in doubt.
    kinds: Collection[type] = ()
    # Source code that is true only of a `part` that needs no note, check or copy. It saves most calls of `survey`.
    test = "False"
    # Whether `copy` ever returns anything but its argument.
    copies = True

    def survey(self, value: Any, found: Survey) -> Note:
        raise NotImplementedError

    def copy(self, value: Any) -> Any:
        """Only for a value that a survey has proved."""
        return value

    def copy_each(self, values: list[Any]) -> list[Any]:
        """Quicker than one by one, where there are many. It may return the list that it is given."""
        return list(map(self.copy, values)) if self.copies else values

    def is_unshared(self, values: list[Any]) -> bool:
        """Whether each of these proved values, and all in it that can change, is held only by its place.

        `values` is a list of its own, which may be emptied.
        """
        return not self.copies

    def admits(self, kind: type) -> bool:
        """Whether a note may turn what was loaded here into this class."""
        return kind in self.kinds

    def part(self, kind: type, key: str | int | None) -> Shape | None:
        """The shape of a field, an item or a member of a loaded value of this class. With no key, that of its keys."""
        return None


def are_held_once(values: list[Any]) -> bool:
    """Besides by this list. A reference that is about to go counts too, which only costs a copy."""
    return _most_references(values) <= _HELD_ONCE


def _most_references(values: list[Any]) -> int:
    return max(map(sys.getrefcount, values), default=0)


_PLACE: list[Any] = [[]]
_HELD_ONCE = _most_references(_PLACE.copy())


def is_ordinary(value: Any) -> bool:
    """Whether a scalar of this size is sure to be read as it is written."""
    kind = type(value)
    if kind is int:
        return bool(-SAFE_INT < value < SAFE_INT)
    if kind is float:
        return math.isfinite(value)
    if kind is Decimal:
        return bool(value.is_finite())
    return kind is not timedelta or abs(value.days) < 999_999


def survey_moment(moment: datetime | time, found: Survey, loaded_zone: type) -> Note:
    """`loaded_zone` is the class that a load gives a bare offset."""
    zone, name = moment.tzinfo, None
    if zone is None:
        pass
    elif type(moment) is datetime and type(zone) in (TzInfo, timezone):
        if type(zone) is not loaded_zone:
            found.needs_copy = found.needs_other_zone = True
        offset = zone.utcoffset(None)
        if offset and offset % _MINUTE:
            found.in_doubt = True
    else:
        name = zone_name(zone)
        if not (name and type(zone) is ZoneInfo and type(moment) is datetime and moment.year >= _SAFE_YEAR):
            found.in_doubt = True
    if found.in_serializer and type(moment) is datetime and (offset := moment.utcoffset()) is not None:
        return "zone", NAMES[datetime], name, moment.fold, int(offset.total_seconds())
    if name or moment.fold:
        return "zone", NAMES[datetime if isinstance(moment, datetime) else time], name, moment.fold
    return None


_MINUTE = timedelta(minutes=1)
