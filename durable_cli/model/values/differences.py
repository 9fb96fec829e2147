"""Finds the field at which two values differ."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from pydantic import BaseModel

Path = tuple[int | str, ...]


@dataclasses.dataclass(frozen=True)
class Difference:
    path: Path
    original: Any
    copy: Any


def format_path(path: Iterable[int | str]) -> str:
    """A path the way code would spell it: `items[0].quantity`."""
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).removeprefix(".")


def find_difference(original: Any, copy: Any, path: Path = ()) -> Difference | None:
    """The first place where `copy` is not what `original` is. A list may stand for a tuple."""
    if original == copy or _same_instant(original, copy):
        return None
    ours, theirs = parts(original), parts(copy)
    same_kind = type(original) is type(copy) or (type(original) is tuple and type(copy) is list)
    if ours is None or theirs is None or not same_kind or ours.keys() != theirs.keys():
        return Difference(path, original, copy)
    for key, part in ours.items():
        if found := find_difference(part, theirs[key], (*path, key if isinstance(key, int) else str(key))):
            return found
    return None


def _same_instant(original: Any, copy: Any) -> bool:
    # Python calls a time in a zone's repeated hour unequal to every time in another zone.
    return (
        isinstance(original, datetime)
        and isinstance(copy, datetime)
        and original.isoformat() == copy.isoformat()
    )


def parts(value: Any) -> Mapping[Any, Any] | None:
    """The fields or items of a value, or None if it has none."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    if isinstance(value, BaseModel):
        return {**dict(value), **(value.__pydantic_private__ or {})}
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None
