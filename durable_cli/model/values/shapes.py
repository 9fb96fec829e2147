"""What each type needs noted, checked and copied, decided once from its schema.

A shape takes a *column*: all the values at one place of a type, such as the price of every line of an order. So the
loops run inside builtins, and the cost in Python depends on the size of the type, not of the value.

A survey either proves that the value would load as it is, or says that it is in doubt. A value in doubt is loaded
and compared, so a shape may always give up, and must never vouch for what it does not know.
"""

from __future__ import annotations

import dataclasses
import functools
import math
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime, time, timedelta, timezone
from decimal import Decimal
from itertools import chain, compress, islice, repeat
from operator import attrgetter, is_, itemgetter
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import BaseModel
from pydantic_core import TzInfo, to_json

from durable_cli.model.values.custom import BY_CLASS
from durable_cli.model.values.lowering import SECRETS, lowered, ordered
from durable_cli.model.values.notes import Note, entries_note, fields_note, items_note
from durable_cli.model.values.scalars import NAMES, zone_name

Column = Sequence[Any]
# A note for each value of a column, or None if none has any.
Notes = Sequence[Note] | None

NoneType = type(None)
CONTAINERS: dict[type, str] = {tuple: "tuple", set: "set", frozenset: "frozenset"}
# Beyond these, pydantic's reader may refuse what its writer wrote.
_SAFE_DEPTH, _SAFE_BITS = 60, 4096
# Until 1972, some zones' offsets had seconds, which pydantic drops.
_SAFE_YEAR = 1973
_TEXT_OR_CONSTANT = frozenset({str, bool, NoneType})

_zone_of, _fold_of, _year_of = attrgetter("tzinfo"), attrgetter("fold"), attrgetter("year")
_dict_of, _set_fields_of = attrgetter("__dict__"), attrgetter("__pydantic_fields_set__")
_flatten = chain.from_iterable


class Survey:
    """What was found in one value."""

    in_doubt = False
    # Some class in it has an `==` that may overlook a field.
    lax_equality = False
    # It has sets, or parts with no hint, that the usual serializer would not write as the notes say.
    needs_lowering = False
    # The value itself cannot stand for its stored copy.
    needs_copy = False
    # Nor can `Shape.copy` make that copy.
    needs_load = False
    secrets: tuple[Any, ...] = ()
    depth = 0


class Shape:
    # The classes that are at home here. Values of any other are in doubt.
    kinds: Collection[type] = ()

    def survey(self, values: Column, found: Survey) -> Notes:
        kinds = set(map(type, values))
        if len(kinds) == 1:
            return self._survey_kind(kinds.pop(), values, found)
        return _by_kind(values, kinds, lambda kind, some: self._survey_kind(kind, some, found))

    def _survey_kind(self, kind: type, values: Column, found: Survey) -> Notes:
        if kind in self.kinds:
            return self.survey_own(kind, values, found)
        found.in_doubt = True
        return ANY.survey_own(kind, values, found)

    def survey_own(self, kind: type, values: Column, found: Survey) -> Notes:
        return None

    def copy(self, values: Column) -> Column:
        """Only for values that a survey has proved. Returns `values` itself if none needs a copy."""
        return values

    def admits(self, kind: type) -> bool:
        """Whether a note may turn what was loaded here into this class."""
        return kind in self.kinds

    def part(self, kind: type, key: str | int | None) -> Shape:
        """The shape of a field, an item or a member of a loaded value of this class. With no key, that of its keys."""
        return ANY


class Scalar(Shape):
    """`check` tests a column against the type's constraints."""

    def __init__(self, kinds: Collection[type], check: Callable[[Column], bool] | None = None) -> None:
        self.kinds = kinds
        self._check = check

    def survey_own(self, kind: type, values: Column, found: Survey) -> Notes:
        if self._check and not self._check(values):
            found.in_doubt = True
        if kind is str:
            return None
        if kind is datetime or kind is time:
            return _survey_moments(kind, values, found, TzInfo)
        if (test := _ORDINARY.get(kind)) and not test(values):
            found.in_doubt = True
        return None

    def copy(self, values: Column) -> Column:
        if datetime not in self.kinds or timezone not in map(type, map(_zone_of, values)):
            return values
        # As a load would give them, so that a body cannot tell its first turn from a replay.
        return [
            each.replace(tzinfo=_as_loaded(each.tzinfo)) if type(each.tzinfo) is timezone else each
            for each in values
        ]


class Doubted(Shape):
    """A type whose loading runs code that we cannot see into. It loads as something like `inner`."""

    def __init__(self, inner: Shape) -> None:
        self._inner = inner

    @property
    def kinds(self) -> Collection[type]:  # type: ignore[override]
        return self._inner.kinds

    def survey(self, values: Column, found: Survey) -> Notes:
        found.in_doubt = True
        return self._inner.survey(values, found)

    def admits(self, kind: type) -> bool:
        return self._inner.admits(kind)

    def part(self, kind: type, key: str | int | None) -> Shape:
        return self._inner.part(kind, key)


class Choice(Shape):
    """A union. `is_clear` says that a load is sure to pick the choice that the value's class belongs to."""

    def __init__(self, choices: Sequence[Shape], is_clear: bool) -> None:
        self._choices = choices
        self._is_clear = is_clear
        self._optional = choices[1] if len(choices) == 2 and choices[0] is NONE else None

    @functools.cached_property
    def kinds(self) -> dict[type, Shape]:  # type: ignore[override]
        """Worked out late, since a type may contain itself."""
        every = [(kind, choice) for choice in self._choices for kind in choice.kinds]
        owners = {kind: {id(choice) for each, choice in every if each is kind} for kind, _ in every}
        return {kind: choice for kind, choice in every if len(owners[kind]) == 1}

    def _survey_kind(self, kind: type, values: Column, found: Survey) -> Notes:
        if kind is NoneType and kind in self.kinds:
            return None
        choice = self.kinds.get(kind)
        if self._is_clear and (choice := choice or self._optional):
            return choice.survey(values, found)
        found.in_doubt = True
        # A scalar says what it is, in case the load takes its text for another choice.
        return (ANY if choice is None or kind in NAMES else choice).survey(values, found)

    def copy(self, values: Column) -> Column:
        def copy_kind(kind: type, some: Column) -> Column:
            return self.kinds.get(kind, self._optional or ANY).copy(some)

        return _by_kind(values, set(map(type, values)), copy_kind) or values

    def admits(self, kind: type) -> bool:
        return any(choice.admits(kind) for choice in self._choices)

    def part(self, kind: type, key: str | int | None) -> Shape:
        return self.kinds.get(kind, self._optional or ANY).part(kind, key)


class Items(Shape):
    """A list, a set, or a tuple of any length."""

    def __init__(self, kind: type, item: Shape, lengths: range | None = None) -> None:
        self.kinds = (kind,)
        self._kind = kind
        self._item = item
        self._lengths = lengths

    def survey_own(self, kind: type, values: Column, found: Survey) -> Notes:
        if self._lengths is not None and not all(map(self._lengths.__contains__, map(len, values))):
            found.in_doubt = True
        if kind in (set, frozenset) and not isinstance(self._item, Scalar):
            found.in_doubt = True
        return _survey_items(kind, values, found, self._item, None)

    def copy(self, values: Column) -> Column:
        items = _joined(values)
        copies = self._item.copy(items)
        if copies is items:
            return list(map(self._kind, values))
        return list(map(self._kind, _split(copies, values)))

    def part(self, kind: type, key: str | int | None) -> Shape:
        return self._item


class Positions(Shape):
    """A tuple with a type for each place."""

    def __init__(self, kind: type, items: Sequence[Shape]) -> None:
        self.kinds = (kind,)
        self._items = items

    def survey_own(self, kind: type, values: Column, found: Survey) -> Notes:
        if set(map(len, values)) != {len(self._items)}:
            found.in_doubt = True
            return ANY.survey_own(kind, values, found)
        columns = [
            _deeper(item, each, found)
            for item, each in zip(self._items, zip(*values, strict=True), strict=True)
        ]
        return _combined(columns, len(values), lambda row: items_note(None, row))

    def copy(self, values: Column) -> Column:
        if not (values and self._items):
            return values
        columns = zip(self._items, zip(*values, strict=True), strict=True)
        return list(zip(*(item.copy(column) for item, column in columns), strict=True))

    def part(self, kind: type, key: str | int | None) -> Shape:
        return self._items[key] if isinstance(key, int) and key < len(self._items) else ANY


class Members(Shape):
    """A dict with one type for all its keys, and one for its values."""

    def __init__(self, kind: type, key: Shape, value: Shape) -> None:
        self.kinds = (kind,)
        self._key = key
        self._value = value

    def survey_own(self, kind: type, values: Column, found: Survey) -> Notes:
        return _survey_members(
            values if kind is dict else list(map(dict, values)), found, self._key, self._value
        )

    def copy(self, values: Column) -> Column:
        members = list(_flatten(map(dict.values, values)))
        copies = self._value.copy(members)
        if copies is members:
            return list(map(dict.copy, values))
        return list(map(dict, map(zip, values, _split(copies, values))))

    def part(self, kind: type, key: str | int | None) -> Shape:
        return self._key if key is None else self._value


class Record(Shape):
    """A model, a dataclass or a TypedDict. Its `fields` are filled in later, since they may lead back to it."""

    def __init__(self, kind: type, *, is_simple: bool) -> None:
        self.kinds = (kind,)
        self.fields: dict[str, Shape] = {}
        # Whether loading it does nothing but set its fields.
        self.is_simple = is_simple
        self._kind: Any = kind
        self._is_model = issubclass(kind, BaseModel)
        self._is_root = getattr(kind, "__pydantic_root_model__", False)
        self._has_dict = self._is_model or not any(vars(base).get("__slots__") for base in kind.__mro__)
        self._has_lax_equality = _has_lax_equality(kind)

    def survey_own(self, kind: type, values: Column, found: Survey) -> Notes:
        found.needs_copy = True
        found.lax_equality |= self._has_lax_equality
        states, fields = self._states(values), self.fields
        try:
            columns = [list(map(itemgetter(name), states)) for name in fields]
            is_regular = sum(map(len, states)) == len(fields) * len(states)
        except KeyError:
            columns, is_regular = [[state.get(name) for state in states] for name in fields], False
        if not (is_regular and self.is_simple):
            found.in_doubt = True
        if kind is dict or not self._has_dict:
            found.needs_load = True
        found.depth += 1
        found.in_doubt |= found.depth > _SAFE_DEPTH
        notes = [shape.survey(column, found) for shape, column in zip(fields.values(), columns, strict=True)]
        found.depth -= 1
        if self._is_model:
            notes += self._unset(values, found), self._extras(values, found)
        return _combined(notes, len(values), self._note)

    def _states(self, values: Column) -> Column:
        if self._kind is dict:
            return values
        if self._has_dict:
            return list(map(_dict_of, values))
        return [{name: getattr(each, name) for name in self.fields} for each in values]

    def _unset(self, values: Column, found: Survey) -> Notes:
        given, names = list(map(_set_fields_of, values)), self.fields.keys()
        if given.count(given[0]) == len(given):
            if given[0] == names:
                return None
            found.in_doubt |= not given[0] <= names
            return [tuple(name for name in names if name not in given[0])] * len(given)
        given = list(map(frozenset, given))
        unset = {each: tuple(name for name in names if name not in each) for each in set(given)}
        found.in_doubt |= not all(each <= names for each in unset)
        return list(map(unset.__getitem__, given))

    def _extras(self, values: Column, found: Survey) -> Notes:
        if self.is_simple:
            return None
        return ANY.survey([getattr(each, "__pydantic_extra__", None) for each in values], found)

    def _note(self, row: Sequence[Note]) -> Note:
        unset, extras = row[len(self.fields) :] if self._is_model else ((), None)
        note = fields_note(unset or (), self.fields, row)
        return ("fields", unset or (), (*(note[2] if note else ()), *extras[2])) if extras else note

    def copy(self, values: Column) -> Column:
        if not values:
            return values
        states = list(map(dict.copy, map(_dict_of, values)))
        for name, shape in self._changing:
            column = list(map(itemgetter(name), states))
            if (copies := shape.copy(column)) is not column:
                _drain(map(dict.__setitem__, states, repeat(name), copies))
        made = list(map(object.__new__, repeat(self._kind, len(values))))
        if not self._is_model:
            _drain(map(object.__setattr__, made, repeat("__dict__"), states))
            return made
        _drain(map(_set_dict, made, states))
        _drain(map(_set_given, made, map(set.copy, map(_set_fields_of, values))))
        if not self._is_root:
            _drain(map(_set_extra, made, repeat(None)))
            _drain(map(_set_private, made, repeat(None)))
        return made

    @functools.cached_property
    def _changing(self) -> list[tuple[str, Shape]]:
        return [
            (name, shape)
            for name, shape in self.fields.items()
            if not isinstance(shape, Scalar) or datetime in shape.kinds
        ]

    def part(self, kind: type, key: str | int | None) -> Shape:
        return self.fields.get(key, ANY) if isinstance(key, str) else ANY


class Unseen(Shape):
    """A field that is left out of the JSON, and so is right only if it has its default."""

    def survey(self, values: Column, found: Survey) -> Notes:
        found.in_doubt = True
        return None


class Untyped(Shape):
    """A place with no type hint, where each value goes by its class."""

    def survey(self, values: Column, found: Survey) -> Notes:
        kinds = set(map(type, values))
        if kinds <= _TEXT_OR_CONSTANT:
            return None
        if len(kinds) == 1:
            return self.survey_own(kinds.pop(), values, found)
        return _by_kind(
            values, kinds - _TEXT_OR_CONSTANT, lambda kind, some: self.survey_own(kind, some, found)
        )

    def survey_own(self, kind: type, values: Column, found: Survey) -> Notes:
        if kind in _TEXT_OR_CONSTANT:
            return None
        if kind in NAMES:
            return self._survey_scalars(kind, values, found)
        found.needs_copy = found.needs_load = True
        if kind is dict:
            return _survey_members(values, found, self, self)
        if kind is list or kind in CONTAINERS:
            return _survey_items(kind, values, found, self, CONTAINERS.get(kind))
        found.in_doubt = True
        if custom := BY_CLASS.get(kind):
            found.needs_lowering = found.lax_equality = True
            notes = _deeper(self, list(map(custom.encode, values)), found) or [None] * len(values)
            return [("custom", custom.name, note) for note in notes]
        if issubclass(kind, SECRETS):
            found.secrets += tuple(values)
            return None
        if issubclass(kind, BaseModel) or dataclasses.is_dataclass(kind):
            return _untyped_record(kind).survey_own(kind, values, found)
        if issubclass(kind, Mapping):
            return _survey_members(list(map(dict, values)), found, self, self)
        if issubclass(kind, list | tuple | set | frozenset | deque):
            return _survey_items(kind, values, found, self, None)
        if issubclass(kind, datetime):
            return self._survey_scalars(datetime, values, found)
        return None

    def _survey_scalars(self, kind: type, values: Column, found: Survey) -> Notes:
        name = NAMES[kind]
        if kind is int or kind is float:
            if _ORDINARY[kind](values):
                return None
            found.in_doubt = found.needs_lowering = True
            return [name if kind is float and not math.isfinite(each) else None for each in values]
        if kind is datetime or kind is time:
            zones = _survey_moments(kind, values, found, timezone)
            found.needs_load |= found.needs_copy
            if zones:
                return [zone or name for zone in zones]
        elif kind is bytes:
            found.needs_lowering = True
        elif kind is timedelta:
            found.in_doubt = True
        return [name] * len(values)

    def admits(self, kind: type) -> bool:
        return True


ANY = Untyped()
NONE = Scalar({NoneType})

_ORDINARY: dict[type, Callable[[Column], bool]] = {
    int: lambda values: max(map(int.bit_length, values)) < _SAFE_BITS,
    float: lambda values: all(map(math.isfinite, values)),
    Decimal: lambda values: all(map(Decimal.is_finite, values)),
    timedelta: lambda values: max(map(abs, values)).days < 999_999,
}

_set_dict, _set_given, _set_extra, _set_private = (
    vars(BaseModel)[name].__set__
    for name in ("__dict__", "__pydantic_fields_set__", "__pydantic_extra__", "__pydantic_private__")
)


def key_notes(keys: Column, found: Survey) -> Notes:
    """For keys with no type hint."""

    def note(key: Any) -> Note:
        if isinstance(key, str):
            return None
        (own,) = ANY.survey([key], found) or [None]
        if type(key) in NAMES:
            return own or NAMES[type(key)]
        return "key", to_json(lowered(key), inf_nan_mode="strings").decode(), own

    return list(map(note, keys))


def _survey_moments(kind: type, values: Column, found: Survey, loaded_zone: type) -> Notes:
    """`loaded_zone` is the class that a load gives a bare offset."""
    zones, is_folded = list(map(_zone_of, values)), any(map(_fold_of, values))
    classes = set(map(type, zones)) - {NoneType}
    if not (classes or is_folded):
        return None
    if kind is time or not classes <= {ZoneInfo, TzInfo, timezone}:
        found.in_doubt = True
    else:
        found.needs_copy |= not classes <= {ZoneInfo, loaded_zone}
        found.in_doubt |= ZoneInfo in classes and min(map(_year_of, values)) < _SAFE_YEAR
        found.in_doubt |= not all(map(_is_ordinary_zone, set(zones)))
    if classes <= {TzInfo, timezone} and not is_folded:
        return None
    names = {key: zone_name(zone) for key, zone in dict(zip(map(id, zones), zones, strict=True)).items()}
    pairs = list(zip(map(names.__getitem__, map(id, zones)), map(_fold_of, values), strict=True))
    notes = {pair: ("zone", NAMES[kind], *pair) if any(pair) else None for pair in set(pairs)}
    return list(map(notes.__getitem__, pairs))


def _is_ordinary_zone(zone: Any) -> bool:
    if type(zone) is ZoneInfo:
        return zone.key is not None
    return zone is None or not zone.utcoffset(None).total_seconds() % 60


@functools.lru_cache(maxsize=256)
def _as_loaded(zone: timezone) -> TzInfo:
    return TzInfo(zone.utcoffset(None).total_seconds())


def _survey_items(kind: type, values: Column, found: Survey, item: Shape, container: str | None) -> Notes:
    found.needs_copy |= kind is not tuple
    if issubclass(kind, set | frozenset):
        # A copy could have another order than a load gives.
        found.needs_lowering = found.needs_load = True
        values = list(map(ordered, values))
    notes = _deeper(item, _joined(values), found)
    if notes is None:
        return [items_note(container, None)] * len(values) if container else None
    return [items_note(container, some) for some in _split(notes, values)]


def _survey_members(values: Column, found: Survey, key: Shape, member: Shape) -> Notes:
    found.needs_copy = True
    notes = _deeper(member, list(_flatten(map(dict.values, values))), found)
    is_named = set(map(type, _flatten(values))) <= {str}
    of_keys = None
    if key is not ANY:
        of_keys = key.survey(list(_flatten(values)), found)
        found.in_doubt |= not is_named and set(key.kinds) != {int}
    elif not is_named:
        found.in_doubt = found.needs_lowering = True
        of_keys = key_notes(list(_flatten(values)), found)
    if not (notes or of_keys):
        return None
    if is_named and notes:
        rows = list(zip(map(tuple, values), map(tuple, _split(notes, values)), strict=True))
        made = {row: fields_note((), *row) for row in set(rows)}
        return list(map(made.__getitem__, rows))
    nothing = [None] * sum(map(len, values))
    return [
        fields_note((), each, some) if set(map(type, each)) <= {str} else entries_note(keys, some)
        for each, keys, some in zip(
            values, _split(of_keys or nothing, values), _split(notes or nothing, values), strict=True
        )
    ]


def _deeper(shape: Shape, values: Column, found: Survey) -> Notes:
    if not values:
        return None
    found.depth += 1
    found.in_doubt |= found.depth > _SAFE_DEPTH
    notes = shape.survey(values, found)
    found.depth -= 1
    return notes


def _by_kind(
    values: Column, kinds: Iterable[type], work: Callable[[type, Column], Column | None]
) -> Column | None:
    """Has `work` done for the values of each class, and puts what it gives back in their order."""
    classes = list(map(type, values))
    results: list[Any] | None = None
    for kind in kinds:
        chosen = list(map(is_, classes, repeat(kind)))
        if some := work(kind, list(compress(values, chosen))):
            results = results or [None] * len(values)
            _drain(map(results.__setitem__, compress(range(len(values)), chosen), some))
    return results


def _combined(columns: Sequence[Notes], count: int, make: Callable[[Sequence[Note]], Note]) -> Notes:
    """One note for each row of these columns."""
    if not any(columns):
        return None
    if all(each is None or each.count(each[0]) == count for each in columns):
        note = make([each and each[0] for each in columns])
        return note and [note] * count
    rows = list(zip(*(each or repeat(None, count) for each in columns), strict=True))
    made = {row: make(row) for row in set(rows)}
    return list(map(made.__getitem__, rows))


def _joined(containers: Column) -> Column:
    only = containers[0] if len(containers) == 1 else None
    return only if type(only) is list else list(_flatten(containers))


def _split(flat: Column, containers: Column) -> Iterable[Column]:
    if len(containers) == 1:
        return [flat]
    return map(list, map(islice, repeat(iter(flat)), map(len, containers)))


_drain = deque[Any](maxlen=0).extend


def _has_lax_equality(kind: Any) -> bool:
    if dataclasses.is_dataclass(kind):
        # Its `==` sees only the fields, and may have been written by hand.
        return True
    return kind is not dict and kind.__eq__.__module__.partition(".")[0] != "pydantic"


@functools.lru_cache(maxsize=256)
def _untyped_record(kind: Any) -> Record:
    record = Record(kind, is_simple=False)
    if issubclass(kind, BaseModel):
        record.fields = {
            name: Unseen() if field.exclude else ANY for name, field in kind.model_fields.items()
        }
    else:
        record.fields = {field.name: ANY for field in dataclasses.fields(kind)}
    return record
