"""An agent that is run inside a step, where its calls cannot be steps of their own."""

import asyncio

import pytest
from pydantic_ai import Agent, Tool

from durable_cli import Queue, current_step, step, workflow
from durable_cli.contrib.pydantic_ai import Durability
from tests.contrib.agents.scripts import agent_of, asking, call, scripted

pytestmark = pytest.mark.sqlite

ONCE = {"durable": {"at_most_once": True}}


def cashier(keys, *, metadata=None, reads_key=True, **options):
    def charge(amount: int) -> str:
        keys.append(current_step().key if reads_key else None)
        return f"charged {amount}"

    model = scripted(call("charge", "a", amount=1), call("charge", "b", amount=2))
    tools = [Tool(charge, metadata=metadata)]
    return Agent(model, name="cashier", tools=tools, capabilities=[Durability(**options)])


def delegating(inner, **options):
    async def delegate() -> str:
        return (await inner.run("go")).output

    return asking(agent_of(scripted(call("delegate")), tools=[Tool(delegate, **options)]))


def in_a_step(inner):
    @step
    async def whole() -> str:
        return (await inner.run("go")).output

    @workflow
    async def outer(ctx) -> str:
        return await ctx.step(whole)

    return outer


@pytest.mark.parametrize("options", [{}, {"reads_key": False}, {"metadata": ONCE}])
def test_a_delegates_tool_is_refused_inside_the_delegating_step(durable, options):
    run = durable.start(delegating(cashier(keys := [], **options)))

    assert (run.status, keys) == ("failed", [])
    assert "tool charge of agent cashier" in run.error.message
    assert "inside step bot.tool.delegate" in run.error.message
    assert "Tool(..., durable=False)" in run.error.message


def test_a_delegate_on_a_thread_is_refused_too(durable):
    inner = cashier(keys := [], reads_key=False)

    def delegate() -> str:
        return asyncio.run(inner.run("go")).output

    run = durable.start(asking(agent_of(scripted(call("delegate")), tools=[delegate])))

    assert ("tool charge of agent cashier" in run.error.message, keys) == (True, [])


def test_a_delegate_in_the_body_has_a_step_and_a_key_for_each_call(durable):
    run = durable.start(delegating(cashier(keys := [], metadata=ONCE), durable=False))

    assert (durable.result(run), len(set(keys))) == ("charged 2", 2)
    assert durable.steps(run).count("cashier.tool.charge") == 2


def test_a_refused_run_goes_on_once_the_delegating_tool_is_body_code(durable):
    inner = cashier(keys := [])
    run = durable.start(delegating(inner))
    durable.restart(delegating(inner, durable=False))

    assert durable.retry(run).status == "blocked"  # the tool may have done more than delegate
    assert (durable.result(durable.retry(run, changed="redo")), len(set(keys))) == ("charged 2", 2)


@pytest.mark.parametrize("around", [delegating, in_a_step])
@pytest.mark.parametrize(
    ("options", "lost"),
    [
        ({"metadata": ONCE, "reads_key": False}, "at_most_once"),
        ({"metadata": ONCE, "reads_key": False, "repeatable": True}, "at_most_once"),
        ({"tools": {"timeout": "1s"}, "reads_key": False}, "timeout"),
        ({"model": {"queue": Queue("llm", rate="1/m")}}, "queue"),
        ({}, "idempotency key"),
        ({"repeatable": True}, "idempotency key"),
    ],
)
def test_no_step_takes_from_an_agent_what_it_relies_on(durable, around, options, lost):
    run = durable.start(around(cashier(keys := [], **options)))

    assert (run.status, keys) == ("failed", [])
    assert lost in run.error.message


def test_a_delegate_whose_calls_are_repeatable_just_runs(durable):
    inner = cashier([], reads_key=False, repeatable=True, model={"timeout": "1m"})
    run = durable.start(delegating(inner))

    assert durable.result(run) == "charged 2"
    assert durable.steps(run) == ["bot.model", "bot.tool.delegate", "bot.model"]


def test_the_delegating_tool_keeps_its_own_key(durable):
    inner = cashier([], reads_key=False, repeatable=True)

    async def delegate() -> bool:
        key = current_step().key
        await inner.run("go")
        return key == current_step().key

    assert durable.run(asking(agent_of(scripted(call("delegate")), tools=[delegate]))) == "True"
