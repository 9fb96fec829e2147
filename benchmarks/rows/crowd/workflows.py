"""What our daemon loads for these rows."""

from benchmarks.rows.runs.workflows import increment, one_step
from durable_cli import Context, FatalError, step, workflow


@step
async def charge(value: int) -> int:
    if value % 20 == 0:
        raise FatalError("the card was declined", code="declined")
    return value + 1


@workflow
async def checkout(ctx: Context, value: int) -> int:
    return await ctx.step(charge, await ctx.step(increment, value))


@workflow
async def reminder(ctx: Context, value: int) -> None:
    await ctx.step(increment, value)
    await ctx.sleep("30 days")


@step
async def reconcile() -> None:
    raise FatalError("the books do not balance", code="unbalanced")


@workflow
async def audit(ctx: Context) -> None:
    await ctx.all(one_step, [1, 2, 3])
    await ctx.step(reconcile)
