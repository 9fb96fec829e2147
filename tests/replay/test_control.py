"""Bodies that end badly, leave things behind, or cannot go on."""

import asyncio
import gc
import sys

import pytest

from durable_cli import RunFailed, step, workflow
from tests.world import begin, has_status


def test_clean_up_runs_once_after_the_real_wake_up_however_often_it_is_evicted(durable, world):
    @workflow
    async def sleeper(ctx):
        try:
            await ctx.sleep("30 days")
        finally:
            await ctx.step(world.do, "clean up")

    run = durable.start(sleeper)
    for _ in range(3):
        durable.restart()
        gc.collect()
    assert world.calls == []

    durable.result(run)
    assert world.calls == ["clean up"]


def test_body_that_swallows_everything_can_be_evicted(durable, world):
    @workflow
    async def stubborn(ctx):
        while True:
            try:
                await asyncio.sleep(3600)
                return await ctx.step(world.do, "woke")
            except BaseException:
                continue

    run = durable.start(stubborn)
    durable.restart()
    gc.collect()

    assert durable.result(run) == "WOKE"
    assert world.calls == ["woke"]


def test_generator_left_open_is_closed_when_the_body_ends(durable, world):
    @workflow
    async def pages(ctx):
        async def fetch():
            try:
                while True:
                    yield await ctx.step(world.do, "page")
            finally:
                await ctx.step(world.do, "close")

        async for _ in fetch():
            break
        gc.collect()
        await ctx.sleep("1h")

    run = durable.start(pages)
    durable.restart()
    durable.result(run)

    assert world.calls == ["page", "close"]


def test_step_that_is_running_when_the_body_fails_settles_and_is_undone(durable, world):
    @workflow
    async def trip(ctx):
        await asyncio.gather(ctx.step(world.book, "hotel"), ctx.step(world.do, "pay"))

    world.hold("hotel")
    world.fail("pay")
    run = begin(durable, trip)
    durable.until(has_status(durable, run, "do", "failed"))
    assert durable.client.get(run).status == "running"
    world.release("hotel")

    assert durable.wait(run).status == "failed"
    assert has_status(durable, run, "book", "completed")()
    assert world.calls == ["hotel", "pay", "undo hotel"]


def test_leftover_task_is_cancelled_and_a_step_that_was_never_awaited_still_runs(durable, world):
    @workflow
    async def hasty(ctx):
        async def later():
            await ctx.sleep("1h")
            await ctx.step(world.do, "never")

        task = asyncio.create_task(later())
        await ctx.sleep("1m")
        ctx.step(world.do, "forgotten")
        return task.done()

    assert durable.start(hasty).status == "suspended"
    durable.advance("2h")

    assert world.calls == ["forgotten"]


@pytest.mark.parametrize("place", ["body", "task", "step", "async step"])
def test_sys_exit_fails_only_that_run(durable, place):
    @step
    def leave():
        sys.exit(3)

    @step
    async def leave_async():
        sys.exit(3)

    @workflow
    async def quitter(ctx):
        async def in_task():
            sys.exit(3)

        if place == "body":
            sys.exit(3)
        await (
            asyncio.create_task(in_task())
            if place == "task"
            else ctx.step(leave if place == "step" else leave_async)
        )

    @workflow
    async def healthy(ctx):
        return "fine"

    run = durable.start(quitter)

    assert (run.status, run.error.type) == ("failed", "SystemExit")
    assert durable.run(healthy) == "fine"


def test_body_that_waits_for_nothing_is_blocked_at_its_line(durable):
    @workflow
    async def stuck(ctx):
        await asyncio.Event().wait()

    run = durable.start(stuck)

    assert (run.status, run.error.code) == ("blocked", "stuck")
    assert f"{__file__}:{stuck.function.__code__.co_firstlineno + 2}" in run.error.message


def test_body_that_never_waits_is_blocked(durable):
    @workflow
    async def busy(ctx):
        while True:
            await asyncio.sleep(0)

    assert "keeps running" in durable.start(busy).error.message


def test_run_that_is_woken_from_outside_is_blocked(durable):
    shared = asyncio.Event()

    @workflow
    async def waiter(ctx):
        async with asyncio.timeout(3600):
            await shared.wait()

    @workflow
    async def waker(ctx):
        shared.set()

    durable.replay = False
    run = durable.start(waiter)
    durable.run(waker)

    assert "outside the run woke it" in durable.get(run).error.message


@pytest.mark.parametrize(
    "call",
    [
        lambda: asyncio.to_thread(print),
        lambda: asyncio.open_connection("127.0.0.1", 1),
        lambda: asyncio.create_subprocess_exec("true"),
    ],
)
def test_io_in_a_body_fails_at_once(durable, call):
    @workflow
    async def careless(ctx):
        await call()

    with pytest.raises(RunFailed, match="do this in a step"):
        durable.run(careless)


def test_step_called_directly_shows_the_right_form_and_outside_is_a_plain_function(durable):
    @step
    def double(number: int) -> int:
        return 2 * number

    @workflow
    async def direct(ctx):
        return double(1)

    with pytest.raises(RunFailed, match=r"await ctx.step\(double, ...\)"):
        durable.run(direct)
    assert double(2) == 4


@pytest.mark.parametrize("how", ["closure", "argument"])
def test_ctx_in_a_step_fails_the_run_and_is_not_routed(durable, how):
    @workflow
    async def nested(ctx):
        @step
        async def inner(given=None):
            await ctx.sleep(1)

        await ctx.step(inner, ctx if how == "argument" else None)

    @nested.on_error()
    async def handler(ctx, failure):
        return "handled"

    run = durable.start(nested)

    assert (run.status, run.error.code) == ("failed", "nested_workflow_call")
