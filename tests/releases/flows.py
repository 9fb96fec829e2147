"""The workflows of the runs in the kept databases. Edit them only in ways that are safe for live runs."""

import asyncio
from decimal import Decimal

from pydantic import BaseModel

from durable_cli import FatalError, Queue, Retry, current_step, every, step, workflow

# What goes wrong while a database is being written, and no longer does when it is opened.
TROUBLE = set()
CALLS = []


class Order(BaseModel):
    name: str
    price: Decimal = Decimal("9.90")


@step
async def release(_: str | None, order: Order) -> None:
    CALLS.append(f"release {order.name}")


@step(compensate=release)
async def reserve(order: Order) -> str:
    CALLS.append(f"reserve {order.name}")
    return current_step().key


@step(retry=Retry(attempts=2, delay="1 day", exhausted="block"))
async def charge(order: Order) -> Decimal:
    if TROUBLE and order.name == "running":
        await asyncio.Event().wait()
    if TROUBLE and order.name in ("failed", "retrying", "blocked"):
        raise FatalError("declined") if order.name == "failed" else OSError("down")
    return order.price


@workflow
async def parcel(ctx, number: int) -> int:
    await ctx.sleep(number * 86400)
    return number


@workflow(singleton=lambda order: order.name.removesuffix(" again"))
async def sale(ctx, order: Order) -> str:
    await ctx.step(reserve, order)
    await ctx.step(charge.options(queue=Queue("bank")) if order.name == "queued" else charge, order)
    if order.name in ("signal", "cancelled", "cancelling"):
        await ctx.wait_for_signal("go")
    elif order.name == "event":
        await ctx.wait_for_event("go", match={"name": order.name})
    elif order.name == "parent":
        await ctx.all(parcel, [0, 30])
    return f"{order.name} {order.price}"


@every("1h")
def hourly(job) -> None:
    CALLS.append("hourly")
