"""After an edit, a retry neither repeats a call's work nor goes against a decision."""

import asyncio

import pytest
from pydantic_ai import (
    Agent,
    ApprovalRequired,
    DeferredToolRequests,
    DeferredToolResults,
    ModelRequest,
    ModelResponse,
    RunContext,
    TextPart,
    Tool,
    UserPromptPart,
)
from pydantic_ai.capabilities import HandleDeferredToolCalls
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.test import TestModel as AnyModel
from pydantic_ai.toolsets import DynamicToolset, FunctionToolset

from durable_cli import current_context, current_step, step, workflow
from durable_cli.contrib.pydantic_ai import Approvals, Decision, Durability, PendingCall
from durable_cli.model.display.wording import next_commands
from tests.contrib.agents.scripts import agent_of, call, scripted
from tests.world import World

pytestmark = pytest.mark.sqlite


class Shop(World):
    """Its model calls the first tool until that has an outcome. The run can fail at "answer" or at "ship"."""

    def __init__(self):
        super().__init__()
        self.told = []

        async def pay(amount: int) -> str:
            return await self._act("pay")

        async def pay_in_body(amount: int) -> str:
            return await current_context().step(self.do, "pay")

        @step
        async def tell(pending: PendingCall) -> None:
            self.told.append(pending)

        self.pay, self.pay_in_body, self.tell = pay, pay_in_body, tell

    def tool(self, name="pay", durable=True, **options):
        if durable:
            return Tool(self.pay, name=name, **options)
        return Tool(self.pay_in_body, name=name, durable=False, **options)

    def agent(self, *capabilities, name="clerk", steps_name=None, **options):
        async def respond(messages, info):
            if len(messages) > 1:
                await self._act("answer")
                if "Unknown tool" not in (last := messages[-1].parts[0]).content:
                    return ModelResponse([TextPart(last.content)])
            return ModelResponse([call(info.function_tools[0].name, f"call{len(messages)}", amount=5)])

        durability = Durability(name=steps_name, model={"retry": None})
        return Agent(FunctionModel(respond), name=name, capabilities=[*capabilities, durability], **options)

    def order(self, agent, *, uuids=0, first=None):
        ship = self.do.options(name="ship")

        @workflow
        async def order(ctx) -> str:
            for _ in range(uuids):
                ctx.uuid()
            if first:
                await ctx.step(first, "pay")
            output = (await agent.run("go")).output
            await ctx.step(ship, "ship")
            return output

        return order


@pytest.fixture(params=["answer", "ship"])
def shop(request):
    shop = Shop()
    shop.fail(request.param)
    return shop


def decided(durable, order, approved):
    run = durable.start(order)
    durable.request(run, run.state["approvals"][0]["request"], Decision(approved, "no"))
    assert durable.wait(run).status == "failed"
    return run


def retried(durable, run, order, **options):
    durable.restart(order)
    return durable.retry(run, **options)


# Denials.


@pytest.mark.parametrize("is_step", [True, False])
@pytest.mark.parametrize("has_approvals", [True, False])
@pytest.mark.parametrize("changed", [None, "keep", "redo"])
def test_a_denied_call_is_not_made_once_it_needs_no_approval(durable, shop, is_step, has_approvals, changed):
    strict = shop.order(shop.agent(Approvals(), tools=[shop.tool(durable=is_step, requires_approval=True)]))
    run = decided(durable, strict, False)
    loose = shop.order(shop.agent(*[Approvals()] * has_approvals, tools=[shop.tool(durable=is_step)]))
    run = retried(durable, run, loose, changed=changed)

    assert (run.status, shop.counts["pay"]) == ("blocked", 0)
    assert "this call of pay was denied" in run.error.message
    assert durable.retry(run).status == "blocked"
    durable.restart(strict)
    assert (durable.result(run), shop.counts["pay"]) == ("no", 0)


def test_going_back_over_a_denial_sets_it_aside(durable, shop):
    run = decided(
        durable, shop.order(shop.agent(Approvals(), tools=[shop.tool(requires_approval=True)])), False
    )
    run = retried(durable, run, shop.order(shop.agent(tools=[shop.tool()])))

    assert "retry with --from 2" in run.error.message
    assert [words[-2:] for words, _ in next_commands(run, [])] == [["--from", "2"]]
    run = durable.retry(run, from_step=2, changed="redo")
    assert (durable.result(run), shop.counts["pay"]) == ("PAY", 1)


def test_a_denial_holds_against_a_handler_that_now_approves(durable, shop):
    tools = [shop.tool(requires_approval=True)]
    run = decided(durable, shop.order(shop.agent(Approvals(), tools=tools)), False)
    lenient = HandleDeferredToolCalls(lambda ctx, requests: DeferredToolResults(approvals={"call1": True}))
    run = retried(durable, run, shop.order(shop.agent(lenient, Approvals(), tools=tools)))

    assert (run.status, shop.counts["pay"]) == ("blocked", 0)


def test_a_denial_holds_when_the_tool_is_renamed_as_well(durable, shop):
    run = decided(
        durable, shop.order(shop.agent(Approvals(), tools=[shop.tool(requires_approval=True)])), False
    )
    run = retried(durable, run, shop.order(shop.agent(tools=[shop.tool("refund")])))

    assert (run.status, shop.counts["pay"]) == ("blocked", 0)


def test_a_call_that_nobody_approved_in_time_counts_as_denied(durable, shop):
    strict = shop.agent(Approvals(timeout="1h"), tools=[shop.tool(requires_approval=True)])
    run = durable.wait(durable.start(shop.order(strict)))
    run = retried(durable, run, shop.order(shop.agent(tools=[shop.tool()])))

    assert (run.status, shop.counts["pay"]) == ("blocked", 0)


@pytest.mark.parametrize("denial", [False, {"kind": "tool-denied", "message": "no"}])
@pytest.mark.parametrize("is_by_signal", [True, False])
def test_a_denial_through_the_librarys_token_holds(durable, shop, denial, is_by_signal):
    handed, answer = [], {"approvals": {"call1": denial}}

    def hand_on(ctx, requests, token):
        handed.append((current_step().run_id, token))
        return None if is_by_signal else DeferredToolResults(approvals={"call1": False})

    strict = shop.agent(HandleDeferredToolCalls(hand_on), tools=[shop.tool(requires_approval=True)])
    run = durable.start(shop.order(strict))
    if is_by_signal:
        durable.signal(*handed[0], answer)
    run = retried(durable, durable.wait(run), shop.order(shop.agent(tools=[shop.tool()])))

    assert (run.status, shop.counts["pay"]) == ("blocked", 0)


def refusing(id):
    return HandleDeferredToolCalls(lambda ctx, requests: DeferredToolResults(approvals={id: False}))


@pytest.mark.parametrize("is_step", [True, False])
@pytest.mark.parametrize("changed", [None, "keep"])
def test_a_call_is_not_made_after_the_model_has_acted_on_its_refusal(durable, is_step, changed):
    shop = Shop()
    shop.fail("ship")
    strict = shop.agent(refusing("call1"), tools=[shop.tool(durable=is_step, requires_approval=True)])
    run = durable.start(shop.order(strict))
    run = retried(durable, run, shop.order(shop.agent(tools=[shop.tool(durable=is_step)])), changed=changed)

    assert (run.status, shop.counts["pay"]) == ("blocked", 0)
    assert (durable.result(durable.retry(run, changed="redo")), shop.counts["pay"]) == ("PAY", 1)


def test_a_tool_in_the_body_does_not_pay_after_the_model_has_acted_on_its_own_refusal(durable):
    shop = Shop()

    def order(limit):
        async def pay(amount: int) -> str:
            await current_context().step(shop.do.options(name="check"), "check")
            return "too much" if amount > limit else await current_context().step(shop.do, "pay")

        return shop.order(shop.agent(tools=[Tool(pay, durable=False)]))

    shop.fail("ship")
    run = retried(durable, durable.start(order(limit=1)), order(limit=9))

    assert (run.status, shop.counts["pay"]) == ("blocked", 0)


def test_a_refused_call_does_not_take_the_place_of_one_that_was_undone(durable):
    shop = Shop()

    async def book(name: str) -> str:
        return await current_context().step(shop.book, name)

    def order(**options):
        tools = [Tool(book, name="suite", durable=False, **options), Tool(book, durable=False)]
        model = scripted(call("suite", name="suite"), call("book", name="room"))
        return shop.order(agent_of(model, refusing("suite"), tools=tools))

    shop.fail("ship")
    run = retried(durable, durable.start(order(requires_approval=True)), order(), force=True)

    assert (run.status, shop.calls) == ("blocked", ["room", "ship", "undo room"])


def test_a_tool_in_the_body_redoes_its_undone_steps_with_their_new_arguments(durable):
    shop = Shop()

    @step(compensate=shop.undo)
    async def reserve(name: str) -> str:
        return current_step().key

    async def book(amount: int) -> str:
        await current_context().step(shop.book, await current_context().step(reserve, "room"))
        return "booked"

    shop.fail("ship", times=2)
    run = durable.start(shop.order(shop.agent(tools=[Tool(book, durable=False)])))

    assert durable.result(durable.retry(durable.retry(run, force=True), force=True)) == "booked"


def test_a_tool_in_the_body_gains_a_step_while_the_model_has_yet_to_hear_from_it(durable):
    shop = Shop()

    async def careful(amount: int) -> str:
        await current_context().step(shop.do.options(name="check"), "check")
        return await current_context().step(shop.do, "pay")

    shop.fail("answer")
    run = durable.start(shop.order(shop.agent(tools=[shop.tool(durable=False)])))
    run = retried(durable, run, shop.order(shop.agent(tools=[Tool(careful, name="pay", durable=False)])))

    assert (durable.result(run), shop.counts["check"], shop.counts["pay"]) == ("PAY", 1, 1)


@pytest.mark.parametrize("is_step", [True, False])
def test_a_denial_that_the_body_takes_in_its_own_way_holds(durable, shop, is_step):
    def order(**options):
        tools = [shop.tool(durable=is_step, **options)]
        agent = shop.agent(tools=tools, output_type=[str, DeferredToolRequests])

        @workflow
        async def order(ctx) -> None:
            result = await agent.run("go")
            if isinstance(result.output, DeferredToolRequests):
                results = DeferredToolResults(approvals={"call1": await ctx.wait_for_signal("verdict", bool)})
                await agent.run(message_history=result.all_messages(), deferred_tool_results=results)
            await ctx.step(shop.do.options(name="ship"), "ship")

        return order

    run = durable.start(order(requires_approval=True))
    durable.signal(run, "verdict", False)
    run = retried(durable, run, order())

    assert (run.status, shop.counts["pay"]) == ("blocked", 0)


@pytest.mark.parametrize("is_step", [True, False])
def test_a_tool_that_asks_for_approval_itself_is_retried_with_its_denial(durable, shop, is_step):
    async def careful(ctx: RunContext, amount: int) -> str:
        if not is_step:
            await current_context().step(shop.do, "check")
        raise ApprovalRequired

    tool = Tool(careful) if is_step else Tool(careful, durable=False)
    run = decided(durable, shop.order(shop.agent(Approvals(), tools=[tool])), False)

    assert durable.result(durable.retry(run)) == "no"


@pytest.mark.parametrize("is_decided", [True, False])
def test_a_call_that_nobody_denied_goes_ahead_once_it_needs_no_approval(durable, is_decided):
    shop = Shop()
    shop.fail("ship", times=is_decided)
    strict = shop.order(shop.agent(Approvals(timeout="1h"), tools=[shop.tool(requires_approval=True)]))
    run = decided(durable, strict, True) if is_decided else durable.cancel(durable.start(strict))
    run = retried(durable, run, shop.order(shop.agent(tools=[shop.tool()])))

    assert (durable.result(run), shop.counts["pay"]) == ("PAY", 1)


# Renames.


@pytest.mark.parametrize("changed", [None, "keep"])
def test_a_renamed_tool_does_not_pay_again(durable, shop, changed):
    run = durable.start(old := shop.order(shop.agent(tools=[shop.tool()])))
    run = retried(durable, run, shop.order(shop.agent(tools=[shop.tool("charge")])), changed=changed)

    assert (run.status, shop.counts["pay"]) == ("blocked", 1)
    assert "clerk.tool.pay may have had an effect" in run.error.message
    durable.restart(old)
    assert (durable.result(run), shop.counts["pay"]) == ("PAY", 1)


def test_a_person_can_say_that_the_new_tool_is_other_work(durable, shop):
    run = durable.start(shop.order(shop.agent(tools=[shop.tool()])))
    run = retried(durable, run, shop.order(shop.agent(tools=[shop.tool("charge")])))

    assert (durable.result(durable.retry(run, changed="redo")), shop.counts["pay"]) == ("PAY", 2)


def test_a_renamed_agent_does_not_pay_again(durable, shop):
    run = durable.start(shop.order(shop.agent(tools=[shop.tool()])))
    run = retried(durable, run, shop.order(shop.agent(name="cashier", tools=[shop.tool()])))

    assert (run.status, shop.counts["pay"]) == ("blocked", 1)
    assert "Durability(name='clerk')" in run.error.message
    durable.restart(shop.order(shop.agent(name="cashier", steps_name="clerk", tools=[shop.tool()])))
    assert (durable.result(run), shop.counts["pay"]) == ("PAY", 1)


def in_turn(shop, first, last):
    """Runs the agents in `first`, ships, and runs `last`."""

    @workflow
    async def order(ctx) -> list[str]:
        outputs = [(await agent.run("go")).output for agent in first]
        await ctx.step(shop.do.options(name="ship"), "ship")
        await last.run("go")
        return outputs

    return order


@pytest.mark.parametrize("is_step", [True, False])
@pytest.mark.parametrize("changed", [None, "keep"])
def test_an_agent_that_takes_the_place_of_another_does_not_pay_again(durable, shop, is_step, changed):
    clerk = shop.agent(tools=[shop.tool()])
    cashier = shop.agent(name="cashier", tools=[shop.tool(durable=is_step)])
    run = durable.start(in_turn(shop, [clerk], clerk))
    run = retried(durable, run, in_turn(shop, [cashier], clerk), changed=changed)

    assert (run.status, shop.counts["pay"]) == ("blocked", 1)
    assert "this run of an agent was clerk's" in run.error.message
    assert durable.result(durable.retry(run, changed="redo")) == ["PAY"]


def test_an_agent_that_takes_the_place_of_another_does_not_answer_as_if_nothing_was_paid(durable, shop):
    clerk = shop.agent(tools=[shop.tool()])
    run = durable.start(in_turn(shop, [clerk], clerk))
    run = retried(durable, run, in_turn(shop, [agent_of(scripted())], clerk))

    assert (run.status, shop.counts["pay"]) == ("blocked", 1)


def test_an_agent_that_only_answers_can_be_added_before_another(durable, shop):
    clerk, bot = shop.agent(tools=[shop.tool()]), agent_of(scripted())
    run = durable.start(in_turn(shop, [clerk], bot))
    run = retried(durable, run, in_turn(shop, [bot, clerk], bot), changed="keep")

    assert (durable.result(run), shop.counts["pay"]) == (["go", "PAY"], 1)


def test_an_agent_whose_model_never_answered_can_be_replaced(durable):
    shop = Shop()

    async def respond(messages, info):
        return ModelResponse([TextPart(await shop._act("answer"))])

    bot = agent_of(FunctionModel(respond), durability=Durability(model={"retry": None}))
    shop.fail("answer")
    run = durable.start(in_turn(shop, [bot], bot))
    retried(durable, run, in_turn(shop, [shop.agent(tools=[shop.tool()])], bot))

    assert shop.calls == ["answer", "pay", "answer", "ship"]


@pytest.mark.parametrize("is_dynamic", [True, False])
@pytest.mark.parametrize("renamed", ["id", "prefix", "tool"])
def test_a_renamed_toolset_does_not_pay_again(durable, shop, is_dynamic, renamed):
    def order(id="old", prefix="old", tool="old"):
        tools = FunctionToolset([shop.tool(tool)], id=id)
        toolset = DynamicToolset(lambda ctx: tools, id=id) if is_dynamic else tools
        return shop.order(shop.agent(toolsets=[toolset.prefixed(prefix)]))

    run = retried(durable, durable.start(order()), order(**{renamed: "new"}))

    # A dynamic toolset's list of tools is a recorded result.
    still_fits = renamed == "id" or (renamed == "tool" and is_dynamic)
    assert (run.status, shop.counts["pay"]) == ("completed" if still_fits else "blocked", 1)


@pytest.mark.parametrize("was_step", [True, False])
def test_a_tool_that_moves_into_or_out_of_the_body_does_not_pay_again(durable, shop, was_step):
    run = durable.start(shop.order(shop.agent(tools=[shop.tool(durable=was_step)])))
    run = retried(durable, run, shop.order(shop.agent(tools=[shop.tool(durable=not was_step)])))

    assert (run.status, shop.counts["pay"]) == ("blocked", 1)


def test_a_tool_that_becomes_a_step_before_its_agent_does_not_pay_again(durable, shop):
    run = durable.start(shop.order(shop.agent(tools=[shop.tool()])))
    run = retried(durable, run, shop.order(shop.agent(tools=[shop.tool("look")]), first=shop.do))

    assert (run.status, shop.counts["pay"]) == ("blocked", 1)


@pytest.mark.parametrize("is_step", [True, False])
def test_a_step_that_is_added_before_an_agent_is_not_taken_for_its_tools_work(durable, shop, is_step):
    async def pay(amount: int) -> str:
        return await (shop.pay(amount) if is_step else current_context().step(shop.do, "pay"))

    @step
    async def screen(name: str) -> None: ...

    agent = shop.agent(tools=[Tool(pay) if is_step else Tool(pay, durable=False)])
    run = retried(durable, durable.start(shop.order(agent)), shop.order(agent, first=screen))

    assert run.status == "completed"


def test_going_back_to_a_tool_makes_its_call_again(durable, shop):
    run = durable.start(shop.order(shop.agent(tools=[shop.tool()])))

    assert (durable.result(durable.retry(run, from_step="clerk.tool.pay")), shop.counts["pay"]) == ("PAY", 2)


def test_a_plain_retry_makes_the_calls_that_had_not_been_reached(durable):
    world = World()

    async def act(name: str) -> str:
        return await world._act(name)

    model = scripted([call("act", "a", name="a"), call("act", "b", name="b")])
    agent = agent_of(model, tools=[Tool(act, sequential=True)])

    @workflow
    async def order(ctx) -> str:
        talk = asyncio.create_task(agent.run("go"))
        for name in "xyz":
            await ctx.step(world.do, name)
        return (await talk).output

    world.fail("a")

    assert durable.result(durable.retry(durable.start(order))) == "A, B"


# Kept results.


@pytest.mark.parametrize("way", ["run_stream", "iter"])
@pytest.mark.parametrize("edit", ["id", "rule"])
def test_a_denial_holds_however_the_agent_is_run(durable, way, edit):
    shop = Shop()

    def order(*, uuids=0, requires_approval=True):
        agent = agent_of(AnyModel(), Approvals(), tools=[shop.tool(requires_approval=requires_approval)])

        @workflow
        async def order(ctx) -> None:
            for _ in range(uuids):
                ctx.uuid()
            async with getattr(agent, way)("go") as run:
                async for _ in run if way == "iter" else run.stream_text(debounce_by=None):
                    pass
            await ctx.step(shop.do, "ship")

        return order

    shop.fail("ship")
    run = decided(durable, order(), False)
    run = retried(durable, run, order(uuids=1, requires_approval=edit == "id"), changed="keep")

    assert (run.status, shop.counts["pay"]) == ("completed" if edit == "id" else "blocked", 0)


@pytest.mark.parametrize("approved", [True, False])
def test_kept_results_keep_their_decisions_when_the_agents_run_gets_another_id(durable, shop, approved):
    agent = shop.agent(Approvals(notify=shop.tell), tools=[shop.tool(requires_approval=True)])
    run = decided(durable, shop.order(agent), approved)
    run = retried(durable, run, shop.order(agent, uuids=1), changed="keep")

    assert (run.status, run.state) == ("completed", {"approvals": []})
    assert (durable.result(run), len(shop.told)) == ("PAY" if approved else "no", 1)
    assert shop.counts["pay"] == approved


def test_a_waiting_call_keeps_the_name_that_was_announced(durable):
    shop = Shop()
    agent = shop.agent(Approvals(notify=shop.tell), tools=[shop.tool(requires_approval=True)])
    run = durable.cancel(durable.start(shop.order(agent)))
    for uuids in (1, 2):
        run = durable.cancel(retried(durable, run, shop.order(agent, uuids=uuids), changed="keep"))
    durable.retry(run)
    [pending] = shop.told

    assert durable.request(run, pending.request, Decision(True)) == "approved"
    assert durable.result(run) == "PAY"


def test_a_denial_holds_when_the_agents_run_gets_another_id_as_well(durable, shop):
    run = decided(
        durable, shop.order(shop.agent(Approvals(), tools=[shop.tool(requires_approval=True)])), False
    )
    run = retried(durable, run, shop.order(shop.agent(tools=[shop.tool()]), uuids=1), changed="keep")

    assert (run.status, shop.counts["pay"]) == ("blocked", 0)


# Agents that are resumed from a history which ends in a call.


def resuming(shop, *agents, uuids=0, prompt="go"):
    @workflow
    async def order(ctx) -> str:
        for _ in range(uuids):
            ctx.uuid()
        for agent in agents:
            history = [ModelRequest([UserPromptPart(prompt)]), ModelResponse([call("pay", amount=5)])]
            result = await agent.run(message_history=history)
        await ctx.step(shop.do.options(name="ship"), "ship")
        return result.output

    return order


@pytest.mark.parametrize("approved", [True, False])
@pytest.mark.parametrize("edit", [{"uuids": 1}, {"prompt": "please"}], ids=str)
def test_a_resumed_agent_keeps_its_decisions(durable, shop, approved, edit):
    agent = shop.agent(Approvals(notify=shop.tell), tools=[shop.tool(requires_approval=True)])
    run = decided(durable, resuming(shop, agent), approved)
    run = retried(durable, run, resuming(shop, agent, **edit), changed="keep")

    assert (run.status, len(shop.told), shop.counts["pay"]) == ("completed", 1, approved)


def test_a_resumed_agents_denial_holds_when_its_run_gets_another_id_as_well(durable, shop):
    strict = shop.agent(Approvals(), tools=[shop.tool(requires_approval=True)])
    run = decided(durable, resuming(shop, strict), False)
    run = retried(durable, run, resuming(shop, shop.agent(tools=[shop.tool()]), uuids=1), changed="keep")

    assert (run.status, shop.counts["pay"]) == ("blocked", 0)


def test_each_resumption_of_one_history_needs_its_own_decision(durable):
    shop = Shop()
    agent = shop.agent(Approvals(notify=shop.tell), tools=[shop.tool(requires_approval=True)])
    order = resuming(shop, agent, agent)
    for run in durable.start(order), durable.start(order):
        durable.request(run, run.state["approvals"][0]["request"], Decision(True))

    assert (len({pending.request for pending in shop.told}), shop.counts["pay"]) == (4, 2)
