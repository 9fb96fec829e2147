"""What our daemon loads for these rows. Each returns how many milliseconds late it was."""

import time

from durable_cli import Context, Job, job, step, workflow


@job
def punctual(firing: Job) -> float:
    assert firing.scheduled_at
    return (time.time() - firing.scheduled_at.timestamp()) * 1000


@step
def lateness(due: int) -> float:
    return time.time() * 1000 - due


@workflow
async def alarm(ctx: Context, due: int) -> float:
    await ctx.sleep_until(due)
    return await ctx.step(lateness, due)
