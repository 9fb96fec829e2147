import asyncio
import threading

import pytest

from durable_cli import Retry, current_step, step, workflow
from tests.world import begin, has_status


@pytest.fixture
def trip(world):
    @workflow
    async def trip(ctx):
        await ctx.step(world.book, "flight")
        await ctx.step(world.book, "hotel")
        try:
            await ctx.sleep("1h")
        except asyncio.CancelledError:
            await ctx.step(world.do, "tidy")
            raise

    return trip


def test_cancel_lets_the_body_clean_up_then_undoes_and_twice_is_once(durable, world, trip):
    run = durable.start(trip)
    durable.stop()

    assert durable.client.cancel(run).status == durable.client.cancel(run).status == "cancelling"
    assert durable.get(run).status == durable.cancel(run).status == "cancelled"
    assert world.calls[2:] == ["tidy", "undo hotel", "undo flight"]


def test_run_that_has_not_begun_ends_at_once(durable, world, trip):
    run = durable.start(trip, delay="1h")

    assert durable.client.cancel(run).status == "cancelled"
    durable.advance("2h")
    assert world.calls == []


def test_run_that_finished_first_stays_completed(durable, world, trip):
    run = durable.wait(durable.start(trip))

    assert durable.cancel(run).status == durable.cancel(run, force=True).status == "completed"
    assert world.calls == ["flight", "hotel"]


def test_interrupted_step_is_undone(durable, world, trip):
    world.hold("hotel")
    run = begin(durable, trip)
    durable.until(world.has_seen("hotel"))

    assert durable.cancel(run).status == "cancelled"
    assert world.calls[2:] == ["undo hotel", "undo flight"]


def test_step_that_finishes_anyway_is_recorded_and_undone_with_its_result(durable):
    began, may_end, undone = threading.Event(), threading.Event(), []

    @step(compensate=lambda result: undone.append(result))
    def charge() -> list[bool]:
        began.set()
        may_end.wait(30)
        return [current_step().cancelled]

    @workflow
    async def pays(ctx):
        await ctx.step(charge)

    run = begin(durable, pays)
    durable.until(began.is_set)
    durable.client.cancel(run)
    durable.until(has_status(durable, run, "cancelled", "completed"))
    may_end.set()

    assert (durable.wait(run).status, undone) == ("cancelled", [[True]])


def test_cancel_that_is_acknowledged_as_the_last_step_returns_still_wins(durable, world):
    @step(compensate=lambda result: world.calls.append("undo"))
    async def last() -> None:
        world.calls.append(durable.client.cancel(current_step().run_id).status)

    @workflow
    async def nearly(ctx):
        await ctx.step(last)

    assert durable.start(nearly).status == "cancelled"
    assert world.calls == ["cancelling", "undo"]


def test_body_that_swallows_the_cancel_still_ends_cancelled(durable):
    @workflow
    async def deaf(ctx):
        try:
            await ctx.sleep("1h")
        except asyncio.CancelledError:
            return "carried on"

    assert durable.cancel(durable.start(deaf)).status == "cancelled"


def test_cancel_ends_a_back_off_and_a_run_that_was_parked_for_a_person(durable, world):
    @workflow
    async def retries(ctx, attempts: int):
        await ctx.step(world.book.options(retry=Retry(attempts, "1h", exhausted="block")), f"pay {attempts}")

    for attempts, status in ((1, "blocked"), (5, "suspended")):
        world.fail(f"pay {attempts}")
        run = durable.start(retries, attempts)

        assert (run.status, durable.cancel(run).status) == (status, "cancelled")
        assert world.calls[-2:] == [f"pay {attempts}", f"undo pay {attempts}"]


@pytest.mark.parametrize("force", [False, True])
def test_cancel_goes_through_the_tree_and_force_runs_no_code(durable, world, force):
    @workflow
    async def level(ctx, depth: int):
        await ctx.step(world.book, str(depth))
        await (ctx.child(level, depth + 1) if depth < 3 else ctx.sleep("1h"))

    durable.cancel(durable.start(level, 1), force=force)
    durable.advance("2h")

    assert [run.status for run in durable.client.list()] == ["cancelled"] * 3
    assert world.calls[3:] == ([] if force else ["undo 3", "undo 2", "undo 1"])


def test_cancelled_child_is_an_error_for_its_parent(durable, trip):
    @workflow
    async def parent(ctx):
        await ctx.child(trip, id="trip")

    run = durable.start(parent)
    durable.cancel("trip", force=True)

    assert (durable.get(run).status, durable.get(run).error.code) == ("failed", "cancelled")


def test_cancel_reaches_a_run_that_is_about_to_be_parked_for_a_person(durable, world):
    @workflow
    async def both(ctx):
        pay = world.do.options(retry=Retry(attempts=1, exhausted="block"))
        await asyncio.gather(ctx.step(pay, "pay"), ctx.step(world.book, "slow"))

    world.fail("pay")
    world.hold("slow")
    run = begin(durable, both)
    durable.until(has_status(durable, run, "do", "blocked"))

    assert durable.cancel(run).status == "cancelled"
    assert world.calls == ["pay", "slow", "undo slow"]


def test_time_out_cancels_children_from_before_continue_as_new(durable, trip):
    @workflow(timeout="10m")
    async def rounds(ctx, first: bool):
        if first:
            await ctx.start_child(trip, id="trip")
            await ctx.continue_as_new(False)
        await ctx.sleep("1 day")

    durable.wait(durable.start(rounds, True))

    assert durable.get("trip").status == "cancelled"


@pytest.mark.parametrize("books", [True, False])
def test_undos_after_a_forced_cancel_reach_the_children(durable, world, books):
    @workflow
    async def leg(ctx):
        await ctx.step(world.book, "flight")
        await ctx.sleep("1h")

    @workflow
    async def trip(ctx):
        await ctx.step(world.book if books else world.do, "hotel")
        await ctx.child(leg)

    durable.load(leg)
    run = durable.cancel(durable.start(trip), force=True)

    assert durable.retry(run, undos=True).status == "cancelled"
    assert world.calls == ["hotel", "flight", "undo flight", *["undo hotel"] * books]
