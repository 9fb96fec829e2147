"""Finds the fields that a dataclass made up when plain data was read into it, such as a new id.

A model knows which of its fields were given. For a dataclass, only the data can say.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

from pydantic.fields import FieldInfo

from durable_cli.model.values.differences import find_difference, parts


def adopt_generated(value: Any, data: Any, earlier: Any) -> None:
    """Give `value`, which was read from `data`, the generated fields of an earlier reading."""
    if not isinstance(data, Mapping | list | tuple) or type(value) is not type(earlier):
        return
    given, ours, theirs = parts(data) or {}, parts(value) or {}, parts(earlier) or {}
    if dataclasses.is_dataclass(value) and isinstance(data, Mapping):
        has_other_keys = not given.keys() <= ours.keys()
        for field in dataclasses.fields(value):
            if field.name not in given and _is_generated(field, ours[field.name], has_other_keys):
                object.__setattr__(value, field.name, theirs[field.name])
    for key in given.keys() & ours.keys() & theirs.keys():
        adopt_generated(ours[key], given[key], theirs[key])


def _is_generated(field: dataclasses.Field[Any], value: Any, has_other_keys: bool) -> bool:
    """A constant default is not, so that a key that is no longer given is noticed."""
    if isinstance(value, list | dict | set) and not value:
        return False
    if isinstance(info := field.default, FieldInfo):
        return info.default_factory is not None and not (has_other_keys and info.validation_alias)
    if field.default_factory is not dataclasses.MISSING:
        return True
    # Then `__post_init__` has set it, perhaps from a key of another name.
    return not has_other_keys and find_difference(field.default, value) is not None
