"""What our daemon loads for these rows."""

import asyncio

from benchmarks.rows.runs.workflows import increment, one_step
from benchmarks.rows.untuned import work
from benchmarks.rows.untuned.work import Order
from durable_cli import Context, Retry, current_step, step, workflow


@step
def revise(order: Order) -> Order:
    return work.revised(order)


@workflow
async def three_revisions(ctx: Context, order: Order) -> Order:
    for _ in range(3):
        order = await ctx.step(revise, order)
    return order


@step
async def call_service(value: int) -> int:
    await asyncio.sleep(work.IO_SECONDS)
    return value + 1


@workflow
async def three_calls(ctx: Context, value: int) -> int:
    for _ in range(3):
        value = await ctx.step(call_service, value)
    return value


@step(retry=Retry(attempts=2, delay=work.NAP_SECONDS))
def flaky(number: int) -> int:
    if number % work.FLAKY_EVERY == 0 and current_step().attempt == 1:
        raise ConnectionError("the first attempt fails")
    return number


@workflow
async def mix(ctx: Context, order: Order) -> list[int]:
    results = [
        (await ctx.step(revise, order)).revision,
        await ctx.step(call_service, order.number),
        await ctx.step(flaky, order.number),
        sum(await ctx.all(increment, list(range(work.FAN_WIDTH)))),
        await ctx.child(one_step, order.number),
    ]
    await ctx.sleep(work.NAP_SECONDS)
    return [*results, await ctx.wait_for_signal("approved", int)]
