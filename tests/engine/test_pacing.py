"""Large values are loaded, stored and freed a few at a time, and other runs go on in between."""

import asyncio
import weakref

import pytest
from pydantic import BaseModel

from durable_cli import FatalError, Retry, register_type, step, workflow
from durable_cli.authoring.current import CURRENT_STEP
from durable_cli.engine import pacing
from durable_cli.testing import TestEngine

TEXT = "x" * pacing.LARGE


class Page(BaseModel):
    text: str = TEXT
    marks: list[int] = []


@pytest.fixture(autouse=True)
def one_at_a_time(monkeypatch):
    monkeypatch.setattr(pacing, "_SPELL_SECONDS", 0)


def test_small_steps_go_on_between_large_ones(durable):
    calls = []

    @step
    async def large(text: str) -> None:
        calls.append("large")

    @step
    async def small() -> None:
        calls.append("small")

    @workflow
    async def both(ctx):
        fan = ctx.all(large, [TEXT] * 8)
        for _ in range(40):
            await ctx.step(small)
        await fan

    durable.run(both)

    assert calls.count("large") == 8
    assert "large large" not in " ".join(calls)


def test_step_that_waits_its_turn_never_starts_after_a_cancel(durable):
    calls = []

    @step
    async def large(text: str) -> None:
        calls.append(text)
        raise FatalError("no")

    @workflow
    async def stops(ctx):
        await ctx.all(large, [TEXT] * 30, fail_fast=True)

    assert durable.start(stops).status == "failed"
    assert 0 < len(calls) < 5


def test_large_result_that_its_step_keeps_is_not_the_body_s(durable):
    kept = []

    @step
    def make(keeps: bool) -> Page:
        for marks in kept:
            marks.append(1)
        page = Page()
        kept.extend([page.marks] * keeps)
        return page

    @workflow
    async def makes(ctx):
        pages = [await ctx.step(make, keeps) for keeps in (False, True, False, True, False)]
        return [page.marks for page in pages]

    assert durable.run(makes) == [[]] * 5


def test_argument_that_cannot_be_loaded_fails_only_its_step(durable):
    class Fragile: ...

    def decode(_):
        if CURRENT_STEP.get(None):
            raise SystemExit
        return Fragile()

    register_type(Fragile, encode=lambda _: TEXT, decode=decode)

    @step(retry=Retry(attempts=2))
    def takes(value: Fragile) -> None:
        raise OSError

    @workflow
    async def gives(ctx):
        await ctx.step(takes, Fragile())

    assert durable.wait(durable.start(gives)).error.type == "SystemExit"


async def _freed_with_each_commit(count):
    pacer = pacing.Pacer(asyncio.get_running_loop(), lambda: None)
    pages = [Page() for _ in range(count)]
    references, left = list(map(weakref.ref, pages)), []
    while pages:
        pacer.free_later(pages.pop())
    for _ in range(3 * count):
        pacer.go_on()
        await asyncio.sleep(0)
        left.append(sum(each() is not None for each in references))
    return left


def test_results_that_were_let_go_of_together_are_freed_one_by_one():
    assert asyncio.run(_freed_with_each_commit(3)) == [2, 2, 2, 1, 1, 1, 0, 0, 0]


def test_backlog_of_large_inputs_is_taken_a_few_at_a_time_and_a_higher_priority_passes_it():
    at_work, most, ended = set(), [], []

    @step
    async def look(text: str) -> None:
        pass

    @workflow
    async def large(ctx, text: str):
        at_work.add(ctx.run_id)
        most.append(len(at_work))
        if len(most) == 1:
            durable.client.start(large, "urgent", priority=1)
        for _ in range(3):
            await ctx.step(look, text)
        at_work.discard(ctx.run_id)
        ended.append(text[:6])

    with TestEngine(large, replay=False) as durable:
        durable.client.start_many(large, ["x" * 600_000] * 20)
        durable.settle()

    assert len(ended) == 21 and ended.index("urgent") <= 2
    assert max(most) <= 10


def test_runs_with_large_inputs_whose_steps_wait_hold_back_no_other(world):
    @workflow
    async def large(ctx, text: str):
        await ctx.step(world.do, text[:2])

    names = [f"{number:02}" for number in range(10)]
    world.hold(*names)
    with TestEngine(large, replay=False) as durable:
        durable.client.start_many(large, [name * 300_000 for name in names])

        durable.until(lambda: len(world.calls) == 10)

    assert sorted(world.calls) == names
