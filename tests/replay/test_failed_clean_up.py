"""A clean-up that fails after a cancel counts as an undo that failed."""

import asyncio
import contextlib
import re

import pytest

from durable_cli import DurableError, StepError, on_failure, workflow
from tests.world import Declined, begin, has_status


def cancellable(world, clean_up, **options):
    @workflow(name="membership", **options)
    async def membership(ctx):
        await ctx.step(world.book, "locker")
        try:
            await ctx.sleep("30 days")
        except asyncio.CancelledError:
            await ctx.step(world.do, "notice")
            await clean_up(ctx)
            await ctx.step(world.do, "farewell")
            raise

    return membership


@pytest.fixture
def alarms(durable):
    heard = []

    @on_failure
    @workflow
    async def alarm(ctx, failure):
        heard.append(failure["run_id"] if isinstance(failure, dict) else failure.run_id)

    durable.replay = False
    durable.load(alarm)
    return heard


@pytest.mark.parametrize("how", ["step", "child", "fan"])
def test_it_is_named_with_an_alarm_and_can_be_tried_again(durable, world, alarms, how):
    @workflow
    async def refunding(ctx):
        await ctx.step(world.do, "refund")

    ways = {
        "step": lambda ctx: ctx.step(world.do, "refund"),
        "child": lambda ctx: ctx.child(refunding),
        "fan": lambda ctx: ctx.all(world.do, ["refund"]),
    }
    world.fail("refund", times=2)
    durable.load(refunding)
    run = durable.cancel(durable.start(cancellable(world, ways[how])))

    assert (run.status, run.not_undone, alarms) == ("cancelled", 1, [run.run_id])
    assert "the clean-up failed" in run.error.message and "refund is down" in run.error.message
    assert durable.client.status().runs_not_undone == 1
    with pytest.raises(DurableError, match="--undos" if how == "step" else "--force"):
        durable.retry(run)

    assert durable.retry(run, undos=True).not_undone == 1
    run = durable.retry(run, undos=True)

    assert (run.status, run.not_undone, run.error.message) == ("cancelled", 0, "the run was cancelled")
    assert world.calls == ["locker", "notice", "refund", "undo locker", "refund", "refund", "farewell"]
    assert len(set(world.keys["refund"])) == 1


def test_a_mistake_in_the_clean_up_is_named_and_corrected_code_finishes_it(durable, world, caplog):
    run = durable.cancel(durable.start(cancellable(world, lambda ctx: {}["amount"])))
    assert "the clean-up failed: KeyError: 'amount'" in run.error.message
    assert "with work that was not undone" in caplog.text

    durable.restart(cancellable(world, lambda ctx: ctx.step(world.do, "refund")))
    run = durable.retry(run, undos=True)

    assert (run.status, run.not_undone) == ("cancelled", 0)
    assert world.calls == ["locker", "notice", "undo locker", "refund", "farewell"]


def test_it_keeps_its_key_when_corrected_code_gives_it_other_arguments(durable, world):
    world.fail("refund 1")
    run = durable.cancel(durable.start(cancellable(world, lambda ctx: ctx.step(world.do, "refund 1"))))

    durable.restart(cancellable(world, lambda ctx: ctx.step(world.do, "refund 2")))

    assert durable.retry(run, undos=True).not_undone == 0
    assert world.keys["refund 2"] == world.keys["refund 1"]


def test_only_the_failure_that_left_the_body_is_tried_again(durable, world):
    async def refund_or_credit(ctx):
        with contextlib.suppress(Declined):
            return await ctx.step(world.do, "refund")
        return await ctx.step(world.do, "credit")

    world.fail("refund", Declined("the card has expired"))
    world.fail("credit")
    run = durable.cancel(durable.start(cancellable(world, refund_or_credit)))

    assert durable.retry(run, undos=True).not_undone == 0
    assert (world.counts["refund"], world.counts["credit"]) == (1, 2)


def test_after_the_workflows_time_out_too(durable, world):
    world.fail("refund")
    membership = cancellable(world, lambda ctx: ctx.step(world.do, "refund"), timeout="1 day")
    run = durable.wait(durable.start(membership))
    assert (run.status, run.error.code, run.not_undone) == ("failed", "timeout", 1)

    run = durable.retry(run, undos=True)

    assert (run.status, run.error.code, run.not_undone) == ("failed", "timeout", 0)


def test_a_failure_from_before_the_cancel_is_not_the_clean_ups(durable, world, alarms):
    @workflow
    async def order(ctx):
        try:
            await ctx.step(world.do, "ship")
        except StepError:
            with contextlib.suppress(asyncio.CancelledError):
                await ctx.step(world.do, "apologise")
            raise

    world.fail("ship")
    world.hold("apologise")
    run = begin(durable, order)
    durable.until(world.has_seen("apologise"))
    run = durable.cancel(run)

    assert (run.status, run.not_undone, alarms) == ("cancelled", 0, [])


def test_going_back_to_a_clean_up_step_is_refused_with_the_reason(durable, world):
    run = durable.cancel(durable.start(cancellable(world, lambda ctx: ctx.step(world.do, "refund"))))
    number = max(each.op.number for each in durable.client.inspect(run).entries if each.op.name == "do")

    with pytest.raises(DurableError, match=rf"step {number} \(do\) came as run .* was ending"):
        durable.retry(run, from_step=number)


async def branch(ctx, world):
    try:
        await ctx.sleep("30 days")
    except asyncio.CancelledError:
        await ctx.step(world.do, "refund")
        await ctx.step(world.do, "farewell")
        raise


def branching(world, how):
    @workflow
    async def membership(ctx):
        if how == "gather":
            await asyncio.gather(ctx.sleep("1 day"), branch(ctx, world))
        elif how == "group":
            async with asyncio.TaskGroup() as group:
                group.create_task(branch(ctx, world))
        else:
            task = asyncio.create_task(branch(ctx, world))
            await ctx.sleep("1 day")
            raise Declined(f"{task.get_name()} is left behind")

    return membership


@pytest.mark.parametrize("how", ["gather", "group", "background"])
def test_another_tasks_clean_up_runs_to_its_end(durable, world, how):
    run = durable.cancel(durable.start(branching(world, how)))

    assert (run.status, run.not_undone, world.calls) == ("cancelled", 0, ["refund", "farewell"])


@pytest.mark.parametrize(
    ("how", "end"),
    [("gather", "cancel"), ("group", "cancel"), ("background", "cancel"), ("background", "wait")],
)
def test_another_tasks_clean_up_that_fails_is_named(durable, world, how, end):
    world.fail("refund")
    run = getattr(durable, end)(durable.start(branching(world, how)))
    assert run.not_undone == 1 and "the clean-up failed in do" in run.error.message

    assert durable.retry(run, undos=True).not_undone == 0
    assert world.calls == ["refund", "refund", "farewell"]


@pytest.mark.parametrize("end", ["return", "raise"])
def test_the_clean_up_of_a_races_loser_runs_though_nothing_awaits_it(durable, world, end):
    @workflow
    async def race(ctx):
        tasks = [asyncio.create_task(branch(ctx, world)), asyncio.ensure_future(ctx.sleep("1h"))]
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        tasks[0].cancel()
        if end == "raise":
            raise Declined("too late")

    durable.wait(durable.start(race))

    assert world.calls == ["refund", "farewell"]


def test_a_cancel_leaves_the_clean_up_of_a_failed_run_alone(durable, world):
    world.hold("refund")
    run = durable.start(branching(world, "background"))
    durable.stop()
    durable.advance("1 day")
    durable.until(world.has_seen("refund"))
    durable.client.cancel(run)
    durable.until(has_status(durable, run, "cancelled", "completed"))
    world.release("refund")

    assert (durable.wait(run).not_undone, world.calls) == (0, ["refund", "farewell"])


def leasing(world):
    async def leases(ctx):
        try:
            yield
        finally:
            await ctx.step(world.do, "refund")

    @workflow
    async def lease(ctx):
        async for _ in leases(ctx):
            await ctx.sleep("1 day")

    return lease


def test_a_generators_clean_up_is_asked_about_by_a_retry(durable, world):
    run = durable.cancel(durable.start(leasing(world)))

    assert world.calls == ["refund"]
    with pytest.raises(DurableError, match="may have reversed earlier work"):
        durable.retry(run)


@pytest.mark.parametrize("how", ["generator", "wait_for", "return_exceptions"])
def test_a_failure_that_asyncio_drops_is_named(durable, world, how):
    @workflow
    async def dropping(ctx):
        if how == "wait_for":
            await asyncio.wait_for(branch(ctx, world), 10**7)
        else:
            await asyncio.gather(branch(ctx, world), return_exceptions=True)

    world.fail("refund")
    run = durable.cancel(durable.start(leasing(world) if how == "generator" else dropping))

    assert (run.not_undone, durable.retry(run, undos=True).not_undone) == (1, 0)
    assert (world.counts["refund"], len(set(world.keys["refund"]))) == (2, 1)


def test_a_handlers_step_that_a_cancel_cuts_off_is_named_and_a_retry_goes_on_with_it(durable, world):
    @workflow
    async def order(ctx):
        try:
            await ctx.step(world.do, "ship")
        except StepError:
            await ctx.step(world.do, "refund")
            raise

    world.fail("ship")
    world.hold("refund")
    run = begin(durable, order)
    durable.until(world.has_seen("refund"))
    run = durable.cancel(run)
    assert re.search(r"cut off as it handled \w+: step 2 \(do\)", run.error.message)

    world.release("refund")

    assert durable.retry(run).status == "failed"
    assert (world.calls, len(set(world.keys["refund"]))) == (["ship", "refund", "refund"], 1)
