import asyncio
from decimal import Decimal
from typing import Annotated

import pytest
from pydantic import BaseModel

from durable_cli import (
    AsyncClient,
    Client,
    DefinitionError,
    FatalError,
    InvalidValue,
    Refused,
    Request,
    RequestTimeout,
    RunEnded,
    RunFailed,
    Signal,
    workflow,
)
from durable_cli.testing import TestEngine


class Change(BaseModel):
    amount: Decimal


class Balance(BaseModel):
    total: Decimal


CHANGE = Request[Change, Balance]("change")
OPEN = Signal[Change]("open")


@workflow
async def account(ctx, total: Decimal | None):
    if total is None:
        total = (await ctx.wait_for_signal(OPEN)).amount
    for _ in range(3):
        request = await ctx.wait_for_request(CHANGE)
        if total + request.data.amount < 0:
            request.refuse("not enough money", code="overdrawn")
        else:
            total += request.data.amount
            request.reply(Balance(total=total))
    await ctx.continue_as_new(total)


def rows_in_inbox(durable):
    return durable.client.session.read(lambda tx: tx.value("SELECT count(*) FROM inbox"))


def test_an_entity_answers_through_crashes_and_continuations_and_a_key_repeats_safely(durable):
    run = durable.start(account, Decimal(0))
    for number in range(1, 8):
        for _ in range(2):
            assert durable.request(run, CHANGE, Change(amount=1), key=f"click-{number}") == Balance(
                total=number
            )
            durable.restart(crash=True)

    assert Client().request(run, "change", {"amount": "0.5"}) == {"total": "7.5"}
    assert asyncio.run(AsyncClient().request(run, CHANGE, Change(amount=1))).total == Decimal("8.5")
    assert durable.get(run).waiting_on[0].kind == "request"


def test_a_refusal_and_data_that_does_not_fit_reach_the_caller_and_jam_nothing(durable):
    run = durable.start(account, Decimal(5))

    with pytest.raises(Refused, match="not enough money") as refusal:
        durable.request(run, CHANGE, Change(amount=-6))
    with pytest.raises(Refused, match="amount") as misfit:
        durable.request(run, "change", {"amount": "lots"})
    with pytest.raises(InvalidValue, match="amount"):
        durable.request(run, CHANGE, {"amount": "lots"})
    with pytest.raises(InvalidValue, match="did you mean"):
        durable.signal(run, OPEN, {"amuont": 1})
    with pytest.raises(DefinitionError, match="not a request"):
        durable.request(run, OPEN, Change(amount=1))
    durable.signal(run, "change", {"amount": 100})

    assert (refusal.value.code, misfit.value.code) == ("overdrawn", "invalid_value")
    assert durable.request(run, CHANGE, Change(amount=1)).total == 6


@pytest.mark.parametrize("is_in_memory", [True, False])
def test_a_request_that_timed_out_unread_is_never_applied_and_its_key_can_be_used_again(
    durable, is_in_memory
):
    run = durable.start(account, None)
    pending = Client(durable.client.session).send_request(run, CHANGE, Change(amount=100), "k", "10s")
    durable.settle() if is_in_memory else durable.stop()
    durable.advance("11s")

    with pytest.raises(RequestTimeout, match="never will") as timeout:
        while not pending.is_answered():
            durable.settle()
    durable.set_time(int(durable.now().timestamp() * 1000) - 3_600_000)
    durable.signal(run, OPEN, Change(amount=1))

    assert not timeout.value.may_apply
    assert durable.request(run, CHANGE, Change(amount=1), key="k").total == 2


def test_a_request_that_is_read_just_before_its_deadline_is_not_reported_as_unread():
    @workflow
    async def answers(ctx):
        request = await ctx.wait_for_request("ask")
        durable.set_time(pending.late_at)  # between the turn and its commit
        request.reply([pending.is_answered(), pending.is_answered()])

    with TestEngine(answers, replay=False) as durable:
        pending = Client(durable.client.session).send_request(
            durable.start(answers), "ask", None, None, "10s"
        )
        durable.settle()

        assert pending.is_answered() and pending.reply == [False, False]


def test_a_request_whose_sender_has_died_is_not_applied_after_its_deadline(durable):
    run = durable.start(account, None)
    Client(durable.client.session).send_request(run, CHANGE, Change(amount=100), "k", "10s")
    patient = Client(durable.client.session).send_request(run, CHANGE, Change(amount=5), "k", "1h")
    durable.advance("10s")

    durable.signal(run, OPEN, Change(amount=1))
    assert durable.request(run, CHANGE, Change(amount=1)).total == 2
    assert not patient.is_answered()
    durable.settle()
    assert patient.is_answered() and patient.reply.total == 7


def test_a_late_reply_is_there_for_the_key_also_after_the_runs_end(durable):
    @workflow
    async def slow(ctx):
        request = await ctx.wait_for_request("quote")
        await ctx.sleep("1m")
        request.reply(Decimal("9.90"))

    run = durable.start(slow)
    with pytest.raises(TimeoutError, match="has read it") as timeout:
        durable.request(run, "quote", key="k")
    durable.restart()

    assert timeout.value.may_apply
    assert durable.wait(run).status == "completed"
    assert durable.request(run, "quote", key="k") == Decimal("9.90")
    with pytest.raises(RunEnded, match="without reading"):
        durable.request(run, "quote", key="other")


def test_a_caller_never_waits_for_a_run_that_has_ended_and_a_retry_does_not_read_its_request(durable, world):
    @workflow
    async def fails(ctx):
        await ctx.sleep("1s")
        await ctx.step(world.do, "work")
        request = await ctx.wait_for_request("ask", timeout="1m")
        return request.data

    world.fail("work")
    run = durable.start(fails)
    with pytest.raises(RunEnded, match="without reading"):
        durable.request(run, "ask", "stale", timeout="1h")

    durable.retry(run)
    with pytest.raises(RunEnded, match="without a reply"):
        durable.request(run, "ask", "fresh")
    assert durable.result(run) == "fresh"


def test_a_second_reply_fails_the_run_and_the_first_stands(durable):
    @workflow
    async def chatty(ctx):
        request = await ctx.wait_for_request("ask")
        request.reply(1)
        request.reply(2)

    run = durable.start(chatty)

    assert durable.request(run, "ask") == 1
    with pytest.raises(RunFailed, match="has had its reply"):
        durable.result(run)


def test_code_that_waits_for_a_signal_in_place_of_a_request_blocks_the_run():
    def release(method):
        @workflow
        async def waits(ctx):
            await getattr(ctx, method)("ask")

        return waits

    with TestEngine(release("wait_for_request")) as durable:
        run = durable.start("waits")
        durable.restart(release("wait_for_signal"))

        assert durable.get(run).status == "blocked"


def test_replies_that_nobody_can_ask_for_again_are_forgotten(durable):
    run = durable.start(account, Decimal(0))
    for key in [None] * 5 + ["kept"]:
        durable.request(run, CHANGE, Change(amount=1), key)
    durable.advance("2h")

    durable.request(run, CHANGE, Change(amount=1))

    assert rows_in_inbox(durable) == 2


def test_a_retry_on_mended_code_says_what_the_failed_turn_did_not_come_to(durable, world):
    faults = [KeyError()]

    @workflow
    async def pays(ctx):
        request = await ctx.wait_for_request("pay", Annotated[int, {"unit": "cents"}])
        ctx.emit("asked")
        await ctx.step(world.do, "charge")
        ctx.emit("charged")
        if faults:
            raise faults[0]
        request.reply(request.data)
        ctx.emit("paid")
        ctx.tag("paid")

    run = durable.start(pays)
    with pytest.raises(RunEnded):
        durable.request(run, "pay", 5, key="k")
    faults.clear()

    assert durable.retry(run).tags == ["paid"] and durable.request(run, "pay", 5, key="k") == 5
    assert [item.data for item in durable.stream(run)] == ["asked", "charged", "paid"]


@pytest.mark.parametrize("note", ["short", "long" * 2000], ids=len)
def test_a_request_whose_wait_a_retry_has_dropped_can_be_sent_again(durable, world, note):
    @workflow
    async def pays(ctx):
        await ctx.step(world.book, "seat")
        request = await ctx.wait_for_request("pay")
        request.reply(await ctx.step(world.do, "charge"))

    world.fail("charge")
    run = durable.start(pays)
    with pytest.raises(RunEnded):
        durable.request(run, "pay", note, key="k")
    durable.retry(run)

    assert durable.request(run, "pay", note, key="k") == "CHARGE"


def test_a_key_counts_for_the_earlier_runs_of_an_id(durable, world):
    @workflow
    async def pays(ctx):
        request = await ctx.wait_for_request("pay")
        request.reply(await ctx.step(world.do, request.data))

    for key, reply in [("a", "A"), ("a", "A"), ("b", "B")]:
        durable.start(pays, id="pay", if_ended="new")
        assert durable.request("pay", "pay", key, key=key) == reply

    assert world.calls == ["a", "b"]


def test_the_kits_own_client_runs_the_engine_while_it_waits(durable):
    @workflow
    async def doubles(ctx):
        request = await ctx.wait_for_request("double")
        request.reply(2 * request.data)
        await ctx.sleep("1 day")
        return "done"

    run = durable.start(doubles)

    assert (durable.client.request(run, "double", 4), durable.client.result(run)) == (8, "done")


@pytest.mark.parametrize("ends", [False, True])
def test_a_request_that_was_read_before_a_retry_went_back_is_not_reported_as_unread(durable, world, ends):
    @workflow
    async def slow(ctx):
        await ctx.step(world.do, "open")
        await ctx.wait_for_signal("begin")
        await ctx.wait_for_request("pay")
        await ctx.step(world.do, "pay")

    world.fail("pay")
    durable.signal(run := durable.start(slow), "begin")
    pending = Client(durable.client.session).send_request(run, "pay", None, "k", "10s")
    assert durable.wait(run).status == "failed"
    durable.retry(run, from_step=1)
    assert not pending.is_answered()  # it is sent again
    if ends:
        durable.cancel(run)

    with pytest.raises(RunEnded if ends else RequestTimeout) as raised:
        durable.request(run, "pay", key="k", timeout="1m")

    assert "has read the request" in raised.value.message if ends else raised.value.may_apply


def wallet_with_undos(world):
    @workflow
    async def wallet(ctx, balance: int):
        while True:
            request = await ctx.wait_for_request("add", int)
            await ctx.step(world.book, str(request.data))
            await ctx.step(world.book.options(name="confirm"), f"confirm {request.data}")
            balance += request.data
            request.reply(balance)

    return wallet


@pytest.mark.parametrize("options", [{}, {"from_step": 2}], ids=["plain", "from"])
def test_a_retry_after_undos_loses_no_request_that_has_had_its_reply(durable, world, options):
    run = durable.start(wallet_with_undos(world), 100)
    world.fail("confirm 5", FatalError("down"))
    assert [durable.request(run, "add", amount, key=str(amount)) for amount in (1, 2)] == [101, 103]
    with pytest.raises(RunEnded):
        durable.request(run, "add", 5, key="5")

    durable.retry(run, **options)

    assert [durable.request(run, "add", amount, key=str(amount)) for amount in (2, 5, 0)] == [103, 108, 108]


def with_limit(limit):
    @workflow
    async def wallet(ctx, balance: int):
        while True:
            request = await ctx.wait_for_request("add", int)
            if balance + request.data < limit:
                request.refuse("overdrawn")
            else:
                balance += request.data
                request.reply(balance)

    return wallet


def test_code_that_would_accept_a_refused_request_blocks_until_a_person_decides(durable):
    run = durable.start(with_limit(0), 100)
    with pytest.raises(Refused):
        durable.request(run, "add", -150)
    durable.restart(with_limit(-100))
    durable.signal(run, "wake")

    assert "the run refused a request add, and the code now replies" in durable.get(run).error.message
    assert durable.retry(run).status == "blocked"
    durable.retry(run, changed="redo")
    durable.restart()
    assert durable.request(run, "add", 0) == -50


def test_the_sender_learns_of_a_request_that_continuing_as_new_has_left_without_a_reply(durable):
    @workflow
    async def forgetful(ctx):
        await ctx.wait_for_request("add", int)
        await ctx.continue_as_new()

    run = durable.start(forgetful)

    for _ in range(2):
        with pytest.raises(RunEnded, match="continued as new without a reply"):
            durable.request(run, "add", 1, key="once")


def test_a_retry_that_now_fails_on_an_answered_request_ends_and_keeps_it_for_the_next(durable, world):
    @workflow
    async def trip(ctx):
        await ctx.step(world.book, "hotel")
        request = await ctx.wait_for_request("seat", int)
        try:
            await ctx.step(world.book, "seat")
        except BaseException:
            request.refuse("no seat")
            raise
        request.reply("booked")
        return await ctx.step(world.do, "ship")

    world.fail("ship")
    run = durable.start(trip)
    assert durable.request(run, "seat", 1) == "booked"
    world.fail("seat", FatalError("full"))

    assert durable.retry(run).status == "failed"
    assert durable.retry(run).output == "SHIP"


def test_a_retry_waits_again_for_a_signal_that_came_before_an_answered_request_and_frees_its_key(
    durable, world
):
    @workflow
    async def approval(ctx):
        await ctx.step(world.book, "seat")
        decision = await ctx.wait_for_signal("decide")
        (await ctx.wait_for_request("status", int)).reply(decision)
        return await ctx.step(world.do, decision)

    world.fail("no")
    run = durable.start(approval)
    durable.client.signal(run, "decide", "no", key="click")
    assert durable.request(run, "status", 0) == "no"
    assert durable.retry(run).status == "suspended"

    assert durable.client.signal(run, "decide", "yes", key="click") is True
    assert durable.client.signal(run, "decide", "again", key="click") is False
    assert durable.result(run) == "YES"
