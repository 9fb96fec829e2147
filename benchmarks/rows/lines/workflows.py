"""What our daemon loads for these rows."""

import itertools

from durable_cli import Context, Queue, step, workflow

NARROW = Queue("narrow", concurrency=50)

_tickets = itertools.count()


@step
async def take_ticket() -> int:
    """How many steps ran before this one."""
    return next(_tickets)


take_ticket_in_queue = take_ticket.options(queue=NARROW)


@workflow
async def queued(ctx: Context, number: int) -> int:
    return await ctx.step(take_ticket_in_queue)


@workflow(singleton=lambda number: "the key")
async def in_turn(ctx: Context, number: int) -> int:
    if number == 0:
        await ctx.wait_for_signal("go")
    return await ctx.step(take_ticket)
