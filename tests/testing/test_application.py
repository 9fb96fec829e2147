"""The application's own clients, under the kit."""

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from durable_cli import AsyncClient, Client, InputError, every, shell, step, workflow
from durable_cli.testing import TestEngine

START = datetime(2030, 1, 1, tzinfo=UTC)


@step
def charge_card(amount: int) -> str:
    raise AssertionError("the real step ran")


@workflow
async def order(ctx, amount: int) -> str:
    await ctx.sleep("1 day")
    return await ctx.step(charge_card, amount)


@pytest.fixture
def real(tmp_path, monkeypatch):
    monkeypatch.setenv("DURABLE_DB", str(tmp_path / "real.db"))
    return tmp_path / "real.db"


def test_client_made_before_or_in_an_earlier_test_uses_this_tests_database_and_clock(real):
    clients = [Client()]
    for _ in range(2):
        with TestEngine(now=START) as durable:
            durable.mock("charge_card", "paid")
            clients.append(Client())
            runs = [client.start(order, 5) for client in clients]
            clients[0].schedules.every("again", "1w", order, data=5)

            assert [run.created_at for run in durable.client.list()] == [START] * len(clients)
            assert [each.name for each in durable.schedules.list()] == ["again"]
            assert {durable.result(run) for run in runs} == {"paid"}
    assert not real.exists()

    with clients[-1] as client:
        client.start(order, 5)
    assert real.exists()


@pytest.fixture
def seeded(real):
    with Client() as client:
        return client.start(order, 5)


def test_client_in_a_fixture_that_is_named_first_uses_it_too(seeded, real, durable):
    assert (durable.get(seeded).status, real.exists()) == ("suspended", False)


def test_client_that_waits_runs_the_engine_and_skips_time(real, durable):
    async def handler():
        async with AsyncClient() as client:
            return await client.result(await client.start("order", 5))

    durable.mock(charge_card, "paid")
    client, began = Client(), durable.now()
    with pytest.raises(TimeoutError, match="has not ended after 1h"):
        client.wait(client.start(order, 5), timeout="1h")
    assert durable.now() - began == timedelta(hours=1)

    assert asyncio.run(handler()) == "paid"
    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(lambda n: client.result(client.start(order, n)), range(8))) == {"paid"}


def test_steps_and_their_processes_use_it_too(real, durable):
    @step
    def announce() -> None:
        Client().start(order, 1, id="from-step")

    @workflow
    async def spreads(ctx):
        await ctx.step(announce)
        await ctx.step(
            shell, [sys.executable, "-c", "import durable_cli as d; d.Client().cancel('from-step')"]
        )

    durable.run(spreads)

    assert (durable.get("from-step").status, real.exists()) == ("cancelled", False)


def test_client_that_names_a_database_keeps_it(real, durable):
    with Client(real) as client:
        client.start(order, 5)

    assert (real.exists(), durable.client.list()) == (True, [])


@pytest.mark.parametrize(
    ("step", "options", "says"),
    [
        ("chrage_card", {}, "did you mean 'charge_card'"),
        (order, {}, "only steps and jobs"),
        (charge_card, {"retrun_value": 1}, "did you mean 'return_value'"),
    ],
)
def test_mock_that_would_do_nothing_is_an_error(durable, step, options, says):
    with pytest.raises(InputError, match=says):
        durable.mock(step, **options)


def test_times_between_two_milliseconds_are_rounded_as_each_use_needs(project):
    @every("1 day")
    def midnight() -> None: ...

    last = START - timedelta(microseconds=1)
    with TestEngine(midnight, now=last) as durable:
        early, later = durable.start(order, 5), durable.start(order, 5, start_at=last)
        assert early.created_at <= last <= later.waiting_on[0].wake_at
        assert len(durable.client.list(since=last, until=last)) == 2
        durable.advance("1ms")
        assert [run.created_at for run in durable.client.list(workflow="midnight")] == [START]

    assert (
        project.json("schedules", "preview", "@daily", "--after", last.isoformat())[0]
        == "2030-01-01T00:00:00Z"
    )
