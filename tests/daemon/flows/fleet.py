"""Workflows that say which engine runs them."""

import os
import time

from durable_cli import Context, Queue, current_step, step, workflow
from tests.support.probes import note, wait_at

narrow = Queue("narrow", concurrency=3)


@step
def stay(gate: str) -> int:
    note(f"at {gate} {current_step().key} {os.getpid()}")
    wait_at(gate)
    return os.getpid()


@step
def mark(word: str) -> int:
    note(f"{word} {os.getpid()}")
    return os.getpid()


@workflow
async def staying(ctx: Context, gate: str) -> list[int]:
    """The process of each step."""
    return [await ctx.step(mark, "before"), await ctx.step(stay, gate), await ctx.step(mark, "after")]


@workflow
async def where(ctx: Context) -> int:
    return await ctx.step(mark, "where")


@step(queue=narrow)
def pass_through(number: int) -> None:
    note("enter")
    time.sleep(0.01)
    note("leave")


@workflow
async def narrowed(ctx: Context) -> None:
    await ctx.all(pass_through, [1, 2, 3])
