import asyncio
import itertools
import subprocess
import sys
from datetime import timedelta

import pytest

from durable_cli import Retry, RunFailed, step, workflow
from durable_cli.testing import NonDeterminism, TestEngine


@step(retry=Retry(attempts=2, delay="1 day"), isolate=True)
def charge(amount: int) -> str:
    raise AssertionError("the real step ran")


@workflow
async def invoice(ctx, amount: int) -> str:
    return await ctx.step(charge, amount)


@workflow
async def trial(ctx, amount: int) -> str:
    await ctx.sleep("30 days")
    return await ctx.child("invoice", amount)


@pytest.mark.parametrize(
    ("arguments", "options"),
    [(["paid 5"], {}), ([lambda amount: f"paid {amount}"], {}), ([], {"side_effect": [OSError(), "paid 5"]})],
)
def test_mock_takes_a_value_a_function_or_a_sequence(durable, arguments, options):
    started, mock = durable.now(), durable.mock(charge, *arguments, **options)

    assert durable.run(trial, 5) == "paid 5"
    assert durable.now() - started == timedelta(days=29 + mock.call_count)
    mock.assert_called_with(5)


def test_failure_is_raised(durable):
    durable.mock(charge, OSError("down"))

    with pytest.raises(RunFailed, match="OSError: down"):
        durable.run(invoice, 5)


def test_it_works_within_an_async_test():
    async def test():
        async with TestEngine() as durable:
            durable.mock(charge, "paid")
            return durable.run(trial, 5)

    assert asyncio.run(test()) == "paid"


def test_body_that_would_not_replay_fails_the_test(durable, world):
    counter = itertools.count()

    @workflow
    async def careless(ctx):
        await ctx.step(world.do, str(next(counter)))

    with pytest.raises(
        NonDeterminism, match=r'(?s)recorded: +step do\(name="0"\).*requested: step do\(name="1"\)'
    ):
        durable.run(careless)


def test_run_that_needs_a_signal_says_so(durable):
    @workflow
    async def waits(ctx):
        await ctx.wait_for_signal("approve")

    with pytest.raises(AssertionError, match="waits for signal approve"):
        durable.run(waits)


def test_plugin_imports_none_of_the_engine():
    code = "import sys, durable_cli.testing.plugin; print(*sorted(m for m in sys.modules if 'durable' in m))"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout

    assert loaded.split() == ["durable_cli", "durable_cli.testing", "durable_cli.testing.plugin"]


def test_what_a_step_leaves_running_ends_with_its_engine_and_the_loop_stays():
    left = []

    @step
    async def leave() -> None:
        left.append(asyncio.create_task(asyncio.Event().wait()))

    @workflow
    async def leaving(ctx):
        await ctx.step(leave)

    for _ in range(2):
        with TestEngine() as durable:
            durable.run(leaving)
        assert left[-1].cancelled()

    assert left[0].get_loop() is left[1].get_loop()


def test_waiting_for_an_endless_run_gives_up_and_says_what_to_use(durable, monkeypatch):
    @workflow
    async def subscription(ctx) -> None:
        await ctx.sleep("30 days")
        await ctx.continue_as_new(None)

    hours = itertools.count(step=3600)
    monkeypatch.setattr("durable_cli.testing.engine.monotonic", lambda: next(hours))

    with pytest.raises(AssertionError, match=r"has not ended after .* use start\(\), then advance\(\)"):
        durable.run(subscription)
