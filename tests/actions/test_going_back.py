"""`--from` treats the steps of a child as it treats those of the parent."""

import pytest

from durable_cli import DurableError, Retry, workflow
from tests.actions.test_standing_work import SHAPES, payments, reserving, shop
from tests.world import Declined

__all__ = ["shop"]


def distinct(world, *names):
    return [len(set(world.keys[name])) for name in names]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("step", [1, 2])
def test_payment_whose_reply_was_lost_keeps_its_key(durable, world, shop, shape, step):
    world.fail("pay")
    run = durable.start(reserving(shop, payments(shop)[shape]))

    assert durable.retry(run, from_step=step).output == ["PAY r2", "SHIP r2"]
    assert (world.counts["pay"], distinct(world, "pay")) == (2, [1])


@pytest.mark.parametrize("ends", ["failed", "completed", "blocked"])
@pytest.mark.parametrize("fails_early_once", [False, True])
def test_completed_steps_of_that_child_are_done_again(durable, world, shop, ends, fails_early_once):
    pay = shop.pay.options(retry=Retry(attempts=1, exhausted="block")) if ends == "blocked" else shop.pay

    @workflow
    async def payment(ctx):
        await ctx.step(world.do, "quote")
        try:
            return await ctx.step(pay, "pay")
        except Exception:
            if ends != "completed":
                raise

    @workflow
    async def order(ctx):
        await ctx.step(world.do, "check")
        child = await ctx.start_child(payment, detach=True)
        await ctx.sleep("1h")
        await ctx.step(world.do, "ship")
        return await child.result()

    world.fail("pay")
    world.fail("ship")
    run = durable.wait(durable.start(order))
    assert [each.status for each in durable.client.list(workflow="payment")] == [ends]
    if fails_early_once:
        world.fail("check")
    run = durable.retry(run, from_step=1)

    assert durable.result(durable.retry(run) if fails_early_once else run) == "PAY"
    assert distinct(world, "quote", "pay") == [2, 1]


@pytest.mark.parametrize("fails_early_once", [False, True])
@pytest.mark.parametrize("is_new", [True, False])
def test_completed_child_with_a_fixed_id_runs_again_for_a_new_input(
    durable, world, shop, is_new, fails_early_once
):
    @workflow
    async def payment(ctx, reservation: str):
        return [await ctx.step(world.do, "quote"), await ctx.step(shop.pay, "pay", reservation)][1]

    world.fail("ship")
    run = durable.start(reserving(shop, lambda ctx, r: ctx.child(payment, r if is_new else "r1", id="pay-7")))
    if fails_early_once:
        world.fail("reserve", Declined())
    run = durable.retry(run, from_step=1)
    durable.restart(crash=True)

    run = durable.retry(run) if fails_early_once else run
    assert run.output == ["PAY r2" if is_new else "PAY r1", "SHIP r2"]
    assert distinct(world, "quote", "pay") == [1 + is_new] * 2


def test_blocked_parent_goes_back_over_its_children_in_the_same_way(durable, world, shop):
    @workflow
    async def payment(ctx, reservation: str):
        return await ctx.step(shop.pay, reservation[:-2], reservation[-2:])

    @workflow
    async def order(ctx):
        reservation = await ctx.step(shop.reserve, "reserve")
        deposit = await ctx.child(payment, f"deposit{reservation}", id="deposit")
        rest = await ctx.all_settled(payment, [f"rest{reservation}"])
        await ctx.step(world.do.options(retry=Retry(attempts=1, exhausted="block")), "ship")
        return [deposit, rest[0].value]

    world.fail("rest")
    world.fail("ship")
    run = durable.start(order)

    assert (run.status, durable.retry(run, from_step=1).output) == ("blocked", ["DEPOSIT r2", "REST r2"])
    assert distinct(world, "deposit", "rest") == [2, 1]


@pytest.mark.parametrize("state", ["has not ended", "has continued as new"])
def test_child_that_cannot_go_back_is_named_before_anything_is_done(durable, world, shop, state):
    @workflow
    async def payment(ctx, reservation: str):
        if state == "has not ended":
            await ctx.wait_for_signal("never")
        if reservation:
            await ctx.continue_as_new("")

    async def pays(ctx, reservation):
        await ctx.start_child(payment, reservation, id="pay-7", detach=True)

    world.fail("ship")
    run = durable.start(reserving(shop, pays))

    with pytest.raises(DurableError, match=rf"(?s)child pay-7: it {state}.*--force"):
        durable.retry(run, from_step=1)
    assert world.counts["reserve"] == 1


def test_redo_of_a_child_with_a_fixed_id_blocks_and_names_the_way_back(durable, world, shop):
    amount = "ten"

    @workflow
    async def payment(ctx, amount: str):
        return await ctx.step(shop.pay, "pay", amount)

    @workflow
    async def order(ctx):
        return [await ctx.child(payment, amount, id="pay-7"), await ctx.sleep("1h")][0]

    run = durable.start(order)
    amount = "twelve"
    durable.restart()
    run = durable.retry(durable.wait(run), changed="redo")

    assert run.status == "blocked" and "--from 1" in run.error.message
    assert durable.result(durable.retry(run, from_step=1)) == "PAY twelve"
