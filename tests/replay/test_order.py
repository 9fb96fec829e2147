"""A body sees the same values, errors and order on replay."""

import asyncio
import gc
import logging

import pytest

from durable_cli import RunFailed, StepError, workflow
from tests.world import begin, has_status


def test_gathered_branches_keep_their_own_results_through_crashes(durable, world):
    @workflow
    async def both(ctx):
        async def branch(name):
            first = await ctx.step(world.do, f"{name}1")
            return await ctx.step(world.do, f"{first}2")

        return await asyncio.gather(branch("a"), branch("b"))

    world.hold("a1")
    run = begin(durable, both)
    durable.until(
        lambda: sum(each.op.status == "completed" for each in durable.client.inspect(run).entries) == 2
    )
    durable.stop(crash=True)
    world.release("a1")

    assert durable.result(run) == ["A12", "B12"]
    assert world.counts == {"a1": 2, "A12": 1, "b1": 1, "B12": 1}
    assert len(set(world.keys["a1"])) == 1


def test_race_has_the_same_winner_after_a_restart(durable, world):
    @workflow
    async def race(ctx):
        tasks = [asyncio.create_task(ctx.step(world.do, name)) for name in ("slow", "fast")]
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        winner = done.pop().result()
        await ctx.sleep("1h")
        return winner

    world.hold("slow")
    run = begin(durable, race)
    durable.until(has_status(durable, run, "sleep", "waiting"))
    world.release("slow")
    durable.settle()
    durable.restart()

    assert durable.result(run) == "FAST"
    assert world.counts == {"slow": 1, "fast": 1}


def test_caught_failure_replays_without_running_the_step(durable, world):
    @workflow
    async def careful(ctx):
        try:
            await ctx.step(world.do, "try")
        except StepError as error:
            seen = [error.type, error.message, error.code]
        await ctx.sleep("1h")
        return seen

    world.fail("try")
    run = durable.start(careful)
    durable.restart()

    assert durable.result(run) == ["ConnectionError", "try is down", None]
    assert world.calls == ["try"]


def test_asyncio_primitives_are_durable(durable, world):
    @workflow
    async def plain(ctx):
        queue, lock, started = asyncio.Queue(), asyncio.Semaphore(1), ctx.now()

        async def produce(name, seconds):
            await asyncio.sleep(seconds)
            async with lock:
                await queue.put(await ctx.step(world.do, name))

        async with asyncio.TaskGroup() as group:
            group.create_task(produce("late", 7200))
            group.create_task(produce("early", 3600))
        try:
            async with asyncio.timeout(60):
                await asyncio.Event().wait()
        except TimeoutError:
            return [queue.get_nowait(), queue.get_nowait(), (ctx.now() - started).total_seconds()]

    run = durable.start(plain)
    for _ in range(3):
        durable.restart()
        durable.advance("1h")

    assert durable.result(run) == ["EARLY", "LATE", 7260]
    assert world.calls == ["early", "late"]


def test_wait_for_interrupts_its_step(durable, world):
    @workflow
    async def impatient(ctx):
        try:
            await asyncio.wait_for(ctx.step(world.do, "slow"), 60)
        except TimeoutError:
            return "gave up"

    world.hold("slow")
    run = begin(durable, impatient)
    durable.until(world.has_seen("slow"))
    durable.set_time(durable.now().timestamp() * 1000 + 61_000)

    assert durable.result(run) == "gave up"
    assert has_status(durable, run, "do", "cancelled")()


def test_as_completed_starts_bare_coroutines_in_the_order_given(durable, world):
    @workflow
    async def many(ctx):
        async def one(number):
            return await ctx.step(world.do, f"{number} {ctx.uuid()}")

        results = [await each for each in asyncio.as_completed([one(number) for number in range(30)])]
        await ctx.sleep("1h")
        return results

    run = durable.start(many)
    durable.restart()

    assert durable.result(run) == [call.upper() for call in world.calls]
    assert [int(call.split()[0]) for call in world.calls] == list(range(30))


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
def test_as_completed_refuses_coroutines_whose_order_is_lost(durable):
    @workflow
    async def unordered(ctx):
        for each in asyncio.as_completed({asyncio.sleep(number) for number in (1, 2)}):
            await each

    with pytest.raises(RunFailed, match="give it a list"):
        durable.run(unordered)
    gc.collect()  # so that Python warns of the refused coroutines here, where that is expected


def test_clock_random_and_ids_are_the_same_on_replay_and_differ_between_runs(durable):
    drawn = []

    @workflow
    async def draws(ctx):
        async def draw():
            return ctx.random.random(), ctx.uuid(), ctx.uuid()

        drawn.append((ctx.run_id, ctx.now(), *await asyncio.gather(draw(), draw())))
        await ctx.sleep("1h")

    durable.start(draws)
    durable.start(draws)
    durable.advance("1m")
    durable.restart()

    first, second = set(drawn)
    assert len(drawn) > 2
    assert len({value for run in (first, second) for task in run[2:] for value in task}) == 12


def test_log_is_silent_during_replay(durable, caplog):
    @workflow
    async def chatty(ctx):
        ctx.log.info("before")
        await ctx.sleep("1h")
        ctx.log.info("after")

    with caplog.at_level(logging.INFO, "durable.workflow"):
        run = durable.start(chatty)
        durable.restart()
        durable.result(run)

    assert [(each.message, each.run_id) for each in caplog.records] == [
        ("before", run.run_id),
        ("after", run.run_id),
    ]


def test_long_journal_is_replayed_once_and_nothing_runs_again(durable, world):
    entered = []

    @workflow
    async def long(ctx):
        entered.append(1)
        for number in range(600):
            await ctx.all(world.do, [f"{number}.{item}" for item in range(100)])
        return await ctx.wait_for_signal("go")

    durable.replay = False
    run = durable.start(long)
    durable.restart(crash=True)
    durable.signal(run, "go", "done")

    assert durable.result(run) == "done"
    assert (len(entered), len(world.calls)) == (2, 60_000)
