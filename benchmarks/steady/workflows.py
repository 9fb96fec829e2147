"""What our daemon loads: the mix, and the kinds of work that the mix leaves out."""

from benchmarks.rows.runs.workflows import increment, one_step
from benchmarks.rows.untuned.workflows import mix
from durable_cli import Context, FatalError, Queue, every, step, workflow

__all__ = ["doomed", "listener", "mix", "one_step", "tick"]

KEYS = 3


@every("1s")
def tick() -> None:
    pass


@step(queue=Queue("narrow", concurrency=2))
async def queued(value: int) -> int:
    return value + 1


@workflow
async def listener(ctx: Context, number: int) -> int:
    await ctx.wait_for_event("shipped", match={"number": number})
    return await ctx.step(queued, number)


@step
async def release(result: int, value: int) -> None:
    pass


@workflow(singleton=lambda number: str(number % KEYS))
async def doomed(ctx: Context, number: int) -> None:
    await ctx.step(increment.options(compensate=release), number)
    raise FatalError("this run always fails", code="doomed")
