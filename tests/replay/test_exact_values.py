"""Exact values along the ways that they take through a run, and plain JSON wherever people look."""

import json
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated
from uuid import UUID, uuid4
from zoneinfo import ZoneInfo

import pytest
from pydantic import AfterValidator, BaseModel, Field, SecretStr

from durable_cli import Conflict, Failure, FatalError, InvalidValue, step, workflow
from tests.model.values.generated import picture

ROW = {"id": UUID(int=1), "price": Decimal("1.50"), "at": datetime(2030, 1, 1, tzinfo=ZoneInfo("Asia/Tokyo"))}
PLAIN_ROW = {"id": str(UUID(int=1)), "price": "1.50", "at": "2030-01-01T00:00:00+09:00"}


class Change(BaseModel):
    name: Annotated[str, AfterValidator(lambda name: f"{name}!")] | None = None
    city: str | None = None
    row: dict = {}


@step
def echo(value):
    return value


@pytest.mark.parametrize("by_name", [False, True])
def test_input_is_exact_in_the_body_step_undo_child_and_handler(durable, by_name):
    seen = {}

    def note(where, change):
        seen.setdefault(where, []).append(picture(change))

    def undo(result, change):
        note("undo", change)

    @step(compensate=undo)
    def update(change: Change) -> Change:
        note("step", change)
        return change

    @workflow
    async def child(ctx, change: Change) -> Change:
        return change

    @workflow
    async def parent(ctx, change: Change):
        note("body", change)
        note("result", await ctx.step(update, change))
        note("child", await ctx.child(child, change))
        await ctx.sleep("1h")
        raise FatalError("no")

    @parent.on_error()
    async def handler(ctx, failure: Failure[Change]):
        note("handler", failure.input)

    durable.load(parent, child)
    run = durable.client.start("parent" if by_name else parent, {"name": "new", "row": ROW})
    durable.settle()
    durable.restart()
    durable.wait(run)

    assert set(seen) == {"body", "step", "result", "child", "undo", "handler"}
    assert all(each == picture(Change(name="new", row=ROW)) for some in seen.values() for each in some)


def test_inspection_state_and_mismatch_show_plain_json(durable):
    given = [ROW]

    @workflow
    async def shows(ctx, row):
        ctx.set_state("row", row)
        await ctx.step(echo, given[0])
        await ctx.sleep("1h")

    run = durable.start(shows, ROW)
    shown = json.loads(json.dumps(durable.client.inspect(run).to_json()))
    given[0] = {"price": Decimal(2)}
    durable.restart()
    durable.advance("2h")

    assert shown["input"] == shown["state"]["row"] == shown["steps"][0]["output"] == run.input == PLAIN_ROW
    assert shown["steps"][0]["input"] == {"value": PLAIN_ROW}
    assert 'requested: step echo(value={"price":"2"})' in durable.get(run).error.message


@pytest.mark.parametrize("by_name", [False, True])
def test_repeated_start_matches_whatever_defaults_were_filled_in(durable, by_name):
    class Sale(BaseModel):
        id: UUID = Field(default_factory=uuid4)
        price: Decimal
        lines: set[int]

    @workflow
    async def sells(ctx, sale: Sale): ...

    durable.load(sells)
    target = "sells" if by_name else sells
    durable.wait(durable.client.start(target, {"price": Decimal(1), "lines": {0, 8}}, id="once"))

    for again in ({"lines": {8, 0}, "price": Decimal(1)}, {"lines": [8, 0], "price": "1.00"}):
        assert durable.client.start(target, again, id="once").status == "completed"
    for other in ({"lines": {8}, "price": 1}, {"lines": {8, 0}, "price": 1, "id": UUID(int=1)}):
        with pytest.raises(Conflict):
            durable.client.start(target, other, id="once")


def test_undo_gets_the_default_that_its_step_used(durable):
    undone = []

    def needs_all(result, order, currency, *, notify):
        undone.append((order, currency, notify))

    def has_other_names(result, what, unit):
        undone.append((what, unit))

    def needs_none(result, order):
        undone.append(order)

    def charge(order: int, currency: str = "EUR", *, notify: bool = True): ...

    @workflow
    async def pays(ctx):
        for undo in (needs_all, has_other_names, needs_none):
            await ctx.step(step(compensate=undo)(charge), 7)
        raise FatalError("no")

    assert durable.start(pays).not_undone == 0
    assert undone == [7, (7, "EUR"), (7, "EUR", True)]


def test_argument_and_input_that_were_in_the_future_do_not_block_a_replay(durable):
    now = [datetime(2000, 1, 1, tzinfo=UTC)]

    def in_future(moment):
        assert moment > now[0], "must be in the future"
        return moment

    future = Annotated[datetime, AfterValidator(in_future)]

    class Visit(BaseModel):
        at: future

    @step
    def book(at: future) -> future:
        return at

    @workflow
    async def remind(ctx, visit: Visit): ...

    @workflow
    async def books(ctx, at: future):
        await ctx.child(remind, {"at": await ctx.step(book, at)})
        await ctx.sleep("1h")
        with pytest.raises(InvalidValue, match="must be in the future"):
            await ctx.step(book, at)

    run = durable.start(books, datetime(2001, 1, 1, tzinfo=UTC))
    now[0] = datetime(2002, 1, 1, tzinfo=UTC)
    durable.restart()

    assert durable.wait(run).status == "completed"


@pytest.mark.parametrize("of_children", [False, True])
@pytest.mark.parametrize("again", ["replay", "wider window", "retry"])
def test_fan_items_that_were_in_the_future_stay_valid(durable, of_children, again):
    today, window, booked = [1], [1], []

    def in_future(day):
        assert day > today[0], "must be in the future"
        return day

    future = Annotated[int, AfterValidator(in_future)]

    class Visit(BaseModel):
        day: future
        name: Annotated[str, AfterValidator(lambda name: name.lower())]

    @step
    def book(day: future) -> None:
        booked.append(day)

    @step
    def note(day: int) -> None:
        booked.append(day)

    @workflow
    async def remind(ctx, visit: Visit):
        await ctx.step(note, visit.day)

    @step
    def confirm():
        if again == "retry" and today == [1]:
            raise FatalError("not today")

    @workflow
    async def books(ctx):
        target, items = (
            (remind, [{"day": n, "name": "Al"} for n in (2, 0, 3)]) if of_children else (book, [2, 0, 3])
        )
        before = await ctx.all_settled(target, items, concurrency=window[0])
        await ctx.step(confirm)
        await ctx.sleep("1h")
        after = await ctx.all_settled(target, items)
        return [type(each).__name__ for each in before + after]

    run = durable.start(books)
    today[0], window[0] = 9, 3 if again == "wider window" else 1
    durable.restart()
    if again == "retry":
        durable.client.retry(run)

    assert durable.result(run) == ["Fulfilled", "Rejected", "Fulfilled", *["Rejected"] * 3]
    assert booked == [2, 3]


def test_state_and_a_result_with_no_hint_may_hold_a_model_whose_validator_converts(durable):
    @workflow
    async def shows(ctx):
        ctx.set_state("change", Change(name="new"))
        return [Change(name="new")]

    run = durable.start(shows)

    assert run.output == [run.state["change"]] == [{"name": "new!", "city": None, "row": {}}]


@pytest.mark.sqlite
def test_secret_reaches_no_file(durable):
    secret = SecretStr("hunter" + "2")

    @step
    def leaks():
        return {"token": secret}

    @step
    def fails():
        raise FatalError("no", details={"token": secret})

    @workflow
    async def tries(ctx):
        for attempt in (lambda: ctx.step(echo, [secret]), lambda: ctx.set_state("token", secret)):
            with pytest.raises(InvalidValue, match="a secret is never stored"):
                attempt()
        for each in (leaks, fails):
            with pytest.raises(Exception, match=r"a secret is never stored|no"):
                await ctx.step(each)
        await ctx.sleep("1h")
        return secret

    run = durable.start(tries)
    with pytest.raises(InvalidValue, match="a secret is never stored"):
        durable.signal(run, "token", {"token": secret})

    assert "a secret is never stored" in durable.wait(run).error.message
    database = durable.client.session.settings.db
    durable.client.backup(copy := database.with_name("copy.db"))
    assert b"hunter2" not in copy.read_bytes()


def test_signal_and_event_are_exact(durable):
    @workflow
    async def waits(ctx):
        return [await ctx.wait_for_signal("row"), await ctx.wait_for_event("row", match={"id": ROW["id"]})]

    run = durable.start(waits)
    durable.signal(run, "row", ROW)
    durable.publish("row", ROW)

    assert picture(durable.result(run)) == picture([ROW, ROW])
