"""No call is handed another's result."""

import asyncio
import gc

import pytest
from pydantic_ai import RunContext, Tool

from durable_cli import Retry, current_step, workflow
from durable_cli.contrib.pydantic_ai import Approvals, Decision
from tests.contrib.agents.scripts import agent_of, asking, call, scripted
from tests.world import World

pytestmark = pytest.mark.sqlite


async def pay(amount: int) -> str:
    return f"paid {amount}"


def paying(amount=5, prompt="go", asked=None, **options):
    model = scripted(call("pay", amount=amount), asked=asked)
    return asking(agent_of(model, Approvals(), tools=[Tool(pay, requires_approval=True)], **options), prompt)


def test_parallel_calls_that_end_out_of_order_keep_their_results(durable):
    async def echo(word: str) -> str:
        if word == "first" and current_step().attempt == 1:
            raise OSError
        return word

    tool = Tool(echo, metadata={"durable": {"retry": Retry(2, delay="1h")}})
    model = scripted([call("echo", "a", word="first"), call("echo", "b", word="second")])
    run = durable.start(asking(agent_of(model, tools=[tool])))
    durable.restart(crash=True)

    assert durable.result(run) == "first, second"


def test_a_retry_keeps_apart_two_runs_that_differ_only_in_their_deps(durable):
    calls, down = [], {"ada"}

    async def whose(ctx: RunContext[str]) -> str:
        calls.append(ctx.deps)
        if ctx.deps in down:
            raise OSError
        return ctx.deps

    agent = agent_of(scripted(call("whose")), tools=[whose])

    @workflow
    async def both(ctx, names: list[str]) -> list[str]:
        return [each.output for each in await asyncio.gather(*(agent.run("go", deps=n) for n in names))]

    run = durable.start(both, ["ada", "bob"])
    down.clear()

    assert run.status == "failed"
    assert durable.result(durable.retry(run)) == ["ada", "bob"]
    assert sorted(calls) == ["ada", "ada", "bob"]


def test_a_step_that_is_added_before_an_agent_is_not_taken_for_one_of_its_calls_renamed(durable):
    agent, world = agent_of(scripted(call("pay", amount=5)), tools=[pay]), World()

    def order(*first):
        @workflow
        async def order(ctx):
            for name in first:
                await ctx.step(world.book, name)
            await agent.run("go")
            return await ctx.step(world.do, "ship")

        return order

    world.fail("ship")
    run = durable.start(order())
    durable.restart(order("screen"))
    gc.collect()

    assert durable.result(durable.retry(run)) == "SHIP"


@pytest.mark.parametrize("edit", [{"prompt": "stop"}, {"instructions": "Be brief."}])
def test_a_changed_prompt_blocks_the_run_until_its_results_are_kept(durable, edit):
    run, asked = durable.start(paying()), []
    [pending] = run.state["approvals"]
    durable.restart(paying(asked=asked, **edit))
    durable.signal(run, "wake")

    assert (durable.get(run).status, durable.get(run).error.code) == ("blocked", "non_determinism")
    durable.retry(run, changed="keep")
    durable.request(run, pending["request"], Decision(True))
    assert (durable.result(run), asked) == ("paid 5", [1])


def test_an_approval_does_not_pass_to_the_call_that_replaces_its_own(durable):
    def waiting_after(ask):
        @workflow(name="outer")
        async def outer(ctx) -> None:
            await ask.function(ctx)
            await ctx.wait_for_signal("end")

        return outer

    run = durable.start(waiting_after(paying(5)))
    durable.request(run, run.state["approvals"][0]["request"], Decision(True))
    durable.restart(waiting_after(paying(500, prompt="more")))
    durable.signal(run, "wake")
    run = durable.retry(run, changed="redo")

    assert [each["arguments"] for each in run.state["approvals"]] == [{"amount": 500}]
