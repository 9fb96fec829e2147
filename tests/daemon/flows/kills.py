import asyncio

from durable_cli import Context, Retry, StepError, current_step, step, workflow
from tests.daemon.flows.common import hold, say
from tests.support.probes import note, wait_at


@workflow
async def branches(ctx: Context) -> list[list[str]]:
    async def branch(name: str) -> list[str]:
        return [await ctx.step(hold, f"{name}1"), await ctx.step(hold, f"{name}2")]

    return list(await asyncio.gather(branch("a"), branch("b")))


@workflow
async def race(ctx: Context) -> str:
    runners = [asyncio.create_task(ctx.step(hold, name)) for name in ("slow", "fast")]
    done, _ = await asyncio.wait(runners, return_when=asyncio.FIRST_COMPLETED)
    winner = await ctx.step(say, f"won {done.pop().result()}")
    await asyncio.wait(runners)
    await ctx.wait_for_signal("finish")
    return winner


@step
def count(names: set[str]) -> int:
    note("counted")
    return len(names)


@workflow
async def with_a_set(ctx: Context) -> int:
    total = await ctx.step(count, {f"name-{n}" for n in range(20)})
    await ctx.wait_for_signal("finish")
    return total


@workflow
async def deadline(ctx: Context, timeout: str) -> str:
    try:
        answer = await ctx.wait_for_signal("answer", str, timeout=timeout)
    except TimeoutError:
        answer = "timed out"
    await ctx.step(hold, "decided")
    return answer


@step
def refuse() -> None:
    note("refused")
    raise OSError("no")


@workflow
async def forgiving(ctx: Context) -> str:
    try:
        await ctx.step(refuse)
    except StepError as error:
        await ctx.step(hold, "caught")
        return f"{error.type}: {error.message}"
    return "nothing was raised"


@workflow
async def only_once(ctx: Context) -> None:
    await ctx.step(hold.options(at_most_once=True), "once")


@step(retry=Retry(attempts=2, delay="1ms"))
def fail_once() -> str:
    note(f"try {current_step().attempt}")
    wait_at("try")
    with open("failed", "a+") as marker:
        is_first = marker.tell() == 0
        marker.write("x")
    if is_first:
        raise OSError("not yet")
    return "done"


@workflow
async def two_attempts(ctx: Context) -> str:
    return await ctx.step(fail_once)


@step
def unbook(_: str, name: str) -> None:
    note(f"undoing {name}")
    wait_at(name)
    note(f"undone {name}")


@workflow
async def trip(ctx: Context) -> None:
    for name in ("flight", "hotel"):
        await ctx.step(say.options(compensate=unbook), name)
    await ctx.wait_for_signal("never")
