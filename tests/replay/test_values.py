"""Values and errors are the same with and without a restart, or are refused at once."""

import dataclasses
import enum
import itertools
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any
from uuid import UUID, uuid4
from zoneinfo import ZoneInfo

import pytest
from pydantic import BaseModel, Field, SecretStr

from durable_cli import FatalError, Retry, step, workflow


class Colour(enum.Enum):
    RED = "red"


class Item(BaseModel):
    sku: str = Field("none", alias="SKU")
    weight: float | None = None


class Gift(Item):
    note: str = ""


class Login(BaseModel):
    password: SecretStr


class Hidden(BaseModel):
    cost: int = Field(0, exclude=True)


@dataclasses.dataclass
class Blob:
    data: bytes


class OverLimit(FatalError):
    code = "over_limit"

    def __init__(self, amount, limit):
        super().__init__(f"{amount} > {limit} \0 \ud800", details={"over": amount - limit})
        self.amount = amount


def returning(hint, make, calls):
    def produce():
        calls.append(1)
        return make()

    if hint is not None:
        produce.__annotations__["return"] = hint
    return step(retry=Retry(attempts=3))(produce)


def circular():
    items = []
    items.append(items)
    return items


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


@pytest.mark.parametrize(
    ("hint", "value"),
    [
        (Item, Item(SKU="mug", weight=0.1)),
        (tuple[int, str], (1, "a")),
        (set[str], {"a", "b", "c"}),
        (dict[int, list[Item]], {1: [Item()]}),
        (datetime, datetime(2030, 1, 1, 12, tzinfo=UTC)),
        (Decimal, Decimal("0.10000000000000000000001")),
        (bytes, b"\xff\x00"),
        (Blob, Blob(b"\xfe")),
        (Colour, Colour.RED),
        (int, 2**80),
        (Item, Item(weight=float("inf"))),
        (None, {"at": datetime(2030, 1, 1, tzinfo=UTC), 1: (Decimal("1.50"), {UUID(int=1)}, b"\xff")}),
        (None, {"plain": [1, 2.5, None, True, "\0é"]}),
    ],
)
def test_value_is_the_same_with_and_without_a_restart(durable, hint, value):
    seen, produce = [], returning(hint, lambda: value, [])

    @workflow
    async def holds(ctx):
        seen.append(await ctx.step(produce))
        await ctx.sleep("1h")

    run = durable.start(holds)
    durable.restart()
    durable.result(run)

    assert len(seen) > 1
    assert all(each == value and type(each) is type(value) for each in seen)


def test_time_in_a_repeated_hour_keeps_its_instant(durable):
    moment = datetime(2025, 10, 26, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Berlin"))

    @workflow
    async def holds(ctx) -> float:
        return (await ctx.step(returning(datetime, lambda: moment, []))).timestamp()

    assert durable.run(holds) == moment.timestamp()


@pytest.mark.parametrize(
    ("hint", "make", "named"),
    [
        (Login | None, lambda: Login(password="hunter2"), "password: a secret is never stored"),
        (None, lambda: {"item": Item()}, "item: this Item would come back as dict"),
        (Hidden, lambda: Hidden(cost=5), "cost"),
        (list[Item], lambda: [Gift(note="hi")], "[0]: this Gift would come back as Item"),
        (None, circular, "contains itself"),
        (None, lambda: nested(220), "200 levels"),
        (None, itertools.count, "only once"),
        (None, lambda: sys_stdin(), "only once"),
        (None, lambda: {"conn": [object()]}, "conn[0]"),
        (None, lambda: {1: "one", "1": "two"}, "dict would come back changed"),
        (int, lambda: "seven", "int"),
        (str, lambda: "\ud800", "surrogate"),
        (str, lambda: "x" * (33 * 2**20), "larger than the limit of 32 MiB"),
    ],
)
def test_value_that_would_change_fails_its_step_once_and_names_the_field(durable, hint, make, named):
    calls = []
    produce = returning(hint, make, calls)

    @workflow
    async def holds(ctx):
        await ctx.step(produce)

    run = durable.start(holds)

    assert (run.status, run.error.code, len(calls)) == ("failed", "invalid_value", 1)
    assert "step produce" in run.error.message
    assert named in run.error.message
    assert "hunter2" not in run.error.message


def sys_stdin():
    with open(__file__) as file:
        return file


def test_each_attempt_gets_its_own_copy_of_the_arguments(durable):
    seen = []

    @step(retry=Retry(attempts=2))
    def consume(items: list[int], *more: Decimal, **named: Any) -> None:
        seen.append((list(items), more, named))
        items.clear()
        if len(seen) == 1:
            raise OSError

    @workflow
    async def gives(ctx) -> list[int]:
        items = [1, 2]
        await ctx.step(consume, items, Decimal("1.5"), step="a")
        return items

    assert durable.run(gives) == [1, 2]
    assert seen == [([1, 2], (Decimal("1.5"),), {"step": "a"})] * 2


def test_fatal_error_with_its_own_constructor_takes_the_same_branch_on_replay(durable):
    seen = []

    @step
    def pay() -> None:
        raise OverLimit(120, 100)

    @workflow
    async def pays(ctx):
        try:
            await ctx.step(pay)
        except OverLimit as error:
            seen.append((error.amount, error.code, error.details, error.message))
        await ctx.sleep("1h")

    run = durable.start(pays)
    durable.restart()
    durable.result(run)

    assert len(seen) > 1
    assert all(each == (120, "over_limit", {"over": 20}, "120 > 100 \0 \\ud800") for each in seen)


def test_error_that_cannot_be_printed_is_still_recorded(durable):
    class Broken(Exception):
        def __str__(self):
            raise RuntimeError

    @step
    def breaks() -> None:
        raise Broken

    @workflow
    async def calls(ctx):
        await ctx.step(breaks)

    assert str(durable.start(calls).error) == "Broken: <unprintable Broken>"


def test_input_takes_aliases_and_defaults_and_the_result_is_typed(durable):
    @workflow
    async def echo(ctx, item: Item = Item(SKU="default")) -> Item:  # noqa: B008
        return item

    assert durable.run(echo, {"SKU": "mug"}) == Item(SKU="mug")
    assert durable.run(echo) == Item(SKU="default")


@dataclasses.dataclass(frozen=True)
class Frozen(FatalError):
    amount: Decimal


@dataclasses.dataclass(slots=True)
class Slotted(FatalError):
    amount: Decimal
    code = 402


class OwnMessage(FatalError):
    def __new__(cls, amount):
        return super().__new__(cls)

    def __init__(self, amount):
        self.message, self.amount = "declined", amount

    def __str__(self):
        return f"{self.amount:.2f}"


@pytest.mark.parametrize("kind", [Frozen, Slotted, OwnMessage])
def test_fatal_error_of_any_make_arrives_whole_and_is_routed(durable, kind):
    calls = []

    @step(retry=Retry(attempts=3))
    def pay(_: int) -> None:
        calls.append(1)
        raise kind(Decimal("1.5"))

    @workflow
    async def pays(ctx):
        assert [each.status for each in await ctx.all_settled(pay, [1])] == ["rejected"]
        try:
            await ctx.step(pay, 2)
        except kind as error:
            assert (error.amount, type(error.amount), error.code) == (Decimal("1.5"), Decimal, kind.code)
            raise

    @pays.on_error(kind)
    async def handler(ctx, failure):
        return "routed"

    assert (durable.run(pays), len(calls)) == ("routed", 2)


def test_what_durable_cannot_digest_blocks_only_that_run(durable):
    @workflow
    async def deep(ctx):
        error = KeyError()
        for _ in range(2000):
            cause, error = error, KeyError()
            error.__cause__ = cause
        raise error

    @workflow
    async def healthy(ctx):
        return "fine"

    assert (durable.start(deep).error.code, durable.run(healthy)) == ("stuck", "fine")


class Stamped(BaseModel):
    id: UUID = Field(default_factory=uuid4)
    order_id: int = Field(alias="orderId")


def test_defaults_of_inputs_and_signals_are_filled_in_once(durable, world):
    @workflow
    async def stamps(ctx, first: Stamped):
        second = await ctx.wait_for_signal("more", Stamped)
        await ctx.step(world.do, f"{first.id} {second.id}")
        await ctx.sleep("1h")

    durable.load(stamps)
    run = durable.client.start("stamps", {"orderId": 1}, id="once")
    durable.signal(run, "more", {"orderId": 2})
    durable.restart()

    assert durable.wait(run).status == "completed"
    for target in ("stamps", stamps):
        assert durable.client.start(target, {"orderId": 1}, id="once").status == "completed"
    assert durable.client.start("stamps", durable.get(run).input).status == "pending"


def test_result_of_a_workflow_without_a_hint_is_stored_as_plain_data(durable):
    @workflow
    async def loose(ctx):
        return [Item(SKU="mug"), Decimal("1.50")]

    assert durable.run(loose) == [{"sku": "mug", "weight": None}, Decimal("1.50")]
