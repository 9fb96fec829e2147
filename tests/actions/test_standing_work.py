"""Completed work that was not undone is never done again under a new key, unless a person asks for it."""

import asyncio
import itertools

import pytest

from durable_cli import DurableError, Queue, Retry, StepError, every, step, workflow
from tests.world import Declined, begin, has_status, statuses


@pytest.fixture
def shop(world):
    """`reserve` gives another result each time, as real reservations do, and has an undo."""
    numbers = itertools.count(1)

    class Shop:
        @staticmethod
        @step(compensate=world.undo.function)
        async def reserve(name: str) -> str:
            await world.do.function(name)
            return f"r{next(numbers)}"

        @staticmethod
        @step
        async def pay(name: str, reservation: str = "") -> str:
            return f"{await world.do.function(name)} {reservation}".strip()

        @staticmethod
        @step
        async def ship(name: str, reservation: str = "") -> str:
            return f"{await world.do.function(name)} {reservation}".strip()

    return Shop


def reserving(shop, then):
    @workflow
    async def order(ctx):
        reservation = await ctx.step(shop.reserve, "reserve")
        return [await then(ctx, reservation), await ctx.step(shop.ship, "ship", reservation)]

    return order


def payments(shop):
    @workflow
    async def payment(ctx, reservation: str):
        return await ctx.step(shop.pay, "pay", reservation)

    @workflow
    async def through_a_grandchild(ctx, reservation: str):
        return await ctx.child(payment, reservation)

    async def detached(ctx, reservation):
        return await (await ctx.start_child(payment, reservation, detach=True)).result()

    async def in_a_fan(ctx, reservation):
        return (await ctx.all(payment, [reservation]))[0]

    return {
        "step": lambda ctx, reservation: ctx.step(shop.pay, "pay", reservation),
        "child": lambda ctx, reservation: ctx.child(payment, reservation),
        "named child": lambda ctx, reservation: ctx.child(payment, reservation, id=f"pay-{reservation}"),
        "grandchild": lambda ctx, reservation: ctx.child(through_a_grandchild, reservation),
        "detached": detached,
        "fan": in_a_fan,
    }


SHAPES = ["step", "child", "named child", "grandchild", "detached", "fan"]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("stands", [True, False])
def test_payment_after_an_undone_step_is_kept_or_redone_only_when_asked(durable, world, shop, shape, stands):
    world.fail("ship")
    run = durable.start(reserving(shop, payments(shop)[shape]))

    with pytest.raises(DurableError, match=r"(?s)still stands.*\n  [23] (child )?\w+.*--from [23].*--force"):
        durable.retry(run)
    run = durable.retry(run, **{"force": True} if stands else {"from_step": 2})

    assert run.output == ["PAY r1" if stands else "PAY r2", "SHIP r2"]
    assert (world.counts["reserve"], len(set(world.keys["pay"]))) == (2, 1 if stands else 2)
    assert len(set(world.keys["ship"])) == 1


@pytest.mark.parametrize("shape", ["step", "child", "grandchild", "detached", "fan"])
def test_payment_whose_reply_was_lost_keeps_its_key_under_a_new_reservation(durable, world, shop, shape):
    world.fail("pay")
    run = durable.start(reserving(shop, payments(shop)[shape]))

    assert durable.retry(run).output == ["PAY r2", "SHIP r2"]
    assert (world.counts["pay"], len(set(world.keys["pay"]))) == (2, 1)


def test_payment_in_a_child_that_failed_later_is_asked_about_and_kept(durable, world, shop):
    @workflow
    async def payment(ctx, reservation: str):
        return [
            await ctx.step(shop.pay, "pay", reservation),
            await ctx.step(shop.ship, "receipt", reservation),
        ]

    world.fail("receipt")
    run = durable.start(reserving(shop, lambda ctx, reservation: ctx.child(payment, reservation)))

    with pytest.raises(DurableError, match=r"2 child payment \(run \S+-2\)\nrepeat that work, under new"):
        durable.retry(run)
    assert durable.retry(run, force=True).output == [["PAY r1", "RECEIPT r2"], "SHIP r2"]
    assert world.counts["pay"] == 1


def test_question_about_a_child_names_the_parents_command(durable, world, shop):
    order = reserving(shop, payments(shop)["step"])

    @workflow
    async def parent(ctx):
        return await ctx.child(order, id="inner")

    world.fail("ship")
    durable.start(parent, id="outer")

    with pytest.raises(DurableError, match=r"(?s)run inner did work.*retry outer --force"):
        durable.retry("outer")
    assert (durable.retry("outer", force=True).status, world.counts["pay"]) == ("completed", 1)


def test_force_keeps_the_signals_and_handled_failures_that_led_to_the_work(durable, world, shop):
    async def pays(ctx, reservation):
        await ctx.wait_for_signal("approved")
        try:
            return await ctx.step(world.book, "card A")
        except StepError:
            return await ctx.step(shop.pay, "card B", reservation)

    world.fail("card A")
    world.fail("ship")
    run = durable.start(reserving(shop, pays))
    durable.signal(run, "approved")

    assert durable.retry(run, force=True).output == ["CARD B r1", "SHIP r2"]
    assert [world.counts[name] for name in ("card A", "undo card A", "card B")] == [1, 1, 1]


def test_work_that_was_asked_for_beside_the_undone_step_is_kept_unasked(durable, world, shop):
    @workflow
    async def order(ctx):
        await asyncio.gather(ctx.step(shop.reserve, "reserve"), ctx.step(shop.pay, "pay"))
        await ctx.step(shop.ship, "ship")

    world.fail("ship")

    assert durable.retry(durable.start(order)).status == "completed"
    assert (world.counts["reserve"], world.counts["pay"]) == (2, 1)


def test_force_pairs_the_calls_of_a_loop_in_order_through_a_second_failure_and_restarts(durable, world, shop):
    async def pays(ctx, reservation):
        return [await ctx.step(shop.pay, name, reservation) for name in "abc"]

    world.fail("c")
    run = durable.start(reserving(shop, pays))
    world.fail("reserve", Declined())
    durable.retry(run, force=True)
    durable.restart(crash=True)

    assert durable.retry(run).output == [["A r1", "B r1", "C r2"], "SHIP r2"]
    assert [len(set(world.keys[name])) for name in "abc"] == [1, 1, 1]


def test_calls_that_race_are_not_paired_by_guess(durable, world, shop):
    async def branch(ctx, name, reservation):
        await ctx.sleep("1h" if name == "a" else "1h1s")
        await ctx.step(world.do, f"before {name}")
        return await ctx.step(shop.pay.options(retry=Retry(attempts=2, delay="1h")), name, reservation)

    world.fail("a")
    world.fail("ship")
    order = reserving(shop, lambda ctx, r: asyncio.gather(branch(ctx, "a", r), branch(ctx, "b", r)))
    run = durable.retry(durable.wait(durable.start(order)), force=True)

    assert (run.status, run.error.details["changed_arguments"]) == ("blocked", True)
    assert world.counts["b"] == 1


def test_step_whose_undo_failed_stands_beside_one_of_its_name_that_was_undone(durable, world):
    @workflow
    async def trip(ctx):
        for name in ("flight", "hotel"):
            await ctx.step(world.book, name)
        return await ctx.step(world.do, "pay")

    world.fail("pay")
    world.fail("undo hotel")

    assert durable.retry(durable.start(trip), force=True).output == "PAY"
    assert (world.counts["flight"], world.counts["hotel"]) == (2, 1)


def test_failed_step_keeps_its_key_when_new_code_gives_it_other_arguments(durable, world, shop):
    def paying(currency):
        @workflow(name="order")
        async def order(ctx):
            return await ctx.step(shop.pay, "pay", currency)

        return order

    world.fail("pay")
    run = durable.start(paying(""))
    durable.restart(paying("EUR"))

    assert (durable.retry(run).output, len(set(world.keys["pay"]))) == ("PAY EUR", 1)


def test_work_of_a_handler_that_failed_is_asked_about(durable, world):
    @workflow
    async def order(ctx):
        await ctx.step(world.do, "ship")

    @order.on_error()
    async def refunds(ctx, failure):
        await ctx.step(world.do, "refund")
        raise Declined

    world.fail("ship")
    run = durable.start(order)

    with pytest.raises(DurableError, match=r"(?s)handled its error.*child order.onError.refunds"):
        durable.retry(run)


def test_schedule_leaves_the_question_to_a_person(durable, world, shop):
    order = every("1 day", retry=Retry(attempts=3))(reserving(shop, payments(shop)["step"]))
    durable.load(order)
    world.fail("ship")

    run = durable.wait(durable.schedules.trigger("order"))

    assert (run.status, world.counts["pay"]) == ("failed", 1)
    assert "its schedule did not retry it" in run.error.message and "2 pay" in run.error.message


def test_handler_that_a_retry_has_replaced_does_not_go_on_beside_the_new_one(durable, world):
    @workflow
    async def order(ctx):
        await ctx.step(world.do, "ship")

    @order.on_error()
    async def refunds(ctx, failure):
        await ctx.step(world.do, "refund")

    world.fail("ship", times=2)
    world.fail("refund", Declined())
    assert durable.retry(durable.start(order, id="x")).status == "completed"

    with pytest.raises(DurableError, match="left behind by a retry of its parent"):
        durable.retry("x.onError.0")


@pytest.mark.parametrize("continues", [False, True], ids=["in the journal", "after continue_as_new"])
@pytest.mark.parametrize("id", ["x.onError.0", "refund-0"], ids=["handler", "its child"])
def test_nothing_below_a_replaced_handler_goes_on_unasked(durable, world, continues, id):
    @workflow
    async def order(ctx, is_first: bool):
        if is_first:
            await ctx.step(world.do, "ship")
        if is_first and continues:
            await ctx.continue_as_new(False)

    @workflow
    async def refunding(ctx):
        await ctx.step(world.do, "refund")

    @order.on_error()
    async def refunds(ctx, failure):
        await ctx.child(refunding, id=f"refund-{ctx.run_id[-1]}")

    durable.load(refunding)
    world.fail("ship")
    world.fail("refund", Declined())
    assert durable.retry(durable.start(order, True, id="x")).status == "completed"

    with pytest.raises(DurableError, match="left behind by a retry"):
        durable.retry(id)
    assert world.counts["refund"] == 1


def test_work_of_a_handler_whose_start_a_forced_cancel_cut_off_is_asked_about(durable, world):
    @workflow
    async def order(ctx):
        await ctx.step(world.do, "ship")

    @order.on_error()
    async def refunds(ctx, failure):
        await ctx.step(world.do, "refund")
        await ctx.sleep("1h")

    world.fail("ship")
    run = durable.start(order, id="x")
    # As between the commit that creates the handler and the next.
    durable.client.session.write(
        lambda tx, now: (
            tx.run("DELETE FROM operations WHERE kind = 'join'"),
            tx.run(
                "UPDATE operations SET ended_at = NULL, output = NULL, position = NULL WHERE kind = 'spawn'"
            ),
        )
    )
    durable.client.cancel(run, force=True)

    with pytest.raises(DurableError, match=r"(?s)handled its error.*child order.onError.refunds"):
        durable.retry(run)


def test_going_back_to_old_code_does_not_run_the_step_that_it_never_began(durable, world):
    def paying(amount):
        @workflow(name="order")
        async def order(ctx):
            await ctx.step(world.do.options(queue=Queue("bank")), amount)
            await ctx.sleep("1h")

        return order

    durable.load(Queue("bank"))
    durable.client.queues.pause("bank")
    run = durable.start(paying("ten"))
    durable.restart(paying("twelve"))
    durable.client.queues.resume("bank")
    durable.retry(durable.wait(run))
    durable.restart(paying("ten"))

    assert durable.wait(durable.retry(durable.wait(run), changed="keep")).status == "completed"
    assert world.calls == ["twelve"]


@pytest.mark.parametrize("cancelled", [False, True])
def test_retry_of_a_failed_run_on_old_code_sees_the_payment_that_new_code_made(
    durable, world, shop, cancelled
):
    def paying(amount):
        @workflow(name="order")
        async def order(ctx):
            return [
                await ctx.step(shop.pay.options(queue=Queue("bank")), amount),
                await ctx.step(shop.ship, "ship"),
            ]

        return order

    durable.load(Queue("bank"))
    durable.client.queues.pause("bank")
    run = durable.start(paying("ten"))
    if cancelled:
        durable.cancel(run, force=True)
    durable.restart(paying("twelve"))
    durable.client.queues.resume("bank")
    world.fail("ship")
    assert durable.retry(durable.wait(run)).status == "failed"
    durable.restart(paying("ten"))

    assert (durable.retry(run).status, world.calls) == ("blocked", ["twelve", "ship"])
    assert durable.retry(run, changed="keep").output == ["TWELVE", "SHIP"]
    assert world.counts["ten"] == 0


def _each_in_a_task(ctx, reserve, pay):
    async def buy(item):
        return await pay(item, await reserve(item))

    return asyncio.gather(buy("a"), buy("b"))


async def _as_they_come(ctx, reserve, pay):
    async def reserved(item):
        return item, await reserve(item)

    return sorted([await pay(*await each) for each in asyncio.as_completed([reserved("a"), reserved("b")])])


@pytest.mark.parametrize("buy_both", [_each_in_a_task, _as_they_come])
def test_a_payment_is_not_handed_to_another_that_overtakes_it_on_retry(durable, world, shop, buy_both):
    @workflow
    async def order(ctx):
        return await buy_both(
            ctx,
            lambda item: ctx.step(shop.reserve, f"reserve {item}"),
            lambda item, reservation: ctx.step(shop.pay, f"pay {item}", reservation),
        )

    world.hold("reserve b")
    world.fail("reserve b", Declined("sold out"))
    run = begin(durable, order)
    durable.until(has_status(durable, run, "pay", "completed"))
    world.release("reserve b")
    assert durable.wait(run).status == "failed"

    world.hold("reserve a")
    durable.client.retry(run, force=True)
    durable.until(
        lambda: ("reserve", "completed") in statuses(durable, run)[1:2] + statuses(durable, run)[4:]
    )
    world.release("reserve a")

    assert durable.wait(run).status == "blocked"
    assert (world.counts["pay a"], world.counts["pay b"]) == (1, 0)
    if buy_both is _each_in_a_task:
        assert durable.retry(run, changed="keep").output == ["PAY A r1", "PAY B r2"]
        assert (world.counts["pay a"], world.counts["pay b"]) == (1, 1)
