"""Workflows whose values 0.1.0 stored with less than is kept now."""

from datetime import datetime
from decimal import Decimal
from typing import Any
from uuid import UUID, uuid4
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field, field_validator

from durable_cli import step, workflow

CALLS = []
MOMENT = datetime(2030, 3, 9, 9, tzinfo=ZoneInfo("America/New_York"))


class Change(BaseModel):
    name: str | None = None
    city: str | None = None
    at: datetime = MOMENT
    tags: set[str] = {"a", "b", "c", "d"}
    price: Decimal = Decimal("9.90")

    @field_validator("name")
    @classmethod
    def in_lower_case(cls, name):
        return name and name.lower()


class Order(Change):
    id: UUID = Field(default_factory=uuid4)


@step
def typed(change: Change) -> Change:
    CALLS.append("typed")
    return change


@step
def untyped(data):
    CALLS.append("untyped")
    return data, {"$": 1, "$notes": [1, "decimal"]}


@step
def saw(what: str) -> None:
    """A replay that saw anything else would ask for it with another argument."""
    CALLS.append("saw")


def described(change):
    text = repr((sorted(change.model_fields_set), change.name, change.at, change.price))
    return text.replace("TzInfo(-05:00)", "TzInfo(-18000)")  # as pydantic spells it from 2.12 on


@workflow
async def child(ctx, change: Change):
    return change.price, change.at


@workflow
async def keeps(ctx, order: Order) -> str:
    results = [
        await ctx.step(typed, Change(name="New")),
        *await ctx.all(typed, [Change(city=c) for c in "ab"]),
    ]
    loose = [await ctx.step(untyped, (1, [2, (3,)])), await ctx.child(child, {"name": "Kid"})]
    await ctx.step(saw, repr([described(order), *map(described, results), loose]))
    return await ctx.wait_for_signal("go")


@workflow(singleton=lambda data: (UUID(int=1), len(data)))
async def takes_data(ctx, data: Any) -> Any:
    await ctx.step(saw, repr(data))
    return await ctx.wait_for_signal("go")


# By id: the workflow, its input, and whether it is started by name.
STARTS = {
    "object": (keeps, Order(name="A", id=UUID(int=7)), False),
    "data": (keeps, {"name": "B"}, False),
    "name": (keeps, {"name": "C", "price": Decimal("1.5"), "at": MOMENT}, True),
    "model by name": (keeps, Change(name="D", tags={"a"}), True),
    "set and defaults": (keeps, {"name": "E", "tags": {"k", "l", "m", "n", "o"}}, True),
    "set": (takes_data, {"ids": {8, 1}}, True),
    "loose": (takes_data, {"price": Decimal("1.5"), "pair": (1, 2), "ids": {UUID(int=1)}, 7: b"\xff"}, True),
}
