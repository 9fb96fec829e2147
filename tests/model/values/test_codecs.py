"""Values as people really write them come back right, or are refused at once."""

import dataclasses
import enum
import functools
import threading
from collections import OrderedDict, defaultdict, namedtuple
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, NamedTuple, TypeVar
from uuid import UUID, uuid4
from zoneinfo import ZoneInfo

import pandas
import pytest
import sqlmodel
from dateutil import tz
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FutureDatetime,
    HttpUrl,
    PlainSerializer,
    PrivateAttr,
    RootModel,
    SecretStr,
    computed_field,
    field_serializer,
    field_validator,
    model_validator,
)

from durable_cli import DefinitionError, ErrorInfo, FatalError, InvalidValue, register_type, step
from durable_cli.model.formats.documents import loads
from durable_cli.model.formats.envelopes import plain_text
from durable_cli.model.values import Codec, encode_exactly, encode_loosely
from tests.model.values.generated import picture

T = TypeVar("T")
LIMIT = 2**20
NEW_YORK = ZoneInfo("America/New_York")
PAST = datetime(2001, 1, 1, tzinfo=UTC)


def stored(hint, value):
    return Codec(hint, "it").encode(value, LIMIT)[0]


def back(hint, value):
    """What a replay sees, which must be what the first turn saw."""
    text, first = Codec(hint, "it").encode(value, LIMIT)
    again = Codec(hint, "it").decode(text)
    assert picture(first) == picture(again)
    return again


class Item(BaseModel):
    sku: str = "none"
    count: int = Field(1, gt=0)


class Gift(Item):
    pass


class Twin(BaseModel):
    sku: str = "none"
    count: int = 1


class Page(BaseModel, Generic[T]):
    items: list[T]
    next: "Page[T] | None" = None


class Cat(BaseModel):
    kind: Literal["cat"] = "cat"
    born: datetime


class Dog(BaseModel):
    kind: Literal["dog"] = "dog"


class Cents(BaseModel):
    amount: int
    path: Path | None = None

    @field_validator("amount")
    @classmethod
    def from_dollars(cls, amount):
        return amount * 100


class Prefixed(BaseModel):
    name: str

    @model_validator(mode="after")
    def prefix(self):
        self.name = f"x-{self.name}"
        return self


class Constructed(BaseModel):
    total: int

    def __init__(self, total):
        super().__init__(total=total + 1)


@dataclasses.dataclass
class Taxed:
    total: int

    def __post_init__(self):
        self.total *= 2


@dataclasses.dataclass
class Derived:
    total: int

    def __post_init__(self):
        self.half = self.total / 2


class Cached(BaseModel):
    name: str
    _upper: str = PrivateAttr("")

    @model_validator(mode="after")
    def fill(self):
        self._upper = self.name.upper()
        return self


class Crossed(BaseModel):
    a: int = Field(alias="b")
    b: int = Field(alias="a")


class Listed(BaseModel):
    tags: Annotated[
        list[str], BeforeValidator(lambda given: given.split(",")), PlainSerializer(",".join, return_type=str)
    ]


class Slug(str):
    pass


class Slugged(BaseModel):
    slug: Annotated[str, AfterValidator(lambda given: Slug(given))]


class Shown(BaseModel):
    url: HttpUrl
    meta: dict = {}

    @computed_field
    @property
    def host(self) -> str:
        return self.url.host


class Point(NamedTuple):
    at: datetime
    price: Decimal


class Level(enum.IntFlag):
    READ = 1
    WRITE = 2


class Hidden(BaseModel):
    id: int = 0
    cost: int = Field(0, exclude=True)
    _seen: int = PrivateAttr(0)


class EqualById(Hidden):
    def __eq__(self, other):
        return self.id == other.id


def changed(model, **fields):
    for name, value in fields.items():
        setattr(model, name, value)
    return model


@pytest.mark.parametrize(
    ("hint", "value"),
    [
        (Item, changed(Item(), sku="mug")),
        (Page[Item], Page[Item](items=[Item(count=2)], next=Page[Item](items=[Item()]))),
        (
            list[Annotated[Cat | Dog, Field(discriminator="kind")]],
            [Cat(born=datetime(2020, 1, 1, tzinfo=NEW_YORK)), Dog()],
        ),
        (Cat | Dog, Cat(kind="cat", born=PAST)),
        (RootModel[dict[str, Any]], RootModel[dict[str, Any]]({"price": Decimal("1.0")})),
        (RootModel[list[Item]], RootModel[list[Item]]([Item()])),
        (list[Cents], [Cents(amount=5), Cents(amount=6, path="/tmp")]),
        (dict[str, Prefixed], {"a": Prefixed(name="a")}),
        (Constructed, Constructed(1)),
        (Taxed, Taxed(2)),
        (Slugged, Slugged(slug="a")),
        (Crossed, Crossed(a=1, b=2)),
        (Listed, Listed(tags="a,b")),
        (Shown, Shown(url="https://example.com/a", meta={"raw": b"\xff", "days": {date(2030, 1, 1)}})),
        (Point, Point(datetime(2020, 1, 1, tzinfo=NEW_YORK), Decimal(1))),
        (Level, Level.READ | Level.WRITE),
        (Hidden, Hidden(id=1)),
        (Sequence[Item], [Item(sku="a")]),
        (OrderedDict[str, Item], OrderedDict(b=Item(), a=Item(count=2))),
        (defaultdict[str, list[Item]], defaultdict(list, a=[Item()])),
        (dict, {"row": {"id": UUID(int=1), "total": Decimal("NaN"), "took": timedelta(days=-1, seconds=3)}}),
        (dict[str, Any], {"ratio": float("nan")}),
        (list, [(1, 2), {3}, {4: 5}]),
        (tuple, (Decimal(1), (2,))),
        (set, {Decimal(1), "a"}),
        (set[datetime], {datetime(2020, 1, 1, tzinfo=NEW_YORK), datetime(2021, 1, 1)}),
        (dict[datetime, int], {datetime(2020, 1, 1, tzinfo=NEW_YORK): 1}),
    ],
    ids=lambda each: type(each).__name__,
)
def test_value_comes_back_exactly(hint, value):
    assert picture(back(hint, value)) == picture(value)


@pytest.mark.parametrize(
    ("hint", "value", "named"),
    [
        (Item, Gift(), "this Gift would come back as Item"),
        (Item | Twin, Twin(), "this Twin would come back as Item"),
        (Item, changed(Item(), count=0), "count: expected greater than 0"),
        (Item, changed(Item(), count="2"), "count: this str would come back as int"),
        (Item, Item.model_construct(sku=7), "sku: expected a valid string"),
        (Hidden, Hidden(cost=5), "cost"),
        (Hidden, changed(Hidden(), _seen=1), "_seen"),
        (EqualById, EqualById(cost=5), "cost"),
        (Annotated[int, AfterValidator(lambda given: given * 2)], 2, "would come back changed"),
        (Annotated[str, Field(max_length=1)], "ab", "at most 1"),
        (FutureDatetime, PAST, "in the future"),
        (Any, namedtuple("Pair", "a b")(1, 2), "this Pair would come back as list"),
        (Any, [Path("a")], "would come back as str"),
        (Any, datetime(1880, 1, 1, tzinfo=NEW_YORK), "this datetime would come back changed"),
        (int, 10**5000, "cannot be stored"),
    ],
    ids=lambda each: type(each).__name__,
)
def test_value_that_would_change_is_refused(hint, value, named):
    with pytest.raises(InvalidValue) as refusal:
        stored(hint, value)

    assert named in refusal.value.message


def test_what_a_validator_derives_is_derived_again():
    assert back(Cached, Cached(name="a"))._upper == "A"
    assert back(Derived, Derived(3)).half == 1.5


def test_value_that_json_holds_has_no_envelope():
    assert stored(Item, Item(sku="a", count=2)) == '{"sku":"a","count":2}'
    assert (
        stored(tuple[datetime, Decimal, set[int]], (PAST, Decimal(1), {9, 1}))
        == '["2001-01-01T00:00:00Z","1",[1,9]]'
    )


def test_notes_on_rows_that_are_alike_do_not_grow_and_appending_changes_only_the_end():
    rows = [{"id": UUID(int=n), "price": Decimal(n)} for n in range(1000)]
    shorter, longer = stored(Any, rows[:-1]), stored(Any, rows)

    assert len(longer) - len(plain_text(longer)) < 150
    assert longer.startswith(shorter[:-150])


def test_text_that_is_cut_short_anywhere_shows_no_notes():
    text = f'{{"a":{stored(Any, [Decimal(1)])},"b":2}}'

    assert all("decimal" not in plain_text(text[:end]) for end in range(len(text)))


def test_text_does_not_depend_on_what_was_stored_before():
    codec, values = (
        Codec(Any, "it"),
        [{"a": [1]}, {"a": [2.0]}, {"a": (1,)}, [1], [Decimal(1)], [{}], [{1: 1}]],
    )

    assert [codec.encode(each, LIMIT)[0] for each in values] == [stored(Any, each) for each in values]


@pytest.mark.parametrize("zone", [NEW_YORK, tz.gettz("America/New_York")])
@pytest.mark.parametrize("hint", [datetime, Any])
def test_a_day_later_across_a_clock_change_is_the_same_local_time(hint, zone):
    later = back(hint, datetime(2027, 3, 13, 9, tzinfo=zone)) + timedelta(days=1)

    assert later.astimezone(NEW_YORK).hour == 9


def test_number_under_a_wider_hint_is_stored():
    class Sale(BaseModel):
        discount: Decimal = 0
        weight: float = 1

    assert picture(back(Sale, Sale()).model_dump()) == picture({"discount": Decimal(0), "weight": 1.0})


def test_table_row_comes_back_ready_for_a_session():
    class Hero(sqlmodel.SQLModel, table=True):
        id: int | None = sqlmodel.Field(default=None, primary_key=True)
        born: date
        fee: Decimal = 0

    engine = sqlmodel.create_engine("sqlite://")
    Hero.metadata.create_all(engine)
    with sqlmodel.Session(engine) as session:
        session.add(back(Hero, Hero(born=date(2000, 1, 2))))
        session.commit()
        row = back(Hero, session.exec(sqlmodel.select(Hero)).one())
    engine.dispose()

    assert (row.id, row.born, row.fee) == (1, date(2000, 1, 2), 0)


def test_column_that_is_not_loaded_is_fetched_or_else_named():
    class Stock(sqlmodel.SQLModel, table=True):
        id: int = sqlmodel.Field(primary_key=True)
        free: int

    engine = sqlmodel.create_engine("sqlite://")
    Stock.metadata.create_all(engine)
    with sqlmodel.Session(engine) as session:
        session.add(row := Stock(id=1, free=3))
        session.flush()
        row.free = Stock.free - 1
        session.flush()
        assert back(list[Stock], [row])[0].free == 2
        session.commit()
    engine.dispose()

    with pytest.raises(InvalidValue, match="the column free of a Stock is not loaded"):
        stored(Stock, row)


def test_extra_key_cannot_take_the_place_of_an_aliased_field():
    class Booking(BaseModel):
        model_config = ConfigDict(extra="allow")
        guest_count: int = Field(alias="guestCount")

    with pytest.raises(InvalidValue, match=r"guest_count \(the extra key\): this int would be lost"):
        stored(Booking, Booking.model_validate({"guestCount": 2, "guest_count": 99}))


@pytest.mark.parametrize("zone", [NEW_YORK, timezone(timedelta(hours=2)), UTC])
@pytest.mark.parametrize("written_in", [UTC, ZoneInfo("Asia/Tokyo")])
def test_time_keeps_its_zone_though_a_serializer_writes_it_in_another(zone, written_in):
    class Stay(BaseModel):
        at: Annotated[datetime, PlainSerializer(lambda at: at.astimezone(written_in).isoformat())]

    at, day = datetime(2027, 3, 13, 15, tzinfo=zone), timedelta(days=1)

    assert (back(Stay, Stay(at=at)).at + day).isoformat() == (at + day).isoformat()


def test_dataclass_is_refused_if_an_attribute_besides_its_fields_would_change():
    @dataclasses.dataclass
    class Cart:
        id: int

        def __post_init__(self):
            self.rooms, self.locks, self.links = [], {"a": threading.Lock()}, [self, self.__post_init__]

        @functools.cached_property
        def label(self):
            return f"cart {self.id}"

    @dataclasses.dataclass
    class Plain:
        id: int

    cart, plain = Cart(1), Plain(1)
    assert Codec(Cart, "it").decode(stored(Cart, cart)).label == cart.label
    assert stored(Cart, cart) == '{"id":1}'
    cart.rooms.append(101)
    plain.note = "late"

    with pytest.raises(InvalidValue, match="rooms: this list would come back changed"):
        stored(Cart, cart)
    with pytest.raises(InvalidValue, match="note: this str would be lost"):
        stored(Plain, plain)


def test_time_that_has_passed_since_it_was_stored_still_loads():
    now = [PAST - timedelta(days=1)]

    def in_future(moment):
        assert moment > now[0], "must be in the future"
        return moment

    class Visit(BaseModel):
        at: Annotated[datetime, AfterValidator(in_future)]

    class Booked(BaseModel):
        at: FutureDatetime

    bare = Annotated[datetime, AfterValidator(in_future)]
    pairs = [(Visit, Visit(at=PAST)), (bare, PAST), (Booked, Booked.model_construct(at=PAST))]
    texts = [stored(*pair) for pair in pairs]
    now[0] += timedelta(days=2)

    for (hint, value), text in zip(pairs, texts, strict=True):
        assert Codec(hint, "it").decode(text) == value
        with pytest.raises(InvalidValue, match="future"):
            Codec(hint, "it").accept(loads(text), LIMIT)


def test_data_from_outside_is_validated_once():
    doubled = Annotated[int, AfterValidator(lambda given: given * 2)]
    for hint, given, expected in [(Cents, {"amount": 5}, Cents(amount=5)), (doubled, 2, 4)]:
        codec = Codec(hint, "it")
        signal = encode_exactly(given, LIMIT, "it")

        assert codec.decode(codec.accept(given, LIMIT)) == expected
        assert codec.decode(codec.pinned(signal, codec.read(signal, "it"), LIMIT)) == expected
    with pytest.raises(InvalidValue, match="amount") as refusal:
        encode_exactly(Cents(amount=5), LIMIT, "it", will_be_validated=True)
    assert "validators will run again" in refusal.value.hint


def test_type_that_no_longer_takes_a_stored_value_says_so():
    class Stricter(Cents):
        amount: int = Field(lt=10)

    with pytest.raises(InvalidValue, match="amount: expected less than 10"):
        Codec(Stricter, "it").decode(stored(Cents, Cents(amount=5)))


def test_notes_never_make_what_the_readers_type_does_not_admit():
    class Payment(BaseModel):
        amount: str
        parts: list[int]
        more: dict
        change: Item

    sent = {"amount": Decimal(1), "parts": (1, 2), "more": {"fee": Decimal(2)}, "change": Item(sku="a")}
    got = Codec(Payment, "it").read(encode_exactly(sent, LIMIT, "it"), "it")

    assert picture(got) == picture(Payment(amount="1", parts=[1, 2], more=sent["more"], change=Item(sku="a")))


def test_equal_values_are_the_same_whatever_their_text():
    codec = Codec(Any, "it")

    def same(one, other):
        return codec.same(stored(Any, one), stored(Any, other))

    assert same({"a": float("nan"), "b": Decimal("1.0")}, {"b": Decimal("1.00"), "a": float("nan")})
    assert same([1, 2], (1, 2)) and same((1, 2), [1, 2])
    assert not same(Decimal(1), "1")
    assert not same({1, 2}, {1, 3})


def test_immutable_value_is_not_copied():
    value = ("text", Decimal(1), uuid4())

    assert Codec(tuple[str, Decimal, UUID], "it").encode(value, LIMIT)[1] is value


class Login(BaseModel):
    token: SecretStr | None = None


class Revealing(BaseModel):
    token: SecretStr

    @field_serializer("token")
    def reveal(self, token):
        return token.get_secret_value()


@pytest.mark.parametrize(
    ("hint", "value"),
    [
        (Any, SecretStr("hunter2")),
        (dict, {"a": [{SecretStr("hunter2")}]}),
        (str, SecretStr("hunter2")),
        (Login, Login(token="hunter2")),
        (Any, [Login(token="hunter2")]),
        (Revealing, Revealing(token="hunter2")),
        (Any, {"login": Revealing(token="hunter2")}),
    ],
)
def test_secret_is_refused_by_every_route_and_not_shown(hint, value):
    routes = [
        lambda: stored(hint, value),
        lambda: Codec(hint, "it").accept(value, LIMIT),
        lambda: encode_exactly(value, LIMIT, "it"),
        lambda: encode_loosely(value, LIMIT, "it"),
    ]
    for route in routes:
        with pytest.raises(InvalidValue, match="a secret is never stored") as refusal:
            route()
        assert "hunter2" not in str(refusal.value)
    error = FatalError("no", details=value)
    error.login = value
    assert "hunter2" not in ErrorInfo.capture(error).dumps()


class Connection:
    pass


class Holder(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True)
    connection: Connection


class Account(BaseModel):
    password: SecretStr


@pytest.mark.parametrize(
    "hint",
    [SecretStr, list[Account], Callable[[], int], Iterator[int], type[Item], Holder, Connection | None],
)
def test_hint_that_can_never_be_stored_is_refused_at_load(hint):
    def returns() -> hint: ...

    def takes(value: hint): ...

    for function in (returns, takes):
        with pytest.raises(DefinitionError, match="be stored"):
            step(function).check()


def test_parameter_that_need_not_be_given_may_have_such_a_hint():
    @step
    def tells(login: Login, clock: Callable[[], float] = float): ...

    text, _ = tells.signature.prepare((Login(),), {}, LIMIT)
    assert tells.signature.decode(text) == ((Login(),), {})


register_type(
    pandas.DataFrame,
    encode=lambda frame: frame.to_dict("tight"),
    decode=lambda data: pandas.DataFrame.from_dict(data, "tight"),
)


class Report(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True)
    frame: pandas.DataFrame


@pytest.mark.parametrize(
    ("hint", "put", "take"),
    [
        (pandas.DataFrame, lambda frame: frame, lambda value: value),
        (Any, lambda frame: frame, lambda value: value),
        (list[pandas.DataFrame | None], lambda frame: [None, frame], lambda value: value[1]),
        (dict, lambda frame: {"a": frame}, lambda value: value["a"]),
        (Report, lambda frame: Report(frame=frame), lambda value: value.frame),
    ],
)
def test_registered_type_is_stored_wherever_it_stands(hint, put, take):
    frame = pandas.DataFrame(
        {"n": [1.5, float("nan")], "price": [Decimal(1), Decimal(2)], "at": [PAST, PAST]}
    )
    codec = Codec(hint, "it").storable()
    text, first = codec.encode(put(frame), LIMIT)

    for value in (first, codec.decode(text)):
        pandas.testing.assert_frame_equal(take(value), frame)
    assert codec.same(text, text.replace("1.5", "1.50"))
    assert not codec.same(text, text.replace("1.5", "2.5"))


def test_registered_type_takes_its_data_from_outside():
    class Money:
        def __init__(self, text):
            self.text = text

    register_type(Money, encode=lambda money: money.text, decode=Money)
    codec = Codec(Money, "it")

    assert codec.decode(codec.accept("5 EUR", LIMIT)).text == "5 EUR"
    with pytest.raises(DefinitionError, match="already registered"):
        register_type(Connection, encode=str, decode=str, name="Money")


@pytest.mark.parametrize("kind", [Decimal, float])
@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("number", [0, -7, 2**53 - 1])
def test_whole_number_takes_the_class_of_its_hint(kind, strict, number):
    text, copy = Codec(list[Annotated[kind, Field(strict=strict)] | None], "it").encode([number], LIMIT)

    assert (type(copy[0]), copy, loads(text)) == (kind, [number], [number])
