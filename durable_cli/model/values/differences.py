"""Finds the field at which two values differ."""

from __future__ import annotations

import dataclasses
import enum
import functools
from collections import deque
from collections.abc import Iterable, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from numbers import Number
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from durable_cli.model.values.custom import BY_CLASS
from durable_cli.model.values.lowering import SECRETS, ordered

Path = tuple[int | str, ...]

# In place of a part that the copy lacks.
LOST = object()
_PLAIN = (str, bytes, Number, date, time, timedelta, UUID, enum.Enum)
_DEEPEST_ATTRIBUTE = 4
_SCALARS = frozenset({str, int, float, bool, type(None), Decimal, datetime})


@dataclasses.dataclass(frozen=True)
class Difference:
    path: Path
    original: Any
    copy: Any


def format_path(path: Iterable[int | str]) -> str:
    """A path the way code would spell it: `items[0].quantity`."""
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).removeprefix(".")


class Rigour(enum.IntEnum):
    # As below, and a model's field that neither has set may differ, as a new id does.
    GIVEN = -2
    # A set is the same as a list of its items, which is how plain JSON holds it.
    ITEMS = -1
    # Equal values are the same.
    EQUAL = 0
    # Unless a field differs that their `==` overlooks.
    FIELDS = 1
    # Or a part has lost its class, other than a number or a tuple that became what its hint says.
    CLASSES = 2


def find_difference(
    original: Any, copy: Any, rigour: Rigour = Rigour.EQUAL, path: Path = ()
) -> Difference | None:
    """The first place where `copy` is not what `original` is. A list may stand for a tuple."""
    kind = type(original)
    is_same_kind = kind is type(copy) or (kind is tuple and type(copy) is list)
    if is_same_kind and (custom := BY_CLASS.get(kind)):
        return find_difference(custom.encode(original), custom.encode(copy), rigour, path)
    if rigour <= Rigour.ITEMS and kind in (set, frozenset) and type(copy) is list:
        return find_difference(ordered(original), ordered(copy), rigour, path)
    if rigour is Rigour.CLASSES and not is_same_kind and kind not in (int, float, bool):
        return Difference(path, original, copy)
    ours = None if kind in _SCALARS else parts(original)
    if (ours is None or rigour <= Rigour.EQUAL or not is_same_kind) and _equal(original, copy):
        return None
    theirs = parts(copy)
    is_same_kind = is_same_kind or (isinstance(original, dict) and type(copy) is dict)
    if ours is None or theirs is None or not is_same_kind:
        return Difference(path, original, copy)
    if rigour >= Rigour.FIELDS and dataclasses.is_dataclass(kind):
        ours, theirs = {**_attributes(original), **ours}, {**_attributes(copy), **theirs}
    if ours.keys() != theirs.keys():
        lost = [key for key in ours if key not in theirs and isinstance(key, str)]
        if lost and theirs.keys() < ours.keys() and all(type(key) is str for key in ours):
            return Difference((*path, lost[0]), ours[lost[0]], LOST)
        return Difference(path, original, copy)
    if rigour is Rigour.GIVEN and isinstance(original, BaseModel):
        ours = {
            name: ours[name] for name in ours.keys() & (original.model_fields_set | copy.model_fields_set)
        }
    for key, part in ours.items():
        if found := find_difference(
            part, theirs[key], rigour, (*path, key if isinstance(key, int) else str(key))
        ):
            return found
    return None


def _attributes(value: Any) -> dict[str, Any]:
    """What a dataclass holds besides its fields."""
    return {
        name: _outline(part, _DEEPEST_ATTRIBUTE)
        for name, part in getattr(value, "__dict__", {}).items()
        if not (name.startswith("__") or name in value.__dataclass_fields__)
        if not isinstance(getattr(type(value), name, None), functools.cached_property)
    }


def _outline(part: Any, depth: int) -> Any:
    """Plain data as it is. Of a lock, a method or a link back to its owner, only the class can be compared."""
    if isinstance(part, _PLAIN):
        return part
    if depth and isinstance(part, dict):
        return {key: _outline(each, depth - 1) for key, each in part.items() if isinstance(key, _PLAIN)}
    if depth and isinstance(part, list | tuple | deque):
        return [_outline(each, depth - 1) for each in part]
    if isinstance(part, set | frozenset):
        return {_outline(each, 0) for each in part}
    return type(part)


def _equal(original: Any, copy: Any) -> bool:
    try:
        if original == copy:
            return True
    except (ValueError, TypeError, ArithmeticError):  # an array has no truth, and a signalling NaN raises
        pass
    if isinstance(original, datetime) and isinstance(copy, datetime):
        # Python calls a time in a zone's repeated hour unequal to every time in another zone.
        return original.isoformat() == copy.isoformat()
    if isinstance(original, set | frozenset) and isinstance(copy, set | frozenset):
        return len(original) == len(copy) and all(map(_same, ordered(original), ordered(copy)))
    # NaN.
    return (
        type(original) is type(copy) and isinstance(original, float | Decimal) and str(original) == str(copy)
    )


def _same(original: Any, copy: Any) -> bool:
    return find_difference(original, copy) is None


def parts(value: Any) -> Mapping[Any, Any] | None:
    """The fields or items of a value, or None if it has none."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, list | tuple | deque):
        return dict(enumerate(value))
    if isinstance(value, BaseModel):
        fields = {name: vars(value)[name] for name in type(value).model_fields if name in vars(value)}
        extras = getattr(value, "__pydantic_extra__", None) or {}
        # Beside an alias, an extra can have a field's name.
        extras = {
            f"{name} (the extra key)" if name in fields else name: part for name, part in extras.items()
        }
        return fields | extras | (getattr(value, "__pydantic_private__", None) or {})
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def find_secret(value: Any, path: Path = ()) -> Path | None:
    if isinstance(value, SECRETS):
        return path
    inside = dict(enumerate(value)) if isinstance(value, set | frozenset) else parts(value) or {}
    for key, part in inside.items():
        if type(part) not in _SCALARS and (
            found := find_secret(part, (*path, key if isinstance(key, int) else str(key)))
        ):
            return found
    return None


def masked(value: Any) -> Any:
    """`value` as data in which a secret is asterisks, even if its model has a serializer that would show it."""
    if find_secret(value) is None or (inside := parts(value)) is None:
        return value
    if isinstance(value, list | tuple | deque):
        return list(map(masked, value))
    return {key: masked(part) for key, part in inside.items()}
