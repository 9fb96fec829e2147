"""What our daemon loads for these rows."""

import os
import time

from benchmarks.rows.fans.check import count_correct
from durable_cli import Context, step, workflow

TICK_MS = 20


@step
async def increment(value: int) -> int:
    return value + 1


@workflow
async def one_step(ctx: Context, value: int) -> int:
    return await ctx.step(increment, value)


@workflow
async def fan_of_steps(ctx: Context, count: int) -> int:
    return count_correct(await ctx.all(increment, list(range(count))))


@workflow
async def fan_of_children(ctx: Context, count: int) -> int:
    return count_correct(await ctx.all(one_step, list(range(count))))


@step
async def look(stop_file: str) -> tuple[float, bool]:
    """The real time in epoch milliseconds, and whether to stop."""
    return time.time() * 1000, os.access(stop_file, os.F_OK)


@workflow
async def ticker(ctx: Context, stop_file: str) -> list[float]:
    """Sleep again and again, and return how late the step after each timer started."""
    lateness = []
    now, stop = await ctx.step(look, stop_file)
    while not stop:
        # Counted from the last real reading, so that a stall shows wherever in the cycle it falls.
        due = int(now) + TICK_MS
        await ctx.sleep_until(due)
        now, stop = await ctx.step(look, stop_file)
        lateness.append(now - due)
    return lateness
