"""Retries of payments in loops and in families of runs, and one retry after another."""

import pytest

from durable_cli import DurableError, current_step, step, workflow
from tests.actions.test_standing_work import reserving, shop
from tests.world import Declined

__all__ = ["shop"]


@pytest.fixture
def payment(shop):
    @workflow
    async def payment(ctx, reservation: str):
        return await ctx.step(shop.pay, "pay", reservation)

    return payment


@pytest.fixture
def family(durable, world, shop, payment):
    """A failed order whose reservation is undone, its child and its grandchild."""

    @workflow
    async def billing(ctx, reservation: str):
        return await ctx.child(payment, reservation, id="payment")

    world.fail("pay")
    durable.start(reserving(shop, lambda ctx, r: ctx.child(billing, r, id="billing")), id="order")
    return ["order", "billing", "payment"]


@pytest.mark.parametrize("error", [ConnectionError(), Declined()])
@pytest.mark.parametrize("options", [{}, {"from_step": 1}])
@pytest.mark.parametrize("fails_early_once", [False, True])
def test_child_with_a_fixed_id_is_retried_with_its_new_input(
    durable, world, shop, payment, error, options, fails_early_once
):
    world.fail("pay", error)
    run = durable.start(reserving(shop, lambda ctx, r: ctx.child(payment, r, id="pay-7")))
    if fails_early_once:
        world.fail("reserve", Declined())
        durable.retry(run, **options)
        options = {}

    assert durable.retry(run, **options).output == ["PAY r2", "SHIP r2"]
    # A refusal had no effect, so other arguments get another key.
    assert len(set(world.keys["pay"])) == (2 if isinstance(error, Declined) else 1)


@pytest.mark.parametrize(("error", "children"), [(ConnectionError(), {"r1"}), (Declined(), {"r1", "r2"})])
def test_child_under_a_new_id_replaces_only_one_that_cannot_have_charged(
    durable, world, shop, payment, error, children
):
    world.fail("pay", error)
    run = durable.start(reserving(shop, lambda ctx, r: ctx.child(payment, r, id=r)))

    assert durable.retry(run).output == ["PAY r2", "SHIP r2"]
    assert {each.run_id for each in durable.client.list(workflow="payment")} == children


@pytest.mark.parametrize("force", [False, True])
def test_children_retried_together_with_their_parent_wait_for_it(durable, world, family, force):
    for id in family:
        durable.client.retry(id, force=force)

    assert durable.wait("order").output == ["PAY r2", "SHIP r2"]
    assert world.calls == ["reserve", "pay", "undo reserve", "reserve", "pay", "ship"]


@pytest.mark.parametrize("id", ["billing", "payment"])
def test_child_does_not_go_on_alone_from_a_step_that_was_undone(durable, family, id):
    with pytest.raises(DurableError, match=r"(?s)step 1 \(reserve\) of run order.*retry order\n.*--force"):
        durable.retry(id)

    assert durable.retry(id, force=True).output == "PAY r1"


def test_child_goes_on_alone_where_its_parent_has_undone_nothing(durable, world, payment):
    @workflow
    async def order(ctx):
        return await ctx.child(payment, "r", id="payment")

    world.fail("pay")
    run = durable.start(order)

    assert durable.retry("payment").output == "PAY r"
    assert (durable.retry(run).output, world.counts["pay"]) == ("PAY r", 2)


@pytest.mark.parametrize("name", ["rate", "rate" * 1000], ids=["small", "large"])
def test_equal_calls_keep_their_own_results_through_a_second_retry(durable, world, name):
    @step(compensate=world.undo.function)
    async def instalment(name: str) -> str:
        if len(world.calls) == 1:
            world.fail(name, Declined())
        await world.do.function(name)
        return current_step().key

    @workflow
    async def plan(ctx):
        receipts = [await ctx.step(instalment, name) for _ in range(2)]
        ctx.clear_undos()
        await ctx.step(world.do, "ship")
        return receipts

    world.fail("ship")
    run = durable.retry(durable.start(plan))

    assert durable.retry(run).output == world.keys[name][2:]


@pytest.mark.parametrize("options", [{}, {"from_step": 1}])
def test_refund_whose_reply_was_lost_keeps_its_key_when_the_run_fails_again(durable, world, options):
    @workflow
    async def order(ctx):
        await ctx.step(world.book, "charge")
        await ctx.step(world.do, "ship")

    durable.load(world.book)
    world.fail("undo charge")
    world.fail("ship", times=2)
    run = durable.retry(durable.start(order), force=True, **options)

    assert (run.status, run.not_undone) == ("failed", 0)
    assert len(set(world.keys["undo charge"])) == len(set(world.keys["charge"]))
    assert durable.retry(run).status == "completed"


def test_question_about_a_child_is_not_put_again_when_its_parent_blocks(durable, world, shop):
    @workflow
    async def billing(ctx, reservation: str):
        if reservation:
            await ctx.continue_as_new("")
        await ctx.step(world.book, "hold")
        await ctx.step(shop.pay, "pay")
        return await ctx.step(world.do, "receipt")

    world.fail("receipt")
    run = durable.retry(durable.start(reserving(shop, lambda ctx, r: ctx.child(billing, r))), force=True)

    assert run.status == "blocked"
    assert (durable.retry(run, changed="keep").status, world.counts["pay"]) == ("completed", 1)
