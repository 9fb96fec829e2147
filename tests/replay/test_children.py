import asyncio

import pytest

from durable_cli import ChildError, Failure, on_failure, workflow
from durable_cli.testing import TestEngine
from tests.world import Declined


@pytest.fixture
def child(world):
    @workflow
    async def child(ctx, name: str) -> str:
        await ctx.step(world.book, name)
        await ctx.sleep("1h")
        return await ctx.step(world.do, f"{name} done")

    return child


def test_child_starts_once_through_restarts(durable, world, child):
    @workflow
    async def parent(ctx):
        handle = await ctx.start_child(child, "b", id="second")
        return [await ctx.child(child, "a"), await handle.result(), await handle.result(), handle.run_id]

    run = durable.start(parent)
    durable.restart(crash=True)

    assert durable.result(run) == ["A DONE", "B DONE", "B DONE", "second"]
    assert set(world.counts.values()) == {1}
    assert len(durable.client.list(parent=run.run_id)) == 2


def test_childs_failure_reaches_the_parent_as_its_class_or_as_child_error(durable, world, child):
    @workflow
    async def parent(ctx):
        errors = await asyncio.gather(ctx.child(child, "a"), ctx.child(child, "b"), return_exceptions=True)
        return [type(errors[0]) is Declined, type(errors[1]) is ChildError, errors[1].type, errors[1].message]

    world.fail("a", Declined())
    world.fail("b")

    assert durable.run(parent) == [True, True, "ConnectionError", "b is down"]


def test_child_id_that_is_taken_by_something_else_is_an_error(durable, child):
    @workflow
    async def parent(ctx, name: str):
        return await ctx.child(child, name, id="shared")

    assert durable.run(parent, "a") == durable.run(parent, "a") == "A DONE"
    assert "taken by a run with another input" in durable.start(parent, "b").error.message


def test_parents_do_not_use_up_the_slots_that_their_children_need(child):
    @workflow
    async def parent(ctx, name: str):
        return await ctx.child(child, name)

    with TestEngine(parent, child, concurrency=2) as durable:
        runs = durable.client.start_many(parent, map(str, range(150)))
        durable.advance("1h")

        assert {run.status for run in durable.client.wait_many(runs, 0)} == {"completed"}


def test_failing_parent_cancels_its_attached_children_before_its_own_undos(durable, world, child):
    @workflow
    async def parent(ctx):
        await ctx.step(world.book, "own")
        await ctx.start_child(child, "attached", id="attached")
        await ctx.start_child(child, "detached", id="detached", detach=True)
        await ctx.sleep("1m")
        raise Declined

    durable.wait(durable.start(parent))

    assert world.calls[-2:] == ["undo attached", "undo own"]
    assert (durable.get("attached").status, durable.result("detached")) == ("cancelled", "DETACHED DONE")


def test_child_that_loses_a_race_is_cancelled(durable, world, child):
    @workflow
    async def parent(ctx):
        try:
            await asyncio.wait_for(ctx.child(child, "slow", id="slow"), 60)
        except TimeoutError:
            return "gave up"

    assert durable.run(parent) == "gave up"
    assert (durable.get("slow").status, world.calls) == ("cancelled", ["slow", "undo slow"])


def test_continue_as_new_has_new_keys_and_ids_and_keeps_state_tags_and_signals(durable, world):
    @workflow
    async def monthly(ctx, month: int) -> str:
        await ctx.step(world.book, f"charge {ctx.uuid()}")
        ctx.set_state(f"month {month}", "paid")
        await ctx.sleep("30 days")
        if month < 3:
            await ctx.continue_as_new(month + 1)
        return await ctx.wait_for_signal("note")

    @workflow
    async def parent(ctx):
        return await ctx.child("monthly", 1, id="plan")

    durable.load(monthly)
    durable.start(monthly, 1, id="plan", tags=["gold"])
    waiting = durable.start(parent)
    durable.signal("plan", "note", "early")

    assert durable.result(waiting) == "early"
    plan = durable.get("plan")
    assert (list(plan.state), plan.tags, durable.steps(plan)) == (
        ["month 1", "month 2", "month 3"],
        ["gold"],
        ["book"],
    )
    assert len(set(world.calls)) == len({keys[0] for keys in world.keys.values()}) == 3


def test_workflow_time_out_undoes_and_fails_without_routing(durable, world):
    @workflow(timeout="1h")
    async def slow(ctx):
        await ctx.step(world.book, "seat")
        await ctx.wait_for_signal("never")

    @slow.on_error()
    async def handler(ctx, failure):
        return "handled"

    started, run = durable.now(), durable.start(slow)
    durable.advance("30m")
    durable.restart()
    run = durable.wait(run)

    assert (run.status, run.error.code, (run.finished_at - started).seconds) == ("failed", "timeout", 3600)
    assert world.calls == ["seat", "undo seat"]
    assert durable.retry(run).status == "suspended"
    assert (durable.wait(run).finished_at - started).seconds == 7200


def test_alarm_rings_for_top_level_failures_and_for_blocks_but_not_for_itself(durable, world, child):
    @on_failure
    @workflow
    async def alarm(ctx, failure: Failure):
        await ctx.step(world.do, f"alarm {failure.workflow} {failure.error.code}")
        raise Declined

    @workflow
    async def parent(ctx):
        await ctx.child(child, "a")

    @workflow
    async def stuck(ctx):
        await asyncio.Event().wait()

    durable.load(alarm)
    world.fail("a", Declined())
    durable.start(parent)
    durable.start(stuck)
    durable.restart()
    rung = [call for call in world.calls if call.startswith("alarm")]

    assert rung == ["alarm parent declined", "alarm stuck stuck"]
