from pydantic import BaseModel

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
