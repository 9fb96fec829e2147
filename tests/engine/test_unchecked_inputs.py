"""Inputs, signals and events that are stored before their type has seen them."""

import dataclasses
import sqlite3
import tempfile
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pytest
from pydantic import BaseModel, Field, SecretStr, field_validator, model_validator

from durable_cli import Client, DurableError, Failure, on_failure, register_type, workflow
from durable_cli.model.problems import InvalidValue

SECRET = "made-up-value"


class Order(BaseModel):
    quantity: int
    discount: Decimal = Decimal(0)

    @field_validator("quantity")
    @classmethod
    def in_stock(cls, quantity):
        if quantity > 5:
            raise ValueError("too many")
        return quantity


class Login(BaseModel):
    user: str = "ann"
    port: int = 1
    token: SecretStr | None = None

    @model_validator(mode="before")
    @classmethod
    def from_header(cls, data):
        if "refused" in data:
            raise ValueError(f"cannot use {data}")
        return {"token": data["header"].removeprefix("Bearer ")} if "header" in data else data


@workflow(on_event="ordered")
async def checkout(ctx, order: Order) -> int:
    return order.quantity


@workflow(on_event="login")
async def log_in(ctx, login: Login | None = None) -> str:
    return "ran"


@on_failure
@workflow
async def alarm(ctx, failure: Failure) -> str:
    return failure.run_id


def by_name(durable):
    """A client with none of the code, as the kit's own has."""
    return Client(durable.client.session)


def stored(durable):
    with tempfile.TemporaryDirectory() as folder:
        durable.client.backup(copy := Path(folder, "copy.db"))
        with closing(sqlite3.connect(copy)) as connection:
            return "\n".join(connection.iterdump())


def rung(durable):
    durable.settle()
    return [durable.result(run.run_id) for run in durable.client.list(workflow="alarm")]


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        ({"quantity": 6}, "quantity: Value error, too many"),
        ({"quantity": "two"}, "quantity: expected a valid integer"),
        ({"quantity": 1, "discont": 2}, "discont: no such field; did you mean 'discount'?"),
    ],
)
@pytest.mark.parametrize("route", ["start", "event"])
def test_an_input_that_does_not_fit_fails_its_run_and_rings_the_alarm(durable, route, data, problem):
    durable.stop()
    if route == "start":
        by_name(durable).start("checkout", data)
    else:
        by_name(durable).publish("ordered", data)
    durable.restart(checkout, alarm)
    durable.settle()

    run = durable.get(durable.client.list(workflow="checkout")[0].run_id)
    assert (run.status, run.error.code, run.input) == ("failed", "invalid_value", data)
    assert problem in run.error.message
    assert rung(durable) == [run.run_id]


def test_a_retry_goes_on_once_the_type_takes_the_input(durable):
    @workflow(name="checkout", version=2)
    async def lenient(ctx, order: dict[str, int]) -> int:
        return order["quantity"]

    durable.restart(checkout)
    run = by_name(durable).start("checkout", {"quantity": 6})
    assert durable.wait(run).status == "failed"
    assert durable.wait(durable.retry(run)).error.code == "invalid_value"
    durable.restart(lenient)

    assert durable.result(durable.retry(run)) == 6


def test_an_input_that_the_type_had_taken_blocks_its_run_after_an_edit(durable):
    @workflow(name="checkout")
    async def edited(ctx, order: int) -> int:
        return order

    run = durable.start(checkout, Order(quantity=1), delay="1h")
    durable.restart(edited)
    durable.advance("1h")

    assert (durable.get(run).status, durable.get(run).error.code) == ("blocked", "unreadable_value")


@pytest.mark.parametrize(
    "data",
    [
        {"token": SECRET},
        {"header": f"Bearer {SECRET}"},
        {"token": SECRET, "port": "none"},
        {"port": SECRET},
        {"tokn": SECRET},
        {"refused": SECRET},
    ],
)
@pytest.mark.parametrize("route", ["start", "event", "schedule"])
def test_a_secret_that_came_before_the_daemon_is_erased_everywhere(durable, route, data):
    durable.stop()
    client = by_name(durable)
    if route == "start":
        client.start("log_in", data, id="chosen")
    elif route == "event":
        client.publish("login", data)
    else:
        client.schedules.every("hourly", "1h", "log_in", data=data)
    assert SECRET in stored(durable)
    durable.restart(log_in, alarm)
    durable.advance("1h")

    [run] = durable.client.list(workflow="log_in")
    assert (run.status, run.error.code, rung(durable)) == ("failed", "invalid_value", [run.run_id])
    assert SECRET not in stored(durable)


def test_a_secret_does_not_wait_for_its_runs_time_to_be_erased(durable):
    durable.stop()
    client, data = by_name(durable), {"token": SECRET}
    delayed, innocent = client.start_many("log_in", [data, {}], delay="7d")
    client.cancel(client.start("log_in", data))
    client.schedules.every("weekly", "7d", "log_in", data=data)
    durable.restart(log_in, alarm)

    assert (durable.get(delayed).status, durable.get(innocent).status) == ("failed", "suspended")
    assert rung(durable) == [delayed.run_id]
    assert SECRET not in stored(durable)


def test_an_erased_input_never_reaches_the_body(durable):
    @workflow(name="log_in")
    async def takes_anything(ctx, login) -> str:
        return "ran"

    durable.restart(log_in)
    run = by_name(durable).start("log_in", {"header": SECRET})
    assert "start a new one" in durable.wait(run).error.message
    durable.restart(takes_anything)
    with pytest.raises(DurableError, match="was erased"):
        durable.retry(run)

    assert durable.wait(run).status == "failed"


def test_a_secret_is_refused_before_it_is_written_where_the_catalog_knows(durable):
    durable.restart(log_in)
    client, data = by_name(durable), {"token": SECRET}
    for start in (
        lambda: client.start("log_in", data),
        lambda: client.start(log_in, data),
        lambda: client.start(log_in, Login(token=SECRET)),
        lambda: client.start(log_in, {"port": SECRET}),
        lambda: client.publish("login", data),
        lambda: client.start_many("log_in", [{}, data]),
        lambda: client.signal_with_start("log_in", data, id="a", name="go"),
        lambda: client.schedules.every("hourly", "1h", "log_in", data=data),
    ):
        with pytest.raises(InvalidValue, match=r"token: a secret is never stored|port: expected") as refusal:
            start()
        assert SECRET not in str(refusal.value)

    assert SECRET not in stored(durable)


def test_a_secret_that_the_code_supplies_is_neither_refused_nor_stored(durable):
    class Account(BaseModel):
        token: SecretStr = Field(default_factory=lambda: SecretStr(SECRET))
        spare: SecretStr = SECRET

    @workflow
    async def opens(ctx, account: Account) -> int:
        return len(account.token.get_secret_value())

    durable.restart(opens)

    assert durable.result(by_name(durable).start("opens", {})) == len(SECRET)
    assert SECRET not in stored(durable)


@pytest.mark.parametrize("route", ["signal", "event", "webhook"])
def test_a_message_that_holds_a_secret_is_set_aside_and_erased(durable, route):
    @workflow
    async def waits(ctx) -> str:
        if route == "webhook":
            return (await (await ctx.webhook(Login)).wait()).user
        wait = ctx.wait_for_signal if route == "signal" else ctx.wait_for_event
        return (await wait("key", Login)).user

    run = durable.start(waits)
    send = {
        "signal": lambda data: durable.signal(run, "key", data),
        "event": lambda data: durable.publish("key", data),
        "webhook": lambda data: durable.call_webhook(run, data),
    }[route]
    send({"token": SECRET})
    durable.settle()
    [message] = durable.client.inspect(run).undelivered
    assert "token: a secret is never stored" in message.problem
    assert SECRET not in stored(durable)
    send({"user": "bo"})

    assert durable.result(run) == "bo"


def test_a_start_by_name_keeps_values_exact_and_leaves_registered_types_to_the_daemon(durable):
    @dataclasses.dataclass
    class Cents:
        count: int

    register_type(Cents, encode=lambda cents: f"{cents.count}c", decode=lambda text: Cents(int(text[:-1])))

    @workflow
    async def pays(ctx, input: tuple[Cents, dict]) -> str:
        return f"{input[0].count} {input[1]['rate']!r}"

    durable.restart(pays)
    client, data = by_name(durable), ["5c", {"rate": Decimal("1.10")}]
    client.start("pays", data, id="once")

    assert durable.result(client.start("pays", data, id="once")) == "5 Decimal('1.10')"
