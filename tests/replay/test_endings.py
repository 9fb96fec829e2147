"""Undo and error routes."""

import asyncio
from decimal import Decimal

import pytest

from durable_cli import DefinitionError, Failure, FatalError, current_step, step, workflow
from tests.world import Declined, begin


@pytest.fixture
def trip(world):
    @workflow
    async def trip(ctx, who: str) -> str:
        await ctx.step(world.book, "flight")
        await ctx.step(world.book, "hotel")
        return await ctx.step(world.do, "pay")

    return trip


def test_undos_run_newest_first_even_through_a_crash_between_them(durable, world, trip):
    world.fail("pay")
    world.hold("undo flight")
    run = begin(durable, trip, "ann")
    durable.until(world.has_seen("undo flight"))
    durable.stop(crash=True)
    world.release("undo flight")

    assert durable.wait(run).status == "failed"
    assert world.calls[3:] == ["undo hotel", "undo flight", "undo flight"]


def test_undo_gets_the_result_the_arguments_and_the_undone_key(durable):
    seen = {}

    def refund(receipt: str, amount: int, currency: str = "EUR") -> None:
        seen["undo"] = (receipt, amount, currency, current_step().undoes)

    @step(compensate=refund)
    def charge(amount: int, currency: str = "EUR") -> str:
        seen["key"] = current_step().key
        return "receipt"

    @workflow
    async def buys(ctx):
        await ctx.step(charge, 5, currency="USD")
        raise KeyError

    durable.start(buys)

    assert seen["undo"] == ("receipt", 5, "USD", seen["key"])


@pytest.mark.parametrize(("error", "undone"), [(OSError(), True), (Declined(), False)])
def test_step_with_an_unknown_outcome_is_undone_and_one_that_refused_is_not(
    durable, world, trip, error, undone
):
    world.fail("hotel", error)
    durable.start(trip, "ann")

    assert ("undo hotel" in world.calls, "undo flight" in world.calls) == (undone, True)


def test_unknown_outcome_is_named_where_the_undo_needs_a_result(durable, world):
    def strict(result: str, name: str) -> None:
        world.calls.append("undo")

    @workflow
    async def books(ctx):
        await ctx.step(world.book.options(compensate=strict), "seat")

    world.fail("seat")

    assert "not undone: step 1 (book), whose outcome is unknown" in durable.start(books).error.message
    assert world.calls == ["seat"]


def test_failed_undo_does_not_stop_the_others_and_can_be_tried_again(durable, world, trip):
    world.fail("pay")
    world.fail("undo hotel")
    run = durable.start(trip, "ann")
    assert "not undone: step 2 (book)" in run.error.message
    assert world.calls[3:] == ["undo hotel", "undo flight"]

    run = durable.retry(run, undos=True)

    assert (run.status, run.error.message) == ("failed", "pay is down")
    assert world.calls[5:] == ["undo hotel"]
    assert durable.retry(run).output == "PAY"


def test_nothing_before_the_point_of_no_return_is_undone(durable, world):
    @workflow
    async def commits(ctx):
        await ctx.step(world.book, "before")
        ctx.clear_undos()
        await ctx.step(world.book, "after")
        raise KeyError

    durable.start(commits)

    assert world.calls == ["before", "after", "undo after"]


@pytest.mark.parametrize(
    ("error", "route"), [(Declined("no"), "declined"), (FatalError("no", "other"), "anything")]
)
def test_handler_runs_after_the_undos_and_gives_the_run_its_output(durable, world, trip, error, route):
    @trip.on_error()
    async def anything(ctx, failure):
        return "anything"

    @trip.on_error(Declined)
    async def declined(ctx, failure: Failure[str]) -> str:
        assert (failure.run_id, failure.workflow, failure.input, failure.error.message) == (
            "t",
            "trip",
            "ann",
            "no",
        )
        await ctx.step(world.do, "apologise")
        return "declined"

    world.fail("pay", error)

    assert durable.run(trip, "ann", id="t") == route
    assert durable.get("t.onError.0").workflow == f"trip.onError.{route}"
    assert world.calls[3:5] == ["undo hotel", "undo flight"]


def test_handlers_error_becomes_the_runs_and_a_retry_goes_to_a_new_handler(durable, world, trip):
    @workflow
    async def escalate(ctx, failure):
        raise FatalError("nobody home", code="escalated")

    trip.on_error("declined")(escalate)
    world.fail("pay", Declined(), times=2)

    assert durable.start(trip, "ann", id="t").error.code == "escalated"
    assert durable.retry("t").error.code == "escalated"
    assert [run.run_id for run in durable.client.list(parent="t")] == ["t.onError.1", "t.onError.0"]
    assert durable.retry("t").output == "PAY"


def test_fan_goes_on_over_items_that_their_handler_dealt_with(durable, world):
    @workflow
    async def line(ctx, name: str) -> str:
        async with asyncio.TaskGroup() as group:
            task = group.create_task(ctx.step(world.do, name))
        return task.result()

    @line.on_error(Declined)
    async def skip(ctx, failure: Failure[str]) -> dict[str, str]:
        return {"skipped": failure.input}

    @workflow
    async def everything(ctx):
        return await ctx.all(line, "abc")

    world.fail("b", Declined())

    assert durable.run(everything) == ["A", {"skipped": "b"}, "C"]


def test_two_routes_for_one_code_are_refused(trip):
    async def handler(ctx, failure): ...

    trip.on_error(Declined)(handler)
    with pytest.raises(DefinitionError, match="two routes for 'declined'"):
        trip.on_error("declined")(handler)


def test_run_with_a_failed_undo_stays_failed_despite_its_handler_until_the_undo_is_done(durable, world, trip):
    @trip.on_error()
    async def handler(ctx, failure):
        return await ctx.step(world.do, "apologise")

    world.fail("pay")
    world.fail("undo hotel")
    run = durable.start(trip, "ann")
    assert (run.status, "not undone: step 2" in run.error.message) == ("failed", True)

    assert durable.retry(run, undos=True).output == "APOLOGISE"
    assert (world.counts["undo hotel"], world.counts["apologise"]) == (2, 1)


def test_undo_without_hints_borrows_its_steps_even_as_a_method(durable):
    class Bank:
        def __init__(self):
            self.refunds = []

        @step
        def refund(self, receipt, amount):
            self.refunds.append((receipt, amount))

        @step(compensate=refund)
        def charge(self, amount: Decimal) -> tuple[str, int]:
            return "receipt", 1

    bank = Bank()

    @workflow
    async def buys(ctx):
        await ctx.step(bank.charge, Decimal("1.50"))
        raise KeyError

    assert durable.start(buys).error.type == "KeyError"
    assert bank.refunds == [(("receipt", 1), Decimal("1.50"))]


def test_failure_on_the_way_out_of_continue_as_new_fails_the_run(durable, world):
    @workflow
    async def rounds(ctx):
        try:
            await ctx.continue_as_new()
        finally:
            await ctx.step(world.do, "settle")

    world.fail("settle")

    assert durable.start(rounds).error.message == "settle is down"
