"""What `runs retry` redoes, reuses and refuses."""

import asyncio

import pytest

from durable_cli import DurableError, InputError, Retry, StepError, workflow
from tests.world import Declined, begin, has_status


@pytest.fixture
def order(world):
    @workflow
    async def order(ctx):
        await ctx.step(world.do.options(name="reserve"), f"reserve {ctx.now()}")
        await ctx.step(world.do.options(name="charge"), "charge")
        return await ctx.step(world.do.options(name="ship"), "ship")

    return order


def test_only_the_failed_step_runs_again_with_its_key_and_its_attempts_stay_visible(durable, world, order):
    world.fail("ship")
    run = durable.start(order)
    durable.advance("1 day")

    assert durable.retry(run).output == "SHIP"
    assert world.calls[1:] == ["charge", "ship", "ship"]
    assert len(set(world.keys["ship"])) == 1
    assert [len(entry.attempts) for entry in durable.client.inspect(run).entries] == [0, 0, 1]


def test_retry_redoes_a_step_that_was_undone(durable, world):
    @workflow
    async def trip(ctx):
        await ctx.step(world.do, "quote")
        await ctx.step(world.book, "hotel")
        await ctx.step(world.do, "notify")
        return await ctx.step(world.do, "pay")

    world.fail("pay", times=2)
    run = durable.start(trip)
    durable.retry(run, from_step=3)
    again = next(
        each.op.number for each in durable.client.inspect(run).entries[3:] if each.op.output == '"NOTIFY"'
    )

    assert durable.retry(run, from_step=again).output == "PAY"
    assert world.counts == {"quote": 1, "hotel": 3, "notify": 3, "pay": 3, "undo hotel": 2}
    assert (len(set(world.keys["hotel"])), len(set(world.keys["pay"]))) == (3, 1)


@pytest.mark.parametrize("ships_inside_except", [True, False])
def test_failure_that_the_body_handled_stays(durable, world, ships_inside_except):
    @workflow
    async def pays(ctx):
        try:
            await ctx.step(world.do, "card A")
        except Declined:
            await ctx.step(world.do, "card B")
            if ships_inside_except:
                return await ctx.step(world.do, "ship")
        return await ctx.step(world.do, "ship")

    world.fail("card A", Declined())
    world.fail("ship")

    assert durable.retry(durable.start(pays)).output == "SHIP"
    assert world.calls == ["card A", "card B", "ship", "ship"]


@pytest.mark.parametrize("explicit", [True, False])
def test_failure_behind_the_bodys_own_error_is_redone(durable, world, explicit):
    @workflow
    async def wraps(ctx):
        try:
            return await ctx.step(world.do, "pay")
        except StepError as error:
            if explicit:
                raise RuntimeError from error
            raise RuntimeError  # noqa: B904

    world.fail("pay")

    assert durable.retry(durable.start(wraps)).output == "PAY"


def test_every_failure_of_a_gather_is_redone_at_once(durable, world):
    @workflow
    async def both(ctx):
        return await asyncio.gather(*(ctx.step(world.do, name) for name in "abc"))

    world.fail("a")
    world.fail("c")

    assert durable.retry(durable.start(both)).output == ["A", "B", "C"]
    assert world.counts == {"a": 2, "b": 1, "c": 2}


def test_siblings_that_a_task_group_cancelled_run_again(durable, world):
    @workflow
    async def group(ctx):
        async with asyncio.TaskGroup() as tasks:
            started = [tasks.create_task(ctx.step(world.do, name)) for name in ("slow", "bad")]
        return [task.result() for task in started]

    world.hold("slow")
    world.fail("bad")
    run = durable.start(group)
    world.release("slow")

    assert (run.status, run.error.type) == ("failed", "ConnectionError")
    assert durable.retry(run).output == ["SLOW", "BAD"]


def test_time_out_that_ended_the_run_is_not_replayed(durable, world):
    @workflow
    async def waits(ctx):
        await ctx.step(world.do, "ask")
        async with asyncio.timeout(60):
            return await ctx.wait_for_signal("answer")

    run = durable.wait(durable.start(waits))
    assert run.error.type == "TimeoutError"
    durable.advance("1 day")
    durable.retry(run)
    durable.advance("59s")
    durable.signal(run, "answer", 42)

    assert (durable.result(run), world.calls) == (42, ["ask"])


def test_children_go_on_in_place(durable, world):
    @workflow
    async def child(ctx, name: str):
        await ctx.step(world.do, f"{name}1")
        await ctx.sleep("1h" if name == "slow" else "1m")
        return await ctx.step(world.do, f"{name}2")

    @workflow
    async def parent(ctx):
        return await asyncio.gather(*(ctx.child(child, name) for name in ("bad", "slow")))

    world.fail("bad2")
    run = durable.wait(durable.start(parent))
    assert {each.status for each in durable.client.list(parent=run.run_id)} == {"failed", "cancelled"}
    durable.retry(run)

    assert durable.result(run) == ["BAD2", "SLOW2"]
    assert world.counts == {"bad1": 1, "bad2": 2, "slow1": 1, "slow2": 1}
    assert len(durable.client.list(parent=run.run_id)) == 2


@pytest.mark.parametrize(
    ("options", "calls"),
    [({"force": True}, ["pay", "release"]), ({"from_step": 1}, ["hold", "pay", "release"])],
)
def test_clean_up_that_ran_needs_a_decision_and_is_never_reused(durable, world, options, calls):
    @workflow
    async def holds(ctx):
        await ctx.step(world.do, "hold")
        try:
            await ctx.step(world.do, "pay")
        finally:
            await ctx.step(world.do.options(name="release"), "release")

    world.fail("pay")
    run = durable.start(holds)

    with pytest.raises(DurableError, match=r"(?s)3 release.*--from.*--force"):
        durable.retry(run)
    assert durable.retry(run, **options).status == "completed"
    assert world.calls[3:] == calls


def test_from_goes_back_by_name_and_waits_for_signals_again(durable, world):
    @workflow
    async def approved(ctx):
        await ctx.step(world.do, "draft")
        await ctx.step(world.do.options(name="send"), "send")
        if await ctx.wait_for_signal("verdict") == "no":
            raise Declined
        return "accepted"

    run = durable.start(approved)
    durable.signal(run, "verdict", "no")
    with pytest.raises(InputError, match="did you mean 'send'"):
        durable.retry(run, from_step="sent")
    assert durable.retry(run, from_step="send").status == "suspended"
    durable.signal(run, "verdict", "yes")

    assert (durable.result(run), world.calls) == ("accepted", ["draft", "send", "send"])
    assert len(set(world.keys["send"])) == 2


def test_signal_that_was_read_is_reused(durable, world):
    @workflow
    async def approved(ctx):
        return await ctx.step(world.do, await ctx.wait_for_signal("what", timeout="1h"))

    world.fail("pay")
    run = durable.start(approved)
    durable.signal(run, "what", "pay")
    durable.advance("1 day")

    assert durable.retry(run).output == "PAY"


@pytest.mark.parametrize("force", [False, True])
def test_cancelled_run_goes_on(durable, world, order, force):
    world.hold("charge")
    run = begin(durable, order)
    durable.until(world.has_seen("charge"))
    assert durable.cancel(run, force=force).status == "cancelled"
    world.release("charge")

    assert durable.retry(run).output == "SHIP"
    assert world.calls[1:] == ["charge", "charge", "ship"]
    assert len(set(world.keys["charge"])) == 1


def test_retry_ends_a_back_off_now(durable, world):
    @workflow
    async def patient(ctx):
        return await ctx.step(world.do.options(retry=Retry(attempts=2, delay="1 day")), "pay")

    world.fail("pay")
    run = durable.start(patient)
    assert [wait.kind for wait in run.waiting_on] == ["retry"]

    assert durable.retry(run).output == "PAY"


def test_used_up_retries_can_park_the_run_with_nothing_undone(durable, world):
    @workflow
    async def careful(ctx):
        await ctx.step(world.book, "seat")
        pay = ctx.step(world.do.options(retry=Retry(attempts=2, delay=0, exhausted="block")), "pay")
        return await asyncio.gather(pay, ctx.step(world.book, "meal"))

    world.fail("pay", times=3)
    world.hold("meal")
    run = begin(durable, careful)
    durable.until(has_status(durable, run, "do", "blocked"))
    world.release("meal")
    durable.settle()
    durable.restart()

    assert (durable.get(run).status, durable.get(run).error.code) == ("blocked", "retries_exhausted")
    assert durable.retry(run).output == ["PAY", "MEAL"]
    assert world.counts == {"seat": 1, "pay": 4, "meal": 1}


def test_run_that_is_completed_or_waiting_is_refused(durable, order):
    @workflow
    async def sleeps(ctx):
        await ctx.sleep("1h")

    for run in (durable.start(order), durable.start(sleeps)):
        with pytest.raises(DurableError, match=f"is {run.status}, so there is nothing to retry"):
            durable.retry(run)


def test_going_back_in_a_blocked_run_cancels_the_children_that_it_replaces(durable, world):
    @workflow
    async def child(ctx):
        await ctx.sleep("1h")

    @workflow
    async def parent(ctx):
        handle = await ctx.start_child(child)
        await ctx.step(world.do.options(retry=Retry(attempts=1, exhausted="block")), "pay")
        await handle.result()

    world.fail("pay")
    run = durable.start(parent)
    durable.result(durable.retry(run, from_step=1))

    assert [each.status for each in durable.client.list(parent=run.run_id)] == ["completed", "cancelled"]


def test_child_is_retried_only_once_its_parent_has_come_to_it_again(durable, world):
    @workflow
    async def ship(ctx):
        await ctx.step(world.do, "ship")

    @workflow
    async def sale(ctx):
        await ctx.step(world.book, "charge")
        await ctx.child(ship, id="ship-7")

    world.fail("ship")
    run = durable.start(sale)
    world.fail("charge", Declined())

    assert durable.retry(run).error.code == "declined"
    assert world.calls == ["charge", "ship", "undo charge", "charge"]
    assert durable.retry(run).status == "completed"
    assert world.calls[4:] == ["charge", "ship"]


def test_child_that_force_cancelled_before_it_was_awaited_goes_on(durable):
    @workflow
    async def child(ctx):
        await ctx.sleep("2h")
        return "done"

    @workflow
    async def parent(ctx):
        handle = await ctx.start_child(child)
        await ctx.sleep("1h")
        return await handle.result()

    assert durable.result(durable.retry(durable.cancel(durable.start(parent), force=True))) == "done"


def test_bodys_own_timeout_error_does_not_redo_a_time_out_that_it_handled(durable, world):
    @workflow
    async def sale(ctx):
        try:
            await ctx.wait_for_signal("coupon", timeout="1m")
        except TimeoutError:
            await ctx.step(world.do, "full price")
        raise TimeoutError("the carrier never confirmed")

    assert durable.retry(durable.wait(durable.start(sale))).status == "failed"
    assert world.calls == ["full price"]
