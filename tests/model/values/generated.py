"""Random type hints with values of them, and a comparison that shares no code with the codec."""

import dataclasses
import enum
import itertools
from collections import deque
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from random import Random
from typing import Annotated, Any, Literal, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, create_model, field_validator
from pydantic.version import version_short
from typing_extensions import TypedDict

# Earlier releases write extra fields in their own way, so a few values are refused there.
KEEPS_ANY_EXTRA = version_short() not in ("2.11", "2.12")
ZONES = [
    None,
    UTC,
    timezone(timedelta(hours=5, minutes=30)),
    ZoneInfo("Europe/Berlin"),
    ZoneInfo("America/Lima"),
]
TEXTS = [
    "",
    "a",
    "1.5",
    "NaN",
    "2030-01-01",
    "é\0\n",
    "$",
    "$notes",
    '{"\\u0024":',
    ',"\\u0024notes":[1,null]}',
]
_names = (f"Made{number}" for number in itertools.count())


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Type(NamedTuple):
    hint: Any
    make: Callable[[Random], Any]


def _moment(random):
    repeated = datetime(2025, 10, 26, 2, 30, fold=random.randrange(2))
    skipped = datetime(2025, 3, 30, 2, 30)
    other = datetime(1990, 1, 1) + timedelta(microseconds=random.randrange(2**51))
    return random.choice([repeated, skipped, other]).replace(tzinfo=random.choice(ZONES))


HASHABLE = [
    Type(int, lambda r: r.choice([0, -1, 7, 2**70, r.randrange(1000)])),
    Type(str, lambda r: r.choice(TEXTS)),
    Type(Decimal, lambda r: Decimal(r.choice(["0", "2.50", "-1E+3", "0.10000000000000000000001"]))),
    Type(UUID, lambda r: UUID(int=r.getrandbits(128))),
    Type(date, lambda r: date.fromordinal(r.randrange(1, 800_000))),
]
SCALARS = [
    *HASHABLE,
    Type(bool, lambda r: r.random() < 0.5),
    Type(float, lambda r: r.choice([0.0, -0.0, 1.0, 1e300, r.random(), float("nan"), float("-inf")])),
    Type(datetime, _moment),
    Type(time, lambda r: time(r.randrange(24), 5, 0, r.randrange(2), r.choice(ZONES[:3]))),
    Type(timedelta, lambda r: timedelta(microseconds=r.randrange(-(2**50), 2**50))),
]
TYPED_ONLY = [
    Type(Colour, lambda r: r.choice(list(Colour))),
    Type(Literal["a", "b"], lambda r: r.choice("ab")),
    Type(Annotated[int, Field(gt=0)], lambda r: r.randrange(1, 9)),
    Type(int | str, lambda r: r.choice([1, "1"])),
    Type(str | Decimal, lambda r: r.choice([Decimal("1.5"), "1.5"])),
]


def _several(random, make):
    return [make(random) for _ in range(random.randrange(4))]


def untyped_value(random, depth=3):
    def inner(random):
        return untyped_value(random, depth - 1)

    def key(random):
        return random.choice([random.choice(HASHABLE).make(random), (1, Decimal(2)), None, 2.5])

    match random.randrange(10) if depth else 9:
        case 0 | 1:
            return _several(random, inner)
        case 2 | 3:
            return {random.choice(TEXTS): each for each in _several(random, inner)}
        case 4:
            return tuple(_several(random, inner))
        case 5:
            return random.choice([set, frozenset])(_several(random, key))
        case 6:
            return {key(random): each for each in _several(random, inner)}
    return random.choice([*(each.make for each in SCALARS), lambda r: r.randbytes(3), lambda r: None])(random)


def random_type(random, depth=3):
    choice = random.randrange(14) if depth else 13
    if choice >= 11:
        return random.choice([*SCALARS, *TYPED_ONLY, *[Type(Any, untyped_value)] * 3])
    hint, make = random_type(random, depth - 1)
    other, key = random_type(random, depth - 1), random.choice(HASHABLE)
    match choice:
        case 0:
            return Type(random.choice([list, Sequence])[hint], lambda r: _several(r, make))
        case 1:
            return Type(tuple[hint, ...], lambda r: tuple(_several(r, make)))
        case 2:
            return Type(tuple[hint, other.hint], lambda r: (make(r), other.make(r)))
        case 3:
            return Type(dict[key.hint, hint], lambda r: {key.make(r): each for each in _several(r, make)})
        case 4:
            kind = random.choice([set, frozenset, deque])
            return Type(kind[key.hint], lambda r: kind(_several(r, key.make)))
        case 5:
            return Type(hint | None, lambda r: r.choice([None, make(r)]))
        case 6:
            options = {"frozen": random.random() < 0.5, "slots": random.random() < 0.5}
            kind = dataclasses.make_dataclass(next(_names), [("a", hint), ("b", other.hint)], **options)
            return Type(kind, lambda r: kind(make(r), other.make(r)))
        case 7:
            kind = TypedDict(next(_names), {"a": hint, "b": other.hint}, total=False)  # noqa: UP013
            return Type(kind, lambda r: {"a": make(r)} | ({"b": other.make(r)} if r.random() < 0.7 else {}))
    return _model(random, Type(hint, make), other)


def _model(random, first, second):
    doubles = {"doubles": field_validator("count")(lambda count: count * 2)} if random.random() < 0.3 else {}
    extra = random.choice(["ignore", "ignore", "forbid", "allow"])
    kind = create_model(
        next(_names),
        __config__=ConfigDict(extra=extra, validate_by_name=True),
        __validators__=doubles,
        a=(first.hint, Field(alias=random.choice([None, "A"]))),
        b=(second.hint | None, None),
        count=(int, 1),
    )

    def make(r):
        optional = {"b": second.make(r), "count": 3} | (
            {"more": untyped_value(r, 1) if KEEPS_ANY_EXTRA else r.random()} if extra == "allow" else {}
        )
        return kind(a=first.make(r), **{name: each for name, each in optional.items() if r.random() < 0.5})

    return Type(kind, make)


def picture(value):
    """Equal only for values that no program could tell apart."""
    kind = type(value)
    if isinstance(value, BaseModel):
        fields = {name: getattr(value, name) for name in kind.model_fields}
        return kind, picture(fields), picture(value.model_extra), sorted(value.model_fields_set)
    if dataclasses.is_dataclass(value):
        return kind, [picture(getattr(value, each.name)) for each in dataclasses.fields(value)]
    if isinstance(value, dict):
        return kind, [(picture(key), picture(each)) for key, each in value.items()]
    if isinstance(value, list | tuple | deque):
        return kind, list(map(picture, value))
    if isinstance(value, set | frozenset):
        return kind, sorted(map(repr, value))
    if isinstance(value, datetime | time):
        return kind, value.isoformat(), value.fold, getattr(value.tzinfo, "key", None)
    return kind, repr(value)


def changeable_parts(value):
    """The ids of all that could be changed in place."""
    if isinstance(value, BaseModel):
        own, inside = {id(value), id(value.model_fields_set)}, [vars(value), value.model_extra]
    elif dataclasses.is_dataclass(value):
        own, inside = {id(value)}, [getattr(value, each.name) for each in dataclasses.fields(value)]
    elif isinstance(value, dict | list | set | deque | tuple):
        own = set() if isinstance(value, tuple) else {id(value)}
        inside = value.values() if isinstance(value, dict) else value
    else:
        return set()
    return own.union(*map(changeable_parts, inside))
