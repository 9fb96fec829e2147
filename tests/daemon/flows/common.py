"""Steps and workflows that many tests can use."""

import asyncio

from durable_cli import Context, current_step, step, workflow
from tests.support.probes import is_open, note, wait_at


@step
def say(word: str) -> str:
    note(word)
    return word.upper()


@step
def hold(gate: str) -> str:
    note(f"at {gate} {current_step().key}")
    wait_at(gate)
    note(f"past {gate}")
    return gate.upper()


@step
async def hold_async(gate: str) -> str:
    note(f"at {gate} {current_step().key}")
    while not is_open(gate):
        await asyncio.sleep(0.01)
    note(f"past {gate}")
    return gate.upper()


@workflow
async def quick(ctx: Context, word: str) -> str:
    return await ctx.step(say, word)


@workflow
async def gated(ctx: Context, gate: str) -> list[str]:
    return [
        await ctx.step(say, f"before {gate}"),
        await ctx.step(hold, gate),
        await ctx.step(say, f"after {gate}"),
    ]


@workflow
async def gated_async(ctx: Context, gate: str) -> str:
    return await ctx.step(hold_async, gate)


@workflow
async def collect(ctx: Context, count: int) -> list[int]:
    return [await ctx.wait_for_signal("number", int) for _ in range(count)]
