"""What our daemon loads for these rows."""

import asyncio
import os
import time

from durable_cli import Context, step, workflow

FAN_WIDTH = 100


def compute(rounds: int) -> int:
    return sum(sum(range(100)) for _ in range(rounds))


burn = step(compute)


@workflow
async def burning(ctx: Context, rounds: int) -> int:
    return await ctx.step(burn, rounds)


@step
async def stay(folder: str, number: int) -> tuple[int, float]:
    """Returns the process in which it began, and when."""
    began = time.time()
    with open(f"{folder}/{os.getpid()}.began", "a") as file:
        file.write(f"{number}\n")
    while not os.access(f"{folder}/stop", os.F_OK):
        await asyncio.sleep(0.05)
    return os.getpid(), began


@workflow
async def staying(ctx: Context, given: tuple[str, int]) -> tuple[int, float]:
    return await ctx.step(stay, *given)


@step
async def look() -> float:
    return time.time()


@workflow
async def prompt(ctx: Context) -> float:
    return await ctx.step(look)


@workflow
async def listener(ctx: Context) -> float:
    await ctx.wait_for_signal("go")
    return await ctx.step(look)


@workflow
async def sleeper(ctx: Context, until: int) -> float:
    await ctx.sleep_until(until)
    return await ctx.step(look)


@step
async def call(number: int) -> None:
    await asyncio.sleep(0.05)


@workflow
async def fan(ctx: Context) -> None:
    await ctx.all(call, list(range(FAN_WIDTH)))
