"""A workflow for each thing that the command line has to show or steer."""

import asyncio
from typing import Any

from pydantic import BaseModel

from durable_cli import Context, FatalError, Retry, current_step, step, workflow
from tests.support.probes import is_open, note

HOSTILE = "[red]x[/] [/nothing] :smile: \x1b[2J\r\x07\x9b\u202e end"


class Approval(BaseModel):
    by: str


@step
def double(number: int) -> int:
    note(f"double {number}")
    return 2 * number


@workflow
async def doubling(ctx: Context, number: int) -> int:
    """Double a number."""
    return await ctx.step(double, number)


@workflow
async def echo(ctx: Context, value: Any) -> Any:
    return value


@step
def deliver(parcel: str) -> str:
    note(f"deliver {parcel}")
    if not is_open("road"):
        raise FatalError(f"the road is closed to {parcel}", code="closed", details={"parcel": parcel})
    return f"delivered {parcel}"


@workflow
async def delivery(ctx: Context, parcel: str) -> str:
    await ctx.step(double, 1)
    return await ctx.step(deliver, parcel)


@step
def dial() -> str:
    if not is_open("line"):
        raise ConnectionError("the line is busy")
    return f"answered at attempt {current_step().attempt}"


@workflow
async def patient(ctx: Context) -> str:
    return await ctx.step(dial.options(retry=Retry(attempts=3, delay="1h")))


@workflow
async def parked(ctx: Context) -> str:
    return await ctx.step(dial.options(retry=Retry(attempts=2, delay="1ms", exhausted="block")))


@step
def unbook(_: None) -> None:
    if is_open("trouble") and not is_open("mended"):
        raise OSError("the desk is closed")
    note("unbook")


@step(compensate=unbook)
def book() -> None:
    note("book")


@workflow
async def approval(ctx: Context) -> str:
    await ctx.step(book)
    ctx.set_state("stage", "with the manager")
    return (await ctx.wait_for_signal("approve", Approval, timeout="3 days")).by


@workflow
async def listener(ctx: Context, topic: str) -> Any:
    return await ctx.wait_for_event("news", match={"topic": topic})


@workflow
async def family(ctx: Context) -> list[Any]:
    return list(await asyncio.gather(ctx.child(doubling, 4), ctx.child(delivery, "crate")))


@step
async def check(line: int) -> int:
    if line % 40 == 7:
        raise ValueError(f"line {line} has no price")
    return line


@workflow
async def wide(ctx: Context, lines: int) -> int:
    settled = await ctx.all_settled(check, range(lines), concurrency=50)
    return sum(item.status == "fulfilled" for item in settled)


@workflow
async def long(ctx: Context, steps: int) -> None:
    for _ in range(steps):
        await ctx.step(check, 0)


@step
def complain(text: str) -> None:
    current_step().progress(1, 2, text)
    raise ValueError(text)


@workflow
async def noisy(ctx: Context, text: str) -> None:
    ctx.set_state("text", text)
    ctx.log.warning(text)
    await ctx.step(complain.options(retry=Retry(attempts=2, delay="1ms")), text)
