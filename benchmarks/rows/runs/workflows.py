"""What our daemon loads for these rows."""

from durable_cli import Context, step, workflow


@step
async def increment(value: int) -> int:
    return value + 1


@step
def increment_in_thread(value: int) -> int:
    return value + 1


@workflow
async def one_step(ctx: Context, value: int) -> int:
    return await ctx.step(increment, value)


@workflow
async def three_async_steps(ctx: Context, value: int) -> int:
    for _ in range(3):
        value = await ctx.step(increment, value)
    return value


@workflow
async def three_def_steps(ctx: Context, value: int) -> int:
    for _ in range(3):
        value = await ctx.step(increment_in_thread, value)
    return value


@workflow
async def count_to(ctx: Context, limit: int) -> int:
    value = 0
    for _ in range(limit):
        value = await ctx.step(increment_in_thread, value)
    return value
