"""What our daemon loads for these rows. The texts are random, so none is a difference from another."""

import os

from benchmarks.rows.fans.workflows import ticker
from benchmarks.rows.untuned import work
from durable_cli import Context, step, workflow

__all__ = ["ticker"]

MEGABYTE = 10**6
_ORDER = work.new_order(0, work.LARGE)


def _text(size: int) -> str:
    return os.urandom(size // 2).hex()


@step
async def answer(history: list[dict[str, str]], size: int) -> dict[str, str]:
    return {"role": "assistant", "content": _text(size)}


@workflow
async def chat(ctx: Context, turns: int) -> int:
    history: list[dict[str, str]] = []
    for _ in range(turns):
        history.append(await ctx.step(answer, history, MEGABYTE // turns))
    await ctx.wait_for_event("wake")
    await ctx.step(answer, history, 2)
    return sum(len(message["content"]) for message in history)


@step
def make(_: int) -> str:
    return _text(MEGABYTE)


@step
def measure(text: str) -> int:
    return len(text)


@workflow
async def makes(ctx: Context, count: int) -> int:
    return sum(map(len, await ctx.all(make, range(count))))


@workflow
async def makes_and_measures(ctx: Context, count: int) -> int:
    return sum(await ctx.all(measure, await ctx.all(make, range(count))))


@step
async def revise(order: work.Order) -> work.Order:
    return work.revised(order)


@workflow
async def revises(ctx: Context, count: int) -> int:
    return sum(order.revision for order in await ctx.all(revise, [_ORDER] * count))
