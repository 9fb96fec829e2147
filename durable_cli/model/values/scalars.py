"""The values that JSON holds as text, and how each is read when no type hint says what it is."""

from __future__ import annotations

import base64
from collections.abc import Callable
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic_core import SchemaValidator

# The names are pydantic's for these types, and are stored in notes.
NAMES: dict[type, str] = {
    int: "int",
    float: "float",
    bytes: "bytes",
    Decimal: "decimal",
    UUID: "uuid",
    date: "date",
    time: "time",
    datetime: "datetime",
    timedelta: "timedelta",
}
CLASSES = {name: kind for kind, name in NAMES.items()}

READERS: dict[str, Callable[[str], Any]] = {
    "int": int,
    "float": float,
    "bytes": base64.urlsafe_b64decode,
    "decimal": Decimal,
    "uuid": SchemaValidator({"type": "uuid"}).validate_python,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "datetime": datetime.fromisoformat,
    "timedelta": SchemaValidator({"type": "timedelta"}).validate_python,
}


def zone_name(zone: tzinfo | None) -> str | None:
    """The IANA name of a zone from zoneinfo, pytz or dateutil."""
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    name = name or str(getattr(zone, "_filename", "")).partition("zoneinfo/")[2]
    return name if name and isinstance(name, str) else None


def at_offset(moment: datetime | time, seconds: int) -> datetime | time:
    offset = timedelta(seconds=seconds)
    if isinstance(moment, datetime) and moment.utcoffset() not in (None, offset):
        return moment.astimezone(timezone(offset))
    return moment


def in_zone(moment: datetime | time, name: str | None, fold: int) -> datetime | time:
    """The instant counts for more than the zone: where the zone's rules have changed, the offset stays."""
    if name is None:
        return moment.replace(fold=fold)
    zone = ZoneInfo(name)
    for each in (fold, 1 - fold):
        placed = moment.replace(tzinfo=zone, fold=each)
        if placed.utcoffset() == moment.utcoffset():
            return placed
    return moment
