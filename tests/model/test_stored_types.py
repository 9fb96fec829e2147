"""A client that has only the catalog takes and refuses what the type itself does."""

import dataclasses
import json
import random
import re
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum, Flag, IntEnum, StrEnum
from fractions import Fraction
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, NamedTuple, NotRequired, TypeVar
from uuid import UUID
from zoneinfo import ZoneInfo

import pydantic as p
import pytest
from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel
from typing_extensions import TypedDict

from durable_cli.model.inputs import StoredType, describe_type
from durable_cli.model.problems import InvalidValue
from durable_cli.model.values import Codec

# Python says so when `true` is tried as an IP network.
pytestmark = pytest.mark.filterwarnings("ignore:__int__ returned non-int:DeprecationWarning")

T = TypeVar("T")


class Color(StrEnum):
    RED = "red"


class Level(IntEnum):
    LOW = 1


class Forgiving(Enum):
    OTHER = "other"

    @classmethod
    def _missing_(cls, value):
        return cls.OTHER


class Access(Flag):
    READ = 1
    WRITE = 2


class Point(NamedTuple):
    a: int
    b: str = "x"


@dataclasses.dataclass
class Line:
    a: int
    b: bytes = b""


class Row(TypedDict):
    a: int
    b: NotRequired[str]


class Aliased(BaseModel):
    a: int = Field(validation_alias=p.AliasChoices("x", p.AliasPath("y", 0)))


class Camel(BaseModel, alias_generator=to_camel, extra="forbid"):
    first_name: str


class Strict(BaseModel, strict=True):
    a: int
    b: datetime | None = None


class Trimmed(BaseModel, str_strip_whitespace=True, str_max_length=3, coerce_numbers_to_str=True):
    b: str


class Open(BaseModel, extra="allow"):
    __pydantic_extra__: dict[str, int]


class Cat(BaseModel, frozen=True):
    kind: Literal["cat"]


class Dog(BaseModel):
    kind: Literal[Color.RED, "dog"]
    a: int


class Tree(BaseModel):
    a: int
    y: list["Tree"] = []


class Box(BaseModel, Generic[T]):
    a: T


class Words(p.RootModel[list[str]]):
    model_config = ConfigDict(str_max_length=3)


class Reshaped(BaseModel):
    a: int

    @p.model_validator(mode="before")
    @classmethod
    def wrap(cls, data):
        return data if isinstance(data, dict) else {"a": data}


class Built(BaseModel):
    a: int

    def __init__(self, **data):
        super().__init__(**{"a": 1, **data})


Price = Annotated[Decimal, p.BeforeValidator(lambda text: str(text).replace(",", "."))]

# Before 2.12, pydantic cannot read these from text, so their check is left to the daemon.
READS_TIME_BOUNDS = p.version.version_short() != "2.11"

EXACT = [
    *(int, float, bool, str, bytes, None, Any, Decimal, Fraction, complex, UUID, p.UUID4, Path, p.JsonValue),
    *(
        date,
        time,
        datetime,
        timedelta,
        p.AwareDatetime,
        p.FutureDatetime,
        p.PastDate,
        p.HttpUrl,
        p.PostgresDsn,
    ),
    *(
        IPv4Address,
        IPv6Address,
        p.IPvAnyAddress,
        p.IPvAnyNetwork,
        p.IPvAnyInterface,
        p.StrictInt,
        p.PositiveInt,
        p.FiniteFloat,
        p.Json[list[int]],
        Literal[1, "a", None],
    ),
    *(
        Color,
        Level,
        Point,
        Line,
        Row,
        Aliased,
        Camel,
        Strict,
        Trimmed,
        Open,
        Tree,
        Box[int],
        Words,
        Cat | Dog,
    ),
    *(list[int], set[int], frozenset[Cat], tuple[int, str], tuple[int, ...], deque[int], Sequence[Line]),
    *(dict[int, str], OrderedDict[str, int], Counter[str], int | str | None),
    Annotated[Cat | Dog, Field(discriminator="kind")],
    Annotated[str, Field(pattern=r"^\w+$")],
    Annotated[str, Field(pattern=re.compile(r"^(?!x)[A-Z]+$", re.IGNORECASE))],
    Annotated[Decimal, Field(gt=Decimal("1.5"), max_digits=4, decimal_places=2, multiple_of=Decimal("0.1"))],
    Annotated[float, Field(ge=0.5, le=float("inf"))],
    Annotated[date, Field(gt=date(2020, 1, 1))],
    Annotated[datetime, Field(lt=datetime(2030, 1, 1))],
    Annotated[time, Field(lt=time(11))] if READS_TIME_BOUNDS else time,
    Annotated[timedelta, Field(le=timedelta(hours=1))] if READS_TIME_BOUNDS else timedelta,
    Annotated[list[int], Field(min_length=1, max_length=2)],
    Annotated[set[int], Field(max_length=1)],
]
WITH_USERS_CODE = [
    *(Price, Reshaped, Built, Forgiving, Access, ZoneInfo, p.ByteSize, defaultdict[str, int], p.Base64Str),
    list[p.OnErrorOmit[int]],
    p.SkipValidation[int],
    Annotated[int, p.AfterValidator(lambda number: 1 // number)],
    Annotated[int, p.PlainValidator(len)],
    Annotated[int, p.WrapValidator(lambda value, handler: 0)],
    Annotated[
        Annotated[int, p.Tag("int")] | Annotated[str, p.Tag("str")],
        p.Discriminator(lambda value: type(value).__name__),
    ],
]
VALUES = [
    *(
        None,
        True,
        0,
        1,
        3,
        -1,
        1.5,
        2.0,
        10**30,
        1700000000,
        4102444800,
        "",
        "1",
        "a",
        "x",
        "red",
        "yes",
        " abc ",
    ),
    *(
        "Zoë",
        "two words",
        "39,90",
        "39.90",
        "1/3",
        "1+2j",
        "YQ==",
        "[1]",
        "2021-02-03",
        "2099-02-03T04:05:06Z",
    ),
    *(
        "2021-02-03 04:05",
        "10:30",
        "12:00",
        "PT5M",
        "P1D",
        "10.0.0.1",
        "10.0.0.0/8",
        "::1",
        "https://example.com",
        "UTC",
    ),
    *("postgres://a@example.com/b", "9f1b5c1e-5b0a-4c6e-8f3a-2d1e0c9b8a77", "1kb"),
    *([], [1], [1, 1], [1, "a"], [1, 2, 3], ["abc"], ["abcd"], [{"a": 1}], [{"kind": "cat"}], {}, {"1": "a"}),
    *(
        {"a": 1},
        {"a": "1"},
        {"a": "no"},
        {"a": 1, "b": "YQ=="},
        {"a": 1, "b": "2021-02-03T04:05:06"},
        {"b": 12},
    ),
    *({"b": " abc "}, {"b": "abcd"}, {"x": 1}, {"y": [1]}, {"a": 1, "y": [{"a": 2}]}, {"a": 1, "y": [{}]}),
    *({"firstName": "a"}, {"first_name": "a"}, {"firstName": "a", "z": 1}, {"kind": "cat"}, {"kind": "dog"}),
    *({"kind": "dog", "a": 1}, {"kind": "red", "a": 1}, {"kind": "fox"}),
]


def takes(check, value):
    try:
        check(json.dumps(value), "it")
    except InvalidValue:
        return False
    return True


def taken(hint, values):
    own, stored = Codec(hint, "the type").read, StoredType(describe_type(hint)).check
    return [{repr(value) for value in values if takes(check, value)} for check in (own, stored)]


@pytest.mark.parametrize("hint", EXACT, ids=range(len(EXACT)))
def test_the_catalog_takes_exactly_what_the_type_does(hint):
    by_type, by_catalog = taken(hint, VALUES)

    assert by_type
    assert by_catalog == by_type


@pytest.mark.parametrize("hint", WITH_USERS_CODE, ids=range(len(WITH_USERS_CODE)))
def test_the_catalog_refuses_nothing_that_the_users_code_would_take(hint):
    by_type, by_catalog = taken(hint, VALUES)

    assert by_type
    assert by_catalog >= by_type


@pytest.mark.parametrize("seed", range(100))
def test_the_catalog_refuses_nothing_that_a_composed_type_would_take(seed):
    chance = random.Random(seed)
    hint, other = chance.sample(EXACT + WITH_USERS_CODE, 2)
    values = VALUES
    for _ in range(3):
        hint, wrap = chance.choice(
            [
                (list[hint], lambda value: [value]),
                (dict[str, hint], lambda value: {"k": value}),
                (p.create_model("Outer", f=(hint, ...), g=(other, None)), lambda value: {"f": value}),
                (dataclasses.make_dataclass("Outer", [("f", hint)]), lambda value: {"f": value}),
                (list[hint] | dict[str, other], lambda value: [value]),
            ]
        )
        values = [wrap(value) for value in values]
    by_type, by_catalog = taken(hint, values)

    assert by_catalog >= by_type


def test_a_catalog_from_another_pydantic_leaves_the_types_to_the_daemon():
    class Order(BaseModel):
        discount: int = 0

    stored = StoredType(json.dumps({**json.loads(describe_type(Order)), "pydantic": "2.99"}))

    assert takes(stored.check, {"discount": "many"})
    assert not takes(stored.check, {"discont": 1})


@pytest.mark.parametrize(
    ("hint", "value", "path"),
    [
        (p.SecretBytes, "c2VjcmV0", "the value"),
        (p.Secret[int], 7, "the value"),
        (list[Box[p.SecretStr | None]], [{"a": None}, {"a": "s"}], "[1].a"),
        (dict[str, tuple[int, p.SecretStr]], {"k": [1, "s"]}, "k[1]"),
        (dict[p.SecretStr, int], {"s": 1}, "the value"),
        (Cat | Box[p.SecretStr], {"a": "s"}, "a"),
        (NamedTuple("Login", [("password", p.SecretStr)]), {"password": "s"}, "password"),
        (deque[p.SecretStr], ["s"], "[0]"),
        (int | Annotated[p.SecretStr, Field(min_length=1)], "s", "the value"),
        (Annotated[Box[p.SecretStr], p.BeforeValidator(dict)], {"a": "s"}, "a"),
    ],
)
def test_a_secret_is_found_wherever_it_is(hint, value, path):
    with pytest.raises(InvalidValue, match=re.escape(f"\n  {path}: a secret is never stored")):
        StoredType(describe_type(hint)).check(json.dumps(value), "it")


@pytest.mark.parametrize(
    ("hint", "value"),
    [
        (Box[p.SecretStr | None], {"a": None}),
        (Cat | Box[p.SecretStr], {"kind": "cat"}),
        (int | p.SecretStr, 7),
        (str | p.SecretStr, "plain"),
        (Annotated[p.SecretStr, p.PlainSerializer(lambda secret: secret.get_secret_value()[::-1])], "chosen"),
    ],
)
def test_what_the_type_can_store_is_no_secret(hint, value):
    assert takes(StoredType(describe_type(hint)).check, value)
