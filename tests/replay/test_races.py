import asyncio

import pytest

from durable_cli import workflow

WRAPPERS = {"bare": lambda wait: wait, "ensure_future": asyncio.ensure_future, "task": asyncio.create_task}


@pytest.mark.parametrize("wrap", WRAPPERS)
def test_asyncio_wait_races_waits_and_the_loser_consumes_nothing(durable, world, wrap):
    @workflow
    async def decide(ctx):
        waits = [ctx.wait_for_signal("yes"), ctx.wait_for_signal("no"), ctx.sleep("1 day")]
        done, rest = await asyncio.wait([*map(WRAPPERS[wrap], waits)], return_when=asyncio.FIRST_COMPLETED)
        for each in rest:
            each.cancel()
        steps, _ = await asyncio.wait([WRAPPERS[wrap](ctx.step(world.do, name)) for name in "ab"], timeout=60)
        return [done.pop().result(), sorted(each.result() for each in steps), await ctx.wait_for_signal("no")]

    run = durable.start(decide)
    durable.signal(run, "yes", 1)
    durable.restart(crash=True)
    durable.signal(run, "no", 2)

    assert durable.result(run) == [1, ["A", "B"], 2]
