"""Applies notes to what was loaded from plain JSON.

The type that reads a value need not be the one that wrote it: a signal is sent with none, and code is edited. So a
note does nothing where it does not fit, and never makes a class that the reader's type does not admit.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import itertools
import json
from collections import deque
from collections.abc import Callable, MutableMapping, Sequence
from datetime import datetime, time
from typing import Any

from pydantic import BaseModel

from durable_cli.model.values.custom import BY_NAME
from durable_cli.model.values.lowering import ordered
from durable_cli.model.values.notes import Note, places_in
from durable_cli.model.values.scalars import CLASSES, READERS, at_offset, in_zone
from durable_cli.model.values.surveys import Shape
from durable_cli.model.values.unhinted import ANY, CONTAINERS

# Values at one place of a type, such as the price of every line of an order.
Column = Sequence[Any]

_CONTAINERS = {name: kind for kind, name in CONTAINERS.items()}


def restored(shape: Shape | None, note: Note, values: Column) -> Column:
    """`values` all have this note, and nothing else holds them: they may be changed in place."""
    if not note or not values:
        return values
    shape = shape or ANY
    if len(set(map(type, values))) > 1:
        return [restored(shape, note, [each])[0] for each in values]
    if isinstance(note, str):
        return _scalars(shape, note, values)
    return _RESTORERS[note[0]](shape, values, *note[1:])


def _scalars(shape: Shape, name: str, values: Column) -> Column:
    if type(values[0]) is str and shape.admits(CLASSES[name]):
        with contextlib.suppress(ValueError, ArithmeticError):  # a validator has put something else there
            return list(map(READERS[name], values))
    return values


def _zone(
    shape: Shape, values: Column, kind: str, name: str | None, fold: int, offset: int | None = None
) -> Column:
    values = _scalars(shape, kind, values)
    if not isinstance(values[0], datetime | time):
        return values
    if offset is not None:
        values = [at_offset(each, offset) for each in values]
    return [in_zone(each, name, fold) for each in values]


def _items(shape: Shape, values: Column, container: str | None, runs: Note) -> Column:
    kind: Any = type(values[0])
    if not issubclass(kind, list | tuple | set | frozenset | deque):
        return values
    rows = (
        values if kind is list else list(map(ordered if issubclass(kind, set | frozenset) else list, values))
    )
    _in_place(rows, runs, functools.partial(shape.part, kind), one_by_one=issubclass(kind, tuple))
    if container and shape.admits(_CONTAINERS[container]):
        kind = _CONTAINERS[container]
    if kind is list:
        return rows
    if kind is deque:
        return [deque(row, each.maxlen) for row, each in zip(rows, values, strict=True)]
    return list(map(getattr(kind, "_make", kind), rows))


def _in_place(
    rows: Column, runs: Note, shape_at: Callable[[int], Shape | None], one_by_one: bool = False
) -> None:
    shortest = min(map(len, rows))
    for note, places in places_in(runs):
        places = places if places[-1] < shortest else [place for place in places if place < shortest]
        for some in filter(None, [[place] for place in places] if one_by_one else [places]):
            before = [row[at] for row in rows for at in some]
            if (after := restored(shape_at(some[0]), note, before)) is not before:
                for (row, at), part in zip(itertools.product(rows, some), after, strict=True):
                    row[at] = part


def _fields(shape: Shape, values: Column, unset: list[str], groups: list[list[Any]]) -> Column:
    first, kind = values[0], type(values[0])
    if isinstance(first, BaseModel) and unset:
        for each in values:
            each.__pydantic_fields_set__.difference_update(unset)
    for note, *names in groups:
        for name in names:
            if isinstance(first, MutableMapping):
                holders = values
            elif isinstance(first, BaseModel):
                is_field = name in kind.model_fields
                holders = [vars(each) if is_field else each.__pydantic_extra__ or {} for each in values]
            elif dataclasses.is_dataclass(first):
                holders = list(map(_Attributes, values))
            else:
                return values
            holders = [each for each in holders if name in each]
            before = [each[name] for each in holders]
            after = restored(shape.part(kind, name), note, before)
            if after is not before:
                for holder, part in zip(holders, after, strict=True):
                    holder[name] = part
    return values


def _entries(shape: Shape, values: Column, of_keys: Note, of_values: Note) -> Column:
    kind = type(values[0])
    for each in values if issubclass(kind, MutableMapping) else ():
        keys, members = list(each), list(each.values())
        _in_place([keys], of_keys, lambda _: shape.part(kind, None))
        _in_place([members], of_values, lambda _: shape.part(kind, 0))
        each.clear()
        for key, member in zip(keys, members, strict=True):
            each[key] = member
    return values


def _key(shape: Shape, values: Column, plain: str, note: Note) -> Column:
    key = restored(ANY, note, [json.loads(plain)])[0]
    return [key] * len(values) if shape.admits(type(key)) else values


def _custom(shape: Shape, values: Column, name: str, note: Note) -> Column:
    if name not in BY_NAME:
        raise LookupError(f"no type is registered as {name!r}")
    custom = BY_NAME[name]
    if type(values[0]) is custom.kind or not shape.admits(custom.kind):
        return values
    return list(map(custom.decode, restored(ANY, note, values)))


class _Attributes:
    """A dataclass's fields as items. It may be frozen, or have slots."""

    def __init__(self, owner: Any) -> None:
        self._owner = owner

    def __contains__(self, name: str) -> bool:
        return name in self._owner.__dataclass_fields__ and hasattr(self._owner, name)

    def __getitem__(self, name: str) -> Any:
        return getattr(self._owner, name)

    def __setitem__(self, name: str, value: Any) -> None:
        object.__setattr__(self._owner, name, value)


_RESTORERS: dict[str, Callable[..., Column]] = {
    "zone": _zone,
    "items": _items,
    "fields": _fields,
    "entries": _entries,
    "key": _key,
    "custom": _custom,
}
