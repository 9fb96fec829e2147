"""The shape of a place with no type hint, where each value goes by its class."""

from __future__ import annotations

import dataclasses
import functools
import gc
import math
from collections import deque
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime, time, timedelta, timezone
from decimal import Decimal
from itertools import compress
from numbers import Number
from typing import Any

from pydantic import BaseModel
from pydantic_core import TzInfo, to_json

from durable_cli.model.values.custom import BY_CLASS
from durable_cli.model.values.lowering import SECRETS, lowered, ordered
from durable_cli.model.values.notes import Note, entries_note, fields_note, items_note
from durable_cli.model.values.scalars import NAMES
from durable_cli.model.values.surveys import (
    SAFE_DEPTH,
    SAFE_INT,
    NoneType,
    Shape,
    Survey,
    are_held_once,
    survey_moment,
)

CONTAINERS: dict[type, str] = {tuple: "tuple", set: "set", frozenset: "frozenset"}

_TEXT_OR_CONSTANT = frozenset({str, bool, NoneType})
_NESTED = frozenset({dict, list, tuple})
_EQUAL_TO_OTHERS = (*NAMES, str, Number, Collection)
_LEAST_INT = -SAFE_INT
_ALWAYS_READ_BACK = {kind: name for kind, name in NAMES.items() if name in ("decimal", "uuid", "date")}


class Untyped(Shape):
    test = "(type(part) is str or part is None)"

    def survey(self, value: Any, found: Survey) -> Note:
        return _survey(value, found)

    def copy(self, value: Any) -> Any:
        return _copy(value) if type(value) in _NESTED else value

    def is_unshared(self, values: list[Any]) -> bool:
        while nested := list(compress(values, map(_NESTED.__contains__, map(type, values)))):
            values.clear()
            if not are_held_once(nested):
                return False
            values = gc.get_referents(*nested)
        return True

    def admits(self, kind: type) -> bool:
        return True


ANY = Untyped()


def survey_stranger(value: Any, found: Survey) -> Note:
    """For a value whose class is not the one that its hint names."""
    found.in_doubt = True
    found.lax_classes |= isinstance(value, _EQUAL_TO_OTHERS)
    return _survey(value, found)


def key_notes(keys: Iterable[Any], found: Survey) -> list[Note]:
    def note(key: Any) -> Note:
        if isinstance(key, str):
            return None
        own = _survey(key, found)
        if type(key) in NAMES:
            return own or NAMES[type(key)]
        return "key", to_json(lowered(key), inf_nan_mode="strings").decode(), own

    return list(map(note, keys))


def members_note(
    members: Mapping[Any, Any], of_keys: list[Note] | None, of_values: list[Note] | None
) -> Note:
    """Names outlast an edit of the type, and let a dict be read as a model. Other keys go by position."""
    if set(map(type, members)) <= {str}:
        return _named(tuple(members), tuple(of_values)) if of_values else None
    return entries_note(of_keys, of_values)


def has_lax_equality(kind: Any) -> bool:
    if dataclasses.is_dataclass(kind):
        is_generated = getattr(getattr(kind.__eq__, "__code__", None), "co_filename", "") == "<string>"
        is_whole = all(field.compare for field in dataclasses.fields(kind)) and not hasattr(
            kind, "__post_init__"
        )
        return not (is_generated and is_whole and "__eq__" in vars(kind))
    return kind is not dict and not getattr(kind.__eq__, "__module__", "").startswith("pydantic.")


def _survey(value: Any, found: Survey) -> Note:
    kind = type(value)
    if kind is list:
        found.needs_copy = True
        notes = _survey_each(value, found)
        return notes and items_note(None, notes)
    if kind is dict:
        found.needs_copy = True
        notes = _survey_each(value.values(), found)
        for key in value:
            if type(key) is not str:
                found.in_doubt = found.needs_lowering = True
                return members_note(value, key_notes(value, found), notes)
        return notes and _named(tuple(value), tuple(notes))
    if kind in _TEXT_OR_CONSTANT:
        return None
    return _ALWAYS_READ_BACK.get(kind) or (_survey_scalar if kind in NAMES else _survey_other)(value, found)


def _survey_each(parts: Collection[Any], found: Survey) -> list[Note] | None:
    """None if no part has a note. This loop is most of the cost of plain data."""
    notes, index = None, -1
    for part in parts:
        index += 1
        kind = type(part)
        if (
            kind is str
            or (kind is int and _LEAST_INT < part < SAFE_INT)
            or (kind is float and part - part == 0.0)
            or kind in _TEXT_OR_CONSTANT
        ):
            continue
        found.depth = depth = found.depth + 1
        if depth > SAFE_DEPTH:
            found.in_doubt = True
        if note := _survey(part, found):
            notes = notes or [None] * len(parts)
            notes[index] = note
        found.depth = depth - 1
    return notes


def _survey_scalar(value: Any, found: Survey) -> Note:
    kind = type(value)
    if kind is int:
        found.in_doubt |= not _LEAST_INT < value < SAFE_INT
        return None
    if kind is float and math.isfinite(value):
        return None
    if isinstance(value, datetime | time):
        found.needs_load |= type(value.tzinfo) is TzInfo
        return survey_moment(value, found, timezone) or (
            "datetime" if isinstance(value, datetime) else "time"
        )
    found.in_doubt |= kind in (float, timedelta)
    found.needs_lowering |= kind is bytes
    return NAMES[kind]


def _survey_other(value: Any, found: Survey) -> Note:
    kind = type(value)
    if kind not in CONTAINERS:
        found.in_doubt = True
        found.lax_classes |= isinstance(value, _EQUAL_TO_OTHERS)
    if custom := BY_CLASS.get(kind):
        found.needs_lowering = found.lax_equality = True
        return "custom", custom.name, _survey(custom.encode(value), found)
    if isinstance(value, set | frozenset):
        # A copy could have another order than a load gives.
        found.needs_lowering = found.needs_copy = found.needs_load = True
        return items_note(CONTAINERS.get(kind), _survey_each(ordered(value), found))
    if isinstance(value, list | tuple | deque):
        return items_note(CONTAINERS.get(kind), _survey_each(value, found))
    if isinstance(value, Mapping):
        return _survey(dict(value), found)
    if isinstance(value, SECRETS):
        found.secrets += (value,)
    elif isinstance(value, BaseModel) or dataclasses.is_dataclass(kind):
        return _survey_record(value, found)
    elif isinstance(value, datetime | Decimal):
        return _survey_scalar(value, found) if isinstance(value, datetime) else "decimal"
    return None


def _survey_record(value: Any, found: Survey) -> Note:
    found.lax_equality |= has_lax_equality(type(value))
    unset: tuple[str, ...] = ()
    if isinstance(value, BaseModel):
        fields = type(value).model_fields
        unset = tuple(name for name in fields if name not in value.model_fields_set)
        parts = {name: vars(value).get(name) for name, field in fields.items() if not field.exclude}
        parts |= getattr(value, "__pydantic_extra__", None) or {}
    else:
        parts = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return fields_note(unset, parts, _survey_each(parts.values(), found) or ())


def _named(names: tuple[str, ...], notes: tuple[Note, ...]) -> Note:
    return (_named_row if len(names) <= 64 and tuple not in map(type, notes) else fields_note)(
        (), names, notes
    )


# Rows that are alike have one note.
_named_row = functools.lru_cache(maxsize=256)(fields_note)


def _copy(value: Any) -> Any:
    if type(value) is dict:
        copy = value.copy()
        for key, part in value.items():
            if type(part) in _NESTED:
                copy[key] = _copy(part)
        return copy
    items = [_copy(part) if type(part) in _NESTED else part for part in value]
    return items if type(value) is list else tuple(items)
