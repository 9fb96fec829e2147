"""What our daemon loads for these rows."""

import time

from durable_cli import Context, step, workflow


@step
async def react(number: int) -> tuple[int, float]:
    return number, time.monotonic()


@workflow
async def listener(ctx: Context, count: int) -> list[tuple[int, float]]:
    return [await ctx.step(react, await ctx.wait_for_signal("go", int)) for _ in range(count)]


@workflow
async def subscriber(ctx: Context, number: int) -> tuple[int, float]:
    event = await ctx.wait_for_event("shipped", match={"number": number})
    return await ctx.step(react, event["number"])
