"""A step is undone with the arguments that it acted on, whatever a retry or new code gives it later."""

from decimal import Decimal

import pytest

from durable_cli import FatalError, Retry, step, workflow


@pytest.fixture
def refunds():
    return []


@pytest.fixture
def problems():
    return []


@pytest.fixture
def charge(refunds, problems):
    @step
    async def refund(receipt: str | None, amount: str) -> None:
        refunds.append(amount)

    @step(compensate=refund)
    async def charge(amount: str) -> str:
        if problems:
            raise problems.pop(0)
        return "receipt"

    return charge


def billing(charge, *args):
    @workflow
    async def billing(ctx):
        await ctx.step(charge, *args)
        await ctx.sleep("1 day")
        await ctx.wait_for_signal("never")

    return billing


def move(durable, run, definition):
    durable.restart(definition)
    durable.signal(run, "wake up")
    durable.advance("1 day")
    assert durable.get(run).status == "blocked"
    durable.retry(run, changed="keep")


@pytest.mark.parametrize("first", ["30", "3" * 5000], ids=["small", "large"])
def test_a_kept_charge_is_refunded_and_shown_as_it_was_made(durable, charge, refunds, first):
    run = durable.start(billing(charge, first))
    move(durable, run, billing(charge, "35"))
    move(durable, run, billing(charge, "40"))
    durable.restart()

    assert durable.cancel(run).not_undone == 0
    assert refunds == [first]
    assert durable.client.inspect(run).to_json()["steps"][0]["input"] == {"amount": first}


def test_a_parameter_that_has_been_required_since_comes_from_the_new_call(durable, charge, refunds):
    @step
    async def refund(receipt: str, currency: str, amount: str) -> None:
        refunds.append(f"{amount} {currency}")

    @step(name="charge", compensate=refund)
    async def with_currency(currency: str, amount: str) -> str: ...

    run = durable.start(billing(charge, "30"))
    move(durable, run, billing(with_currency, "EUR", "35"))
    durable.cancel(run)

    assert refunds == ["30 EUR"]


@pytest.mark.parametrize(("then", "refunded"), [([], "35"), ([FatalError("the key was used for 30")], "30")])
def test_after_an_unknown_outcome_the_new_arguments_count_once_they_succeed(
    durable, charge, refunds, problems, then, refunded
):
    problems += [ConnectionError("no reply"), *then]
    patient = charge.options(retry=Retry(attempts=1, exhausted="block"))
    run = durable.start(billing(patient, "30"))

    durable.restart(billing(patient, "35"))
    durable.retry(run, changed="keep")
    durable.restart()
    durable.cancel(run)

    assert refunds == [refunded]


def test_a_step_that_has_lost_a_parameter_is_still_undone(durable, charge, refunds):
    @step
    async def refund(receipt: str, amount: str, note: str) -> None: ...

    @step(name="charge", compensate=refund)
    async def with_note(amount: str, note: str) -> str:
        return "receipt"

    run = durable.start(billing(with_note, "30", "a note"))
    move(durable, run, billing(charge, "35"))
    durable.cancel(run)

    assert refunds == ["30"]


@pytest.mark.parametrize("has_moved", [False, True])
def test_a_renamed_argument_whose_place_is_in_doubt_is_named_in_place_of_a_guess(durable, refunds, has_moved):
    @step
    async def refund(receipt: str, *args: str, **kwargs: str) -> None:
        refunds.append((args, kwargs))

    async def first(amount: str, tip: str = "0") -> str:
        return "receipt"

    async def moved(tip: str = "0", cents: str = "0") -> str: ...
    async def preceded(currency: str = "EUR", tip: str = "0", cents: str = "0") -> str: ...

    charging = step(name="charge", compensate=refund)
    run = durable.start(billing(charging(first), "30", "1"))
    move(durable, run, billing(charging(moved if has_moved else preceded), "2", "35"))
    run = durable.cancel(run)

    assert (refunds, run.not_undone) == ([], 1)
    assert "its argument 'amount' has been renamed" in run.error.message


def with_default(refunds, problems, default, hint=str, renamed=False):
    @step
    async def refund(receipt: str | None, order, amount: hint | None) -> None:
        refunds.append(amount)

    async def charge(order: str, amount: hint = default) -> str:
        if problems:
            raise problems.pop(0)
        return "receipt"

    async def charge_total(order: str, total: hint = default) -> str: ...

    options = {"name": "charge", "compensate": refund, "retry": Retry(attempts=3, delay="1h")}
    return billing(step(**options)(charge_total if renamed else charge), "order")


@pytest.mark.parametrize("renamed", [False, True])
@pytest.mark.parametrize("was", [Decimal("30.10"), None])
def test_a_default_is_refunded_as_it_was_when_the_step_ran(durable, refunds, problems, was, renamed):
    run = durable.start(with_default(refunds, problems, was, Decimal))
    durable.restart(with_default(refunds, problems, Decimal(35), Decimal, renamed))

    assert durable.cancel(run).not_undone == 0
    assert refunds == [was]


@pytest.mark.parametrize(
    ("attempts", "refunded"),
    [([OSError(), OSError()], "30"), ([OSError()], "35"), ([FatalError(), OSError()], "35")],
    ids=["in doubt under both", "completed under the new", "refused under the old"],
)
def test_the_default_is_that_of_the_attempt_that_acted(durable, refunds, attempts, refunded):
    problems = list(attempts)
    run = durable.start(with_default(refunds, problems, "30"))
    durable.restart(with_default(refunds, problems, "35"))
    durable.retry(run)
    durable.restart(with_default(refunds, problems, "40"))

    assert durable.cancel(run).not_undone == 0
    assert refunds == [refunded]


def test_only_a_default_that_the_undo_needs_is_stored(durable, refunds):
    @step
    async def refund(receipt: str, amount: str, token: str = "the undo's") -> None:
        refunds.append((amount, token))

    @step(compensate=refund)
    async def charge(amount: str = "30", token: str = "the step's") -> str:
        return "receipt"

    durable.cancel(durable.start(billing(charge)))

    assert refunds == [("30", "the undo's")]
    stored = durable.client.session.read(lambda tx: tx.value("SELECT max(defaults) FROM operations"))
    assert stored == '{"amount":"30"}'
