"""The shapes of hinted types, apart from records."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Sequence
from datetime import date, datetime, time, timezone
from decimal import Decimal
from itertools import chain
from operator import attrgetter
from typing import Any
from uuid import UUID

from pydantic_core import TzInfo

from durable_cli.model.values.lowering import ordered
from durable_cli.model.values.notes import Note, items_note
from durable_cli.model.values.scalars import NAMES
from durable_cli.model.values.sources import survey_each_of
from durable_cli.model.values.surveys import (
    SAFE_DEPTH,
    SAFE_INT,
    NoneType,
    Shape,
    Survey,
    are_held_once,
    is_ordinary,
    survey_moment,
)
from durable_cli.model.values.unhinted import ANY, key_notes, members_note, survey_stranger

_TESTS: dict[type, str] = {
    NoneType: "part is None",
    str: "type(part) is str",
    bool: "type(part) is bool",
    int: f"type(part) is int and part.bit_length() < {SAFE_INT.bit_length()}",
    float: "type(part) is float and part - part == 0.0",
    Decimal: "type(part) is Decimal and part.is_finite()",
    UUID: "type(part) is UUID",
    date: "type(part) is date",
    datetime: "type(part) is datetime and not part.fold "
    "and (part.tzinfo is None or type(part.tzinfo) is TzInfo and not part.tzinfo.utcoffset(None))",
}
_FEW = 32
_EXACT_INT = 2**53


class Scalar(Shape):
    """`check` tests a value against the type's constraints."""

    def __init__(self, kinds: Collection[type], check: Callable[[Any], bool] | None = None) -> None:
        self.kinds = kinds
        self.copies = datetime in kinds
        self._check = check
        # As in `discount: Decimal = 0`, which loads as an equal value of the hint's class.
        self._takes_ints = check is None and set(kinds) in ({Decimal}, {float})
        if check is None and (tests := [_TESTS[kind] for kind in kinds if kind in _TESTS]):
            self.test = f"({' or '.join(tests)})"

    def survey(self, value: Any, found: Survey) -> Note:
        kind = type(value)
        if kind not in self.kinds:
            if not (kind is int and self._takes_ints and abs(value) < _EXACT_INT):
                return survey_stranger(value, found)
            found.needs_copy = found.needs_load = True
            return None
        if self._check and not self._check(value):
            found.in_doubt = True
        if kind is datetime or kind is time:
            return survey_moment(value, found, TzInfo)
        found.in_doubt |= not is_ordinary(value)
        return None

    def copy(self, value: Any) -> Any:
        if self.copies and type(zone := value.tzinfo) is timezone:
            # As a load would give it, so that a body cannot tell its first turn from a replay.
            return datetime.combine(value, value.time(), _as_loaded(zone))
        return value

    def copy_each(self, values: list[Any]) -> list[Any]:
        has_other_zone = self.copies and timezone in map(type, map(attrgetter("tzinfo"), values))
        return super().copy_each(values) if has_other_zone else values

    def is_unshared(self, values: list[Any]) -> bool:
        return True


NONE = Scalar({NoneType})


class Alias(Shape):
    """Stands for another shape."""

    def __init__(self, inner: Shape) -> None:
        self.inner = inner

    @property
    def kinds(self) -> Collection[type]:  # type: ignore[override]
        return self.inner.kinds

    def copy(self, value: Any) -> Any:
        return self.inner.copy(value)

    def is_unshared(self, values: list[Any]) -> bool:
        return not values or self.inner.is_unshared(values)

    def admits(self, kind: type) -> bool:
        return self.inner.admits(kind)

    def part(self, kind: type, key: str | int | None) -> Shape | None:
        return self.inner.part(kind, key)


class Doubted(Alias):
    """A type whose loading runs code that we cannot see into. It loads as something like `inner`."""

    def survey(self, value: Any, found: Survey) -> Note:
        found.in_doubt = True
        return self.inner.survey(value, found)


class Serialized(Doubted):
    """A type with a serializer of its own."""

    def survey(self, value: Any, found: Survey) -> Note:
        was, found.in_serializer = found.in_serializer, True
        note = super().survey(value, found)
        found.in_serializer = was
        return note


class Recursive(Alias):
    """A type's mention of itself. `inner` is set once that type is built."""

    def survey(self, value: Any, found: Survey) -> Note:
        found.depth += 1
        found.in_doubt |= found.depth > SAFE_DEPTH // 2
        note = self.inner.survey(value, found)
        found.depth -= 1
        return note


class Unseen(Shape):
    """A field that is left out of the JSON, and so is right only if it has its default."""

    def survey(self, value: Any, found: Survey) -> Note:
        found.in_doubt = True
        return None


class Registered(Shape):
    def __init__(self, kind: type) -> None:
        self.kinds = (kind,)

    def survey(self, value: Any, found: Survey) -> Note:
        return survey_stranger(value, found)


class Choice(Shape):
    """A union. `is_clear` says that a load is sure to pick the choice that the value's class belongs to."""

    def __init__(self, choices: Sequence[Shape], is_clear: bool) -> None:
        self._choices = choices
        self._is_clear = is_clear
        self._optional = choices[1] if len(choices) == 2 and choices[0] is NONE else None
        self.copies = any(choice.copies for choice in choices)
        if is_clear:
            self.test = f"({' or '.join(choice.test for choice in choices)})"

    @functools.cached_property
    def kinds(self) -> dict[type, Shape]:  # type: ignore[override]
        """Those that only one choice has. Worked out late, since a type may contain itself."""
        every = [(kind, choice) for choice in self._choices for kind in choice.kinds]
        return {kind: choice for kind, choice in every if sum(each is kind for each, _ in every) == 1}

    def survey(self, value: Any, found: Survey) -> Note:
        kind = type(value)
        choice = self.kinds.get(kind, self._optional)
        if choice is NONE or (choice and self._is_clear):
            return choice.survey(value, found)
        found.in_doubt = True
        # A scalar says what it is, in case the load takes its text for another choice.
        return (ANY if choice is None or kind in NAMES else choice).survey(value, found)

    def copy(self, value: Any) -> Any:
        return value if value is None else self.kinds.get(type(value), self._optional or ANY).copy(value)

    def is_unshared(self, values: list[Any]) -> bool:
        by_kind = {
            kind: [each for each in values if type(each) is kind]
            for kind in set(map(type, values)) - {NoneType}
        }
        values.clear()
        return all(
            self.kinds.get(kind, self._optional or ANY).is_unshared(some) for kind, some in by_kind.items()
        )

    def admits(self, kind: type) -> bool:
        return any(choice.admits(kind) for choice in self._choices)

    def part(self, kind: type, key: str | int | None) -> Shape | None:
        return self.kinds.get(kind, self._optional or ANY).part(kind, key)


class Items(Shape):
    """A list, a set, or a tuple of any length."""

    def __init__(self, kind: type, item: Shape, lengths: range | None = None) -> None:
        self.kinds = (kind,)
        self._item = item
        self._lengths = lengths
        self._survey_each = survey_each_of(item)

    def survey(self, value: Any, found: Survey) -> Note:
        kind = type(value)
        if kind not in self.kinds:
            return survey_stranger(value, found)
        if self._lengths is not None and len(value) not in self._lengths:
            found.in_doubt = True
        if kind is not tuple:
            found.needs_copy = True
        if kind is set or kind is frozenset:
            # A copy could have another order than a load gives.
            found.needs_lowering = found.needs_load = True
            found.in_doubt |= not isinstance(self._item, Scalar)
            value = ordered(value)
        notes = self._survey_each(value, found)
        return items_note(None, notes) if any(notes) else None

    def copy(self, value: Any) -> Any:
        if len(value) > _FEW:
            return type(value)(self._item.copy_each(list(value)))
        return type(value)(map(self._item.copy, value) if self._item.copies else value)

    def is_unshared(self, values: list[Any]) -> bool:
        if not self._item.copies:
            return tuple in self.kinds or are_held_once(values)
        return are_held_once(values) and self._item.is_unshared(list(chain.from_iterable(values)))

    def part(self, kind: type, key: str | int | None) -> Shape:
        return self._item


class Positions(Shape):
    """A tuple with a type for each place."""

    def __init__(self, kind: type, items: Sequence[Shape]) -> None:
        self.kinds = (kind,)
        self._items = items

    def survey(self, value: Any, found: Survey) -> Note:
        if type(value) not in self.kinds or len(value) != len(self._items):
            return survey_stranger(value, found)
        return items_note(
            None, [item.survey(part, found) for item, part in zip(self._items, value, strict=True)]
        )

    def copy(self, value: Any) -> Any:
        return tuple(item.copy(part) for item, part in zip(self._items, value, strict=True))

    def part(self, kind: type, key: str | int | None) -> Shape | None:
        return self._items[key] if isinstance(key, int) and key < len(self._items) else None


class Members(Shape):
    """A dict with one type for all its keys, and one for its values."""

    def __init__(self, kind: type, key: Shape, member: Shape) -> None:
        self.kinds = (kind,)
        self._key = key
        self._member = member
        self._survey_keys, self._survey_members = survey_each_of(key), survey_each_of(member)
        self._has_plain_keys = type(key) is Scalar and set(key.kinds) in ({str}, {int}, {UUID}, {date})

    def survey(self, value: Any, found: Survey) -> Note:
        if type(value) not in self.kinds:
            return survey_stranger(value, found)
        if type(value) is dict and self._key is ANY and self._member is ANY:
            return ANY.survey(value, found)
        found.needs_copy = True
        of_keys, of_members = None, self._survey_members(value.values(), found)
        if self._key is not ANY:
            of_keys = self._survey_keys(value, found)
            found.in_doubt |= not self._has_plain_keys
        elif not set(map(type, value)) <= {str}:
            found.in_doubt = found.needs_lowering = True
            of_keys = key_notes(value, found)
        return members_note(value, of_keys, of_members) if any(of_members) or any(of_keys or ()) else None

    def copy(self, value: Any) -> Any:
        if not self._member.copies:
            return value.copy()
        return dict(zip(value, map(self._member.copy, value.values()), strict=True))

    def is_unshared(self, values: list[Any]) -> bool:
        return are_held_once(values) and self._member.is_unshared(
            list(chain.from_iterable(map(dict.values, values)))
        )

    def part(self, kind: type, key: str | int | None) -> Shape:
        return self._key if key is None else self._member


@functools.lru_cache(maxsize=256)
def _as_loaded(zone: timezone) -> TzInfo:
    return TzInfo(zone.utcoffset(None).total_seconds())
