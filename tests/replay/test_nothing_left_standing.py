"""Work that may have had an effect is undone when its run fails, or else named, with an alarm."""

import contextlib

import pytest

from durable_cli import ChildError, DurableError, Failure, Retry, on_failure, workflow
from tests.world import Declined, begin


@pytest.fixture
def alarms():
    class Alarms:
        @on_failure
        @workflow
        async def alarm(ctx, failure: Failure) -> None: ...

        def of(self, durable):
            runs = durable.client.list(workflow="alarm")
            return {
                each["run_id"]: each["error"]["message"] for each in (durable.get(run).input for run in runs)
            }

    return Alarms()


def order_of(body):
    return workflow(name="order")(body)


def one_step(ask):
    async def body(ctx):
        return await ask(ctx)

    return order_of(body)


@pytest.mark.parametrize("first", ["raises", "crashes", "fails the run"])
def test_later_fatal_error_does_not_hide_an_unknown_outcome(durable, world, first):
    def strict(result: str, name: str) -> None: ...

    options = {"compensate": strict} if first == "fails the run" else {"retry": Retry(attempts=2, delay="1h")}
    order = one_step(lambda ctx: ctx.step(world.book.options(**options), "charge"))
    if first == "crashes":
        world.hold("charge")
        run = begin(durable, order)
        durable.until(world.has_seen("charge"))
        durable.stop(crash=True)
        world.release("charge")
    else:
        world.fail("charge")
        run = durable.start(order)
    world.fail("charge", Declined())
    run = durable.retry(run) if first == "fails the run" else durable.wait(run)

    assert run.error.code == "declined"
    assert (world.counts["undo charge"], run.not_undone) == ((0, 1) if first == "fails the run" else (1, 0))


def test_step_that_refused_every_time_is_not_undone(durable, world):
    world.fail("charge", Declined(), times=2)
    run = durable.retry(durable.start(one_step(lambda ctx: ctx.step(world.book, "charge"))))

    assert (run.not_undone, world.calls) == (0, ["charge", "charge"])


def waiting(charge, world, first=None):
    async def body(ctx):
        if first:
            await ctx.step(world.do, first)
        await ctx.step(charge, "charge")
        await ctx.wait_for_signal("go")

    return order_of(body)


def test_removed_undo_is_named_and_runs_once_it_is_back(durable, world, alarms):
    run = durable.start(waiting(world.book, world))
    durable.restart(waiting(world.book.options(compensate=None), world), alarms.alarm)
    run = durable.cancel(run)
    assert (run.status, run.not_undone) == ("cancelled", 1)
    assert "not undone: step 1 (book): the code no longer has its undo" in alarms.of(durable)[run.run_id]

    durable.restart(waiting(world.book, world))
    run = durable.retry(run, undos=True)

    assert (run.status, run.not_undone, world.calls) == ("cancelled", 0, ["charge", "undo charge"])


def test_renamed_undo_is_not_done_twice_and_keeps_its_key(durable, world):
    def booking(undo):
        async def body(ctx):
            for name in ("seat", "meal"):
                await ctx.step(world.book.options(compensate=undo), name)
            raise KeyError

        return order_of(body)

    world.fail("undo seat")
    run = durable.start(booking(world.undo))
    durable.restart(booking(world.undo.options(name="cancel_booking")))

    assert durable.retry(run, undos=True).not_undone == 0
    assert (world.counts["undo meal"], world.counts["undo seat"], len(set(world.keys["undo seat"]))) == (
        1,
        2,
        1,
    )


def test_unknown_outcome_is_undone_although_new_code_never_comes_to_it(durable, world):
    world.fail("charge")
    world.fail("undo charge")
    run = durable.start(waiting(world.book, world))
    durable.restart(waiting(world.book, world, first="audit"), world.book)

    assert durable.retry(run, undos=True).not_undone == 0
    assert world.calls == ["charge", "undo charge", "undo charge"]


def test_work_that_a_person_had_done_again_is_undone_too(durable, world):
    async def body(ctx):
        await ctx.step(world.book, "charge")
        await ctx.step(world.do.options(retry=Retry(attempts=1, exhausted="block")), "ship")

    durable.load(world.book)
    world.fail("ship")
    run = durable.start(order_of(body))
    world.fail("ship", Declined())

    assert durable.retry(run, from_step=1).status == "failed"
    assert (world.counts["charge"], world.counts["undo charge"]) == (2, 2)


def test_handler_cannot_hide_an_unknown_outcome(durable, world, alarms):
    def strict(result: str, name: str) -> None: ...

    order = waiting(world.book.options(compensate=strict), world)

    @order.on_error()
    async def shrugs(ctx, failure): ...

    durable.load(alarms.alarm)
    world.fail("charge")
    run = durable.start(order)

    assert run.status == "failed"
    assert "whose outcome is unknown" in alarms.of(durable)[run.run_id]


@pytest.mark.parametrize("parent_is", ["cancelled", "failed", "completed"])
def test_undo_that_fails_in_a_child_raises_the_alarm_and_the_parent_retries_it(
    durable, world, alarms, parent_is
):
    @workflow
    async def payment(ctx):
        await ctx.step(world.book, "charge")
        await ctx.wait_for_signal("go")
        raise KeyError

    @workflow
    async def order(ctx):
        with contextlib.suppress(*[ChildError] * (parent_is == "completed")):
            await ctx.child(payment, id="child")

    durable.load(alarms.alarm)
    world.fail("undo charge")
    run = durable.start(order)
    durable.cancel(run) if parent_is == "cancelled" else durable.signal("child", "go")
    assert "not undone: step 1 (book): undo failed" in alarms.of(durable)["child"]
    assert (durable.get(run).status, durable.get(run).not_undone) == (parent_is, parent_is != "completed")

    run = durable.retry(run, undos=True)

    assert (run.status, run.not_undone, durable.get("child").not_undone) == (parent_is, 0, 0)
    assert world.calls == ["charge", "undo charge", "undo charge"]


def test_run_with_a_failed_undo_is_not_pruned_until_it_is_written_off(durable, world):
    child = waiting(world.book, world)

    @workflow
    async def parent(ctx):
        await ctx.child(child)

    world.fail("undo charge")
    run = durable.cancel(durable.start(parent))
    assert durable.client.prune(0) == 0

    assert durable.cancel(run, force=True).not_undone == 0
    assert durable.client.prune(0) == 2


def test_cancel_by_force_names_what_stands_and_the_undos_can_follow(durable, world):
    run = durable.cancel(durable.start(waiting(world.book, world)), force=True)
    assert "not undone: step 1 (book)" in run.error.message

    assert (durable.retry(run, undos=True).status, world.calls) == ("cancelled", ["charge", "undo charge"])
    with pytest.raises(DurableError, match="has no failed undo"):
        durable.retry(run, undos=True)


@pytest.mark.parametrize("had_undo", [True, False])
@pytest.mark.parametrize("fails_at", ["before the step", "after the step"])
def test_point_of_no_return_holds_through_a_move_to_new_code(durable, world, fails_at, had_undo):
    def release(number):
        async def body(ctx):
            if number == 2 and fails_at == "before the step":
                await ctx.step(world.do, "new")
            await ctx.step(
                world.book if had_undo or number == 2 else world.book.options(compensate=None), "charge"
            )
            if number == 2:
                await ctx.step(world.do, "new")
            ctx.clear_undos()
            await ctx.step(world.book.options(name="label"), "label")
            await ctx.sleep("1 day")

        return order_of(body)

    run = durable.start(release(1))
    durable.restart(release(2), world.book, world.book.options(name="label"))
    assert durable.wait(run).status == "blocked"
    world.fail("new")

    assert durable.retry(run).status == "failed"
    assert world.calls == ["charge", "label", "new", "undo label"]


@pytest.mark.parametrize("method", ["__bool__", "__getattribute__", "__str__"])
def test_bodys_exception_that_raises_when_it_is_looked_at_still_has_the_run_undone(durable, world, method):
    def explode(self, *_):
        raise KeyError

    async def body(ctx):
        await ctx.step(world.book, "charge")
        raise type("Hostile", (Exception,), {method: explode})

    assert (durable.start(order_of(body)).status, world.calls) == ("failed", ["charge", "undo charge"])
