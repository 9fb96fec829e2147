"""What one step sets, raises, cancels or uses up is its own affair."""

import asyncio
import contextvars
import decimal
import threading
from asyncio import all_tasks

import pytest

from durable_cli import FatalError, RetryAfter, middleware, step, workflow
from durable_cli.testing import TestEngine
from tests.world import begin

TENANT = contextvars.ContextVar("tenant", default="nobody")


def meddle() -> str:
    seen = f"{TENANT.get()} {decimal.Decimal('1234.56') + 1}"
    TENANT.set("acme")
    decimal.getcontext().prec = 3
    return seen


async def meddle_async() -> str:
    return meddle()


async def meddle_in_executor() -> str:
    return await asyncio.get_running_loop().run_in_executor(None, meddle)


def running(function, **options):
    a_step = step(**options)(function)

    @workflow(name=f"run_{a_step.name}")
    async def one_step(ctx):
        return await ctx.step(a_step)

    return one_step


@workflow
async def meddling_body(ctx):
    return meddle()


@pytest.mark.parametrize(
    "meddling",
    [*map(running, (meddle, meddle_async, meddle_in_executor)), running(meddle, isolate=True), meddling_body],
)
def test_context_and_precision_reach_no_other_run(durable, meddling):
    with decimal.localcontext():
        assert [durable.run(meddling) for _ in range(3)] == ["nobody 1235.56"] * 3


def explode(*_):
    raise KeyError("hostile")


def leave(*_):
    raise SystemExit


HOSTILE = {
    "getattr": {"__getattr__": explode},
    "getattribute": {"__getattribute__": explode},
    "str": {"__str__": leave, "__repr__": explode},
    "notes": {"__notes__": property(explode)},
    "class": {"__class__": property(explode)},
    "bool": {"__bool__": explode},
    "details": {"details": property(explode), "code": property(explode), "__init__": lambda self: None},
}


@pytest.mark.parametrize("base", [Exception, FatalError])
@pytest.mark.parametrize("kind", HOSTILE)
def test_an_exception_that_cannot_be_formatted_fails_only_its_step(kind, base):
    hostile = type("Hostile", (base,), HOSTILE[kind])

    def fail(*_):
        raise hostile

    async def fail_async():
        raise hostile

    @middleware
    async def failing(call, proceed):
        return fail() if call.name == "wrapped" else await proceed()

    @workflow
    async def undoing(ctx):
        await ctx.step(step(compensate=fail)(meddle))
        raise ValueError

    for hooks in ((), (failing,)):
        with TestEngine(*hooks, patience="5s") as durable:
            for each in [
                running(fail),
                running(fail_async),
                *[running(meddle, name="wrapped") for _ in hooks],
            ]:
                assert durable.client.inspect(durable.start(each)).entries[0].error.type == "Hostile"
            assert durable.client.inspect(durable.start(undoing)).entries[1].error.type == "Hostile"


@pytest.mark.parametrize("kind", HOSTILE)
def test_a_body_that_raises_such_an_exception_stops_only_itself(durable, kind):
    @workflow
    async def failing(ctx):
        raise type("Hostile", (Exception,), HOSTILE[kind])

    assert durable.start(failing).status in ("failed", "blocked")
    assert durable.run(meddling_body) == "nobody 1235.56"


def test_a_retry_after_with_no_duration_is_an_ordinary_failure(durable):
    class Later(RetryAfter):
        def __init__(self): ...

    def fail():
        raise Later

    assert durable.start(running(fail)).error.type == "Later"


@pytest.mark.parametrize(
    "find", [lambda: asyncio.all_tasks(), lambda: all_tasks()], ids=["module", "imported"]
)
def test_cancelling_all_tasks_cancels_only_the_steps_own(durable, world, find):
    async def pay():
        return await asyncio.gather(world.do("pay"))

    async def tidy():
        helper = asyncio.create_task(asyncio.Event().wait())
        others = find() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        return helper.cancelled()

    world.hold("pay")
    paying = begin(durable, running(pay))
    durable.until(world.has_seen("pay"))
    tidying = durable.client.start(durable._registry.resolve(running(tidy)))
    durable.until(lambda: durable.client.get(tidying).output)
    world.release("pay")

    assert durable.result(paying) == ["PAY"]


def test_filling_the_default_executor_holds_up_nobody_else(durable):
    may_return, entered = threading.Event(), threading.Event()

    async def hog():
        entered.set()
        await asyncio.gather(*(asyncio.to_thread(may_return.wait, 60) for _ in range(100)))

    hogging = begin(durable, running(hog))
    durable.until(entered.is_set)
    other = durable.client.start(durable._registry.resolve(running(meddle_in_executor)))
    try:
        durable.until(lambda: durable.client.get(other).output)
    finally:
        may_return.set()

    assert durable.wait(hogging).status == "completed"
