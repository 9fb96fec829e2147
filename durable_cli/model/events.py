"""How an event finds the waits that it fits, without looking at the others.

A wait's `match` has a shape (its field names) and a topic (a digest of the event's name and the wanted
values). An event has one topic for each shape in use, so both sides meet in an index.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any


def shape_of(match: Mapping[str, Any]) -> list[str]:
    return sorted(match)


def event_topic(name: str, shape: Sequence[str], data: Any) -> str | None:
    """The topic of `data` under this shape, or None if it lacks one of the fields."""
    if shape and not (isinstance(data, Mapping) and all(field in data for field in shape)):
        return None
    wanted = json.dumps([name, {field: data[field] for field in shape}])
    canonical = json.dumps(json.loads(wanted, parse_float=_whole_as_int), sort_keys=True)
    return "event:" + hashlib.blake2b(canonical.encode(), digest_size=16).hexdigest()


def _whole_as_int(text: str) -> int | float:
    number = float(text)
    return int(number) if number.is_integer() else number
