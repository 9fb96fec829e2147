from dataclasses import dataclass, field
from uuid import UUID, uuid4

import pydantic
import pytest
from pydantic import BaseModel, Field

from durable_cli import workflow
from durable_cli.model.problems import InvalidValue


class Before(BaseModel):
    quantity: int


class After(Before):
    discount: int = 0


def deploy(durable, order_type):
    @workflow
    async def child(ctx, order: order_type) -> int:
        return order.quantity

    @workflow
    async def parent(ctx) -> str:
        try:
            outcome = await ctx.child(child, {"quantity": 2, "discont": 5})
        except InvalidValue as error:
            outcome = error.message
        await ctx.sleep("1h")
        return str(outcome)

    durable.restart(parent, child)
    return parent


def test_a_misspelt_key_starts_no_child_on_replay_either(durable):
    run = durable.start(deploy(durable, After))
    durable.restart()

    assert "discont: no such field; did you mean 'discount'?" in durable.result(run)
    assert durable.client.list(workflow="child") == []


def test_a_started_child_replays_although_its_key_has_become_a_near_miss(durable):
    run = durable.start(deploy(durable, Before))
    deploy(durable, After)

    assert durable.result(run) == "2"


def test_a_fan_rejects_the_item_with_a_misspelt_key(durable):
    @workflow
    async def child(ctx, order: After) -> int:
        return order.quantity

    @workflow
    async def parent(ctx) -> str:
        return str(await ctx.all_settled(child, [{"quantity": 1}, {"quantity": 2, "discont": 5}]))

    assert durable.run(parent).count("did you mean") == 1
    assert len(durable.client.list(workflow="child")) == 1


def test_continue_as_new_refuses_a_misspelt_key(durable):
    @workflow
    async def goes_on(ctx, order: After) -> None:
        if order.quantity == 1:
            await ctx.continue_as_new({"quantity": 2, "discont": 5})

    assert "did you mean 'discount'?" in durable.start(goes_on, {"quantity": 1}).error.message


@pytest.mark.parametrize(("quantity", "status"), [(1, "completed"), (2, "blocked")])
def test_a_child_given_plain_data_replays_although_a_default_is_new_each_time(durable, quantity, status):
    class Sale(Before):
        id: UUID = Field(default_factory=uuid4)

    data = {"quantity": 1}

    @workflow
    async def child(ctx, sale: Sale): ...

    @workflow
    async def parent(ctx):
        await ctx.child(child, data)
        await ctx.all(child, [data])
        await ctx.sleep("1h")

    run = durable.start(parent)
    data["quantity"] = quantity
    durable.restart()

    assert durable.wait(run).status == status


@dataclass(frozen=True, slots=True)
class Line:
    quantity: int = 0
    notes: list[str] = field(default_factory=list)
    id: UUID = field(default_factory=uuid4)


@dataclass
class LateLine:
    quantity: int = 0
    notes: list[str] = field(default_factory=list)
    id: UUID | None = None

    def __post_init__(self):
        self.id = self.id or uuid4()


@pydantic.dataclasses.dataclass
class CheckedLine:
    quantity: int = 0
    notes: list[str] = Field(default_factory=list)
    id: UUID = Field(default_factory=uuid4)


class Basket(BaseModel):
    lines: dict[str, list[Line]]


@pytest.mark.parametrize("kind", [Line, LateLine, CheckedLine, Basket])
@pytest.mark.parametrize(
    ("later", "status"),
    [
        ({"quantity": 1, "notes": ["a"]}, "completed"),
        ({"quantity": 2, "notes": ["a"]}, "blocked"),
        ({"quantity": 1, "notes": ["a"], "id": uuid4()}, "blocked"),
        ({"notes": ["a"]}, "blocked"),
        ({"quantity": 1}, "blocked"),
    ],
)
def test_only_what_a_dataclass_generates_may_differ_on_replay(durable, kind, later, status):
    line = {"quantity": 1, "notes": ["a"]}

    @workflow
    async def child(ctx, input: kind): ...

    @workflow
    async def parent(ctx):
        data = {"lines": {"first": [line]}} if kind is Basket else line
        await ctx.child(child, data)
        await ctx.all(child, [data])
        await ctx.sleep("1h")

    run = durable.start(parent)
    line = later
    durable.restart()

    assert durable.wait(run).status == status


def test_a_repeated_start_matches_although_a_dataclass_generates_a_field(durable):
    @workflow
    async def sale(ctx, line: Line) -> UUID:
        return line.id

    first, second = (durable.start(sale, {"quantity": 1}, id="sale") for _ in range(2))

    assert first.output == second.output


def test_a_child_with_an_id_is_found_again_although_its_input_generates_a_field(durable):
    @workflow
    async def sale(ctx, line: Line) -> UUID:
        return line.id

    @workflow
    async def parent(ctx) -> int:
        return len({await ctx.child(sale, {"quantity": 1}, id="sale") for _ in range(2)})

    assert durable.run(parent) == 1
