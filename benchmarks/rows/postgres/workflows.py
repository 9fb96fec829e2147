"""What our daemon loads for these rows."""

from benchmarks.rows.runs.workflows import increment
from durable_cli import Context, FatalError, on_failure, step, workflow


@step
async def decline(value: int) -> int:
    raise FatalError("the card was declined")


@workflow
async def declined(ctx: Context, value: int) -> int:
    return await ctx.step(decline, value)


@on_failure
@workflow
async def alarm(ctx: Context, failure) -> None: ...


@workflow(singleton=lambda value: value // 10)
async def in_turn(ctx: Context, value: int) -> int:
    return await ctx.step(increment, value)


@workflow
async def listener(ctx: Context, value: int) -> int:
    return await ctx.step(increment, value + await ctx.wait_for_event("go", int))
