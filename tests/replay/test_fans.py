import pytest

from durable_cli import Fulfilled, GatherError, RunFailed, step, workflow
from tests.world import Declined, begin


@pytest.fixture(params=["steps", "children"])
def target(request, world):
    @workflow
    async def item(ctx, name: str) -> str:
        return await ctx.step(world.do, name)

    return world.do if request.param == "steps" else item


def test_results_are_in_input_order_past_every_window(durable, world, target):
    names = [f"n{number}" for number in range(1100)]

    @workflow
    async def wide(ctx):
        results = await ctx.all(target, iter(names)) + await ctx.all(target, [])
        await ctx.sleep("1h")
        return results

    durable.replay = False
    run = durable.start(wide)
    durable.restart()

    assert durable.result(run) == [name.upper() for name in names]
    assert sorted(world.calls) == sorted(names)


def test_window_slides_past_a_slow_item(durable, world, target):
    @workflow
    async def narrow(ctx):
        return await ctx.all(target, "abcde", concurrency=2)

    world.hold("a", "d")
    run = begin(durable, narrow)
    durable.until(world.has_seen("d"))
    assert world.calls == ["a", "b", "c", "d"]
    world.release("a")
    world.release("d")

    assert durable.result(run) == list("ABCDE")


def test_all_waits_for_every_item_and_then_raises(durable, world, target):
    @workflow
    async def strict(ctx):
        try:
            await ctx.all(target, "abcd", concurrency=1)
        except GatherError as error:
            return [[each.index, each.error, each.code] for each in error.failures]

    world.fail("a")
    world.fail("c", Declined("no"))

    assert durable.run(strict) == [[0, "a is down", None], [2, "no", "declined"]]
    assert world.calls == list("abcd")


def test_all_settled_reports_each_item(durable, world, target):
    seen = []

    @workflow
    async def lenient(ctx):
        seen[:] = await ctx.all_settled(target, ["a", "b", 3])

    world.fail("b", Declined("no", details={"line": 2}))
    durable.run(lenient)

    good, declined, mistyped = seen
    assert (good, good.status) == (Fulfilled("A"), "fulfilled")
    assert (declined.status, declined.index, declined.code, declined.details) == (
        "rejected",
        1,
        "declined",
        {"line": 2},
    )
    assert declined.id == (
        world.keys["b"][0] if target is world.do else durable.client.list(status="failed")[0].run_id
    )
    assert (mistyped.index, mistyped.code) == (2, "invalid_value")


def test_fail_fast_cancels_the_rest(durable, world, target):
    @workflow
    async def hasty(ctx):
        await ctx.all(target, "abcd", concurrency=2, fail_fast=True)

    world.hold("a")
    world.fail("b")

    with pytest.raises(RunFailed, match="1 of 4 items failed"):
        durable.run(hasty)
    assert world.calls == ["a", "b"]


@pytest.mark.parametrize("fail_fast", [False, True])
def test_retry_redoes_only_the_items_that_did_not_succeed(durable, world, target, fail_fast):
    @workflow
    async def wide(ctx):
        return await ctx.all(target, "abcdef", concurrency=2, fail_fast=fail_fast)

    world.fail("c")
    run = durable.start(wide)

    assert durable.retry(run).output == list("ABCDEF")
    assert world.counts["a"] == world.counts["b"] == world.counts["f"] == 1
    assert len(world.keys["c"]) == 2 and len(set(world.keys["c"])) == 1


def test_items_are_undone_when_the_fan_fails(durable, world):
    @workflow
    async def wide(ctx):
        await ctx.all(world.book, "abc", concurrency=1)

    world.fail("b", Declined())
    durable.start(wide)

    assert world.calls == ["a", "b", "c", "undo c", "undo a"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ctx, do: ctx.all(do, "ab", concurrency=0), "concurrency: 0 cannot be used"),
        (lambda ctx, do: ctx.all(do, {"a", "b"}), "pass sorted"),
        (lambda ctx, do: ctx.all("nowhere", "ab"), "no workflow is named 'nowhere'"),
        (lambda ctx, do: ctx.child("wronk"), "did you mean 'wrong'"),
        (lambda ctx, do: ctx.step(print), "mark print with @step"),
        (lambda ctx, do: ctx.step(do), "step do: missing a required argument"),
    ],
)
def test_wrong_call_fails_the_run_clearly(durable, world, call, message):
    @workflow
    async def wrong(ctx):
        await call(ctx, world.do)

    with pytest.raises(RunFailed, match=message):
        durable.run(wrong)


def test_wide_fan_does_not_hold_up_another_run():
    from durable_cli.testing import TestEngine

    order = []

    @step
    async def note(name: str) -> None:
        order.append(name)

    @workflow
    async def wide(ctx):
        await ctx.all(note, ["item"] * 200)

    @workflow
    async def small(ctx):
        await ctx.step(note, "small")

    with TestEngine(wide, small, concurrency=2, replay=False) as durable:
        durable.client.start(wide)
        durable.run(small)

    assert order.index("small") < 4
