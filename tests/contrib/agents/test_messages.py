"""However the body comes by an agent's messages, they are the same on replay."""

import contextlib

import pytest
from pydantic_ai import ModelMessage, ModelRetry, capture_run_messages
from pydantic_ai.models.test import TestModel as AnyModel

from durable_cli import StepError, step, workflow
from tests.contrib.agents.scripts import agent_of, call, scripted
from tests.world import World

pytestmark = pytest.mark.sqlite


@step
async def save(messages: list[ModelMessage]) -> int:
    return len(messages)


async def double(n: int) -> int:
    return 2 * n


async def picky():
    raise ModelRetry("no")


async def broken():
    raise OSError


async def in_run_stream(ctx):
    agent = agent_of(AnyModel(), tools=[double], system_prompt="Be brief.")
    async with agent.run_stream("go") as result:
        await ctx.step(save, result.all_messages())
        await result.get_output()
        await ctx.step(save, result.all_messages())
    await ctx.step(save, result.all_messages())


async def in_iter(ctx):
    agent = agent_of(scripted([call("double", n=1), call("picky")]), tools=[double, picky])
    async with agent.iter("go") as run:
        async for _ in run:
            await ctx.step(save, run.all_messages())
    await ctx.step(save, run.all_messages())


async def after_leaving_iter(ctx):
    async with agent_of(scripted(call("double", n=1)), tools=[double]).iter("go") as run:
        async for _ in run:
            if len(run.all_messages()) > 1:
                break
    await ctx.step(save, run.all_messages())


async def captured_from_a_failure(ctx):
    agent = agent_of(
        scripted(call("double", n=1), [call("double", n=2), call("broken")]), tools=[double, broken]
    )
    with capture_run_messages() as messages, contextlib.suppress(StepError):
        await agent.run("go")
    await ctx.step(save, messages)


@pytest.mark.parametrize("use", [in_run_stream, in_iter, after_leaving_iter, captured_from_a_failure])
def test_messages_of_an_unfinished_run_can_be_passed_to_a_step(durable, use):
    @workflow
    async def chat(ctx) -> str:
        await use(ctx)
        await ctx.sleep("1 day")
        return "done"

    run = durable.start(chat)
    durable.restart(crash=True)

    assert durable.result(run) == "done"


def test_the_saved_messages_still_fit_after_a_retry(durable):
    world = World()

    @workflow
    async def chat(ctx) -> str:
        await in_iter(ctx)
        return await ctx.step(world.do, "ship")

    world.fail("ship")
    run = durable.start(chat)
    durable.advance("1 day")

    assert durable.result(durable.retry(run)) == "SHIP"
