import time

from durable_cli import Context, Queue, step, workflow
from tests.daemon.flows.common import hold, quick
from tests.support.probes import note

pair = Queue("pair", concurrency=2)
hourly = Queue("hourly", rate="1/h")


@workflow
async def paired(ctx: Context, gate: str) -> str:
    return await ctx.step(hold.options(queue=pair), gate)


@step(queue=hourly)
def call() -> None:
    note(f"called {time.time()}")


@workflow
async def paced(ctx: Context) -> None:
    await ctx.step(call)


@workflow(singleton=lambda gate: "the key")
async def alone(ctx: Context, gate: str) -> str:
    return await ctx.step(hold, gate)


@workflow
async def parent(ctx: Context, word: str) -> str:
    return await ctx.child(quick, word)
