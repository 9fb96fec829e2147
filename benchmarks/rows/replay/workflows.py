"""What our daemon loads for these rows."""

import itertools

from durable_cli import Context, step, workflow

DAYS = 30

_calls = itertools.count()


@step
async def increment(value: int) -> int:
    next(_calls)
    return value + 1


@step
async def count_calls() -> int:
    return next(_calls)


@workflow
async def count_then_wait(ctx: Context, limit: int) -> tuple[int, int]:
    """The count, and how many of its steps ran in the process that ends the run."""
    value = 0
    for _ in range(limit):
        value = await ctx.step(increment, value)
    await ctx.wait_for_signal("go")
    return value, await ctx.step(count_calls)


@workflow
async def month(ctx: Context) -> tuple[int, int]:
    """The count, and the days that have passed."""
    began, value = ctx.now(), 0
    for _ in range(DAYS):
        await ctx.sleep("1 day")
        value = await ctx.step(increment, value)
    return value, (ctx.now() - began).days
