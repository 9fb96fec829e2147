"""How an event finds the waits that it fits, without looking at the others.

A wait's `match` has a shape (its fields) and a topic (a digest of the event's name and the wanted values). An
event has one topic for each shape in use, so both sides meet in an index.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
from collections.abc import Mapping
from decimal import Context, Decimal
from typing import Any

# For each field: whether it is compared as a number, then the names under which an event may have it.
Shape = list[list[Any]]

_EXACT = Context(prec=200)


def shape_of(match: Mapping[str, Any], hint: Any) -> Shape:
    """Where the awaited type is a model, a field goes by its name or its alias, and a number may be text."""
    spellings = {}
    for name, field in getattr(hint, "model_fields", {}).items():
        alias = field.validation_alias if isinstance(field.validation_alias, str) else name
        spellings[name] = spellings[alias] = [field.annotation in (int, float, Decimal), name, alias]
    fields = (spellings.get(key) or [isinstance(value, Decimal), str(key)] for key, value in match.items())
    return sorted(fields, key=lambda field: field[1])


def event_topic(name: str, shape: Shape, data: Any) -> str | None:
    """The topic of `data` under this shape, or None if it lacks one of the fields."""
    values = []
    for is_number, *names in shape:
        given = [data[each] for each in names if isinstance(data, Mapping) and each in data]
        if not given:
            return None
        values.append(_as_number(given[0]) if is_number else given[0])
    wanted = json.loads(json.dumps([name, shape, values]), parse_float=_whole_as_int)
    return "event:" + hashlib.blake2b(json.dumps(wanted, sort_keys=True).encode(), digest_size=16).hexdigest()


def _as_number(value: Any) -> Any:
    with contextlib.suppress(ArithmeticError):
        return str(Decimal(str(value)).normalize(_EXACT))
    return value


def _whole_as_int(text: str) -> int | float:
    number = float(text)
    return int(number) if number.is_integer() else number
