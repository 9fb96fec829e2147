"""Code that changes under a waiting run."""

import asyncio

import pytest

from durable_cli import DurableError, Retry, step, workflow
from tests.world import begin


def named(body, **options):
    return workflow(name="order", **options)(body)


@pytest.fixture
def original(world):
    async def body(ctx):
        await ctx.step(world.book, "stock")
        await ctx.step(world.do, "charge")
        await ctx.sleep("2 days")
        return await ctx.step(world.do.options(name="ship"), "ship")

    return named(body)


def deploy_and_wake(durable, run, *definitions):
    durable.restart(*definitions)
    return durable.wait(run)


def test_harmless_edits_leave_the_run_alone(durable, world, original):
    @step(name="do")
    async def rewritten(label: str, loud: bool = False) -> str:
        return f"new {label}"

    async def edited(ctx):
        ctx.log.info("a new line")
        await ctx.step(world.book, name="stock")
        await ctx.step(rewritten, "charge", loud=False)
        await asyncio.sleep(5)
        return await ctx.step(rewritten, "ship")

    started, run = durable.now(), durable.start(original)
    run = deploy_and_wake(durable, run, named(edited))

    assert run.output == "new ship"
    assert (run.finished_at - started).days == 2
    assert world.calls == ["stock", "charge"]


def test_steps_asked_for_in_one_turn_may_change_places(durable, world):
    def asking(*names):
        async def body(ctx):
            results = await asyncio.gather(*(ctx.step(world.do, name) for name in names))
            await ctx.sleep("1h")
            return results

        return named(body)

    run = durable.start(asking("a", "b"))

    assert deploy_and_wake(durable, run, asking("b", "a")).output == ["B", "A"]


EDITS = {
    "swap": (["charge", "stock"], 'book(name="stock")', 'do(name="charge")'),
    "insert": (["stock", "check", "charge"], 'do(name="charge")', 'do(name="check")'),
    "drop": (["stock"], 'do(name="charge")', "sleep 2d"),
    "return early": (["stock", "return"], 'do(name="charge")', "the body returned"),
    "raise": (["stock", "raise"], 'do(name="charge")', "the body raised KeyError"),
}


def edited_to(world, plan):
    async def body(ctx):
        for name in plan:
            if name == "return":
                return None
            if name == "raise":
                raise KeyError(name)
            await ctx.step(world.book if name == "stock" else world.do, name)
        await ctx.sleep("2 days")
        return await ctx.step(world.do.options(name="ship"), "ship")

    return named(body)


@pytest.mark.parametrize("edit", EDITS)
def test_edit_blocks_before_anything_runs_and_reverting_resumes(durable, world, original, edit):
    plan, recorded, requested = EDITS[edit]
    run = durable.start(original)

    blocked = deploy_and_wake(durable, run, edited_to(world, plan))

    assert (blocked.status, blocked.error.code) == ("blocked", "non_determinism")
    assert recorded in blocked.error.details["recorded"]
    assert requested in blocked.error.details["requested"]
    assert blocked.error.details["location"].startswith(f"{__file__}:")
    assert world.calls == ["stock", "charge"]
    assert deploy_and_wake(durable, run, original).output == "SHIP"
    assert world.calls == ["stock", "charge", "ship"]


@pytest.mark.parametrize("plan", [["charge", "stock"], ["stock"]])
def test_retry_moves_to_the_new_code_and_reuses_what_fits(durable, world, original, plan):
    run = durable.start(original)
    deploy_and_wake(durable, run, edited_to(world, plan))

    assert durable.result(durable.retry(run)) == "SHIP"
    assert world.calls == ["stock", "charge", "ship"]


def test_retry_runs_an_inserted_step_and_keeps_the_sleeps_deadline(durable, world, original):
    async def body(ctx):
        await ctx.step(world.book, "stock")
        await ctx.step(world.do.options(name="check"), "fraud")
        await ctx.step(world.do, "charge")
        await ctx.sleep("2 days")
        return await ctx.step(world.do.options(name="ship"), "ship")

    started, run = durable.now(), durable.start(original)
    durable.advance("1 day")
    durable.restart(named(body))
    assert durable.get(run).status == "blocked"
    durable.retry(run)
    durable.restart()

    assert (durable.wait(run).finished_at - started).days == 2
    assert world.calls == ["stock", "charge", "fraud", "ship"]


@pytest.mark.parametrize(("choice", "calls"), [("keep", ["ship"]), ("redo", ["charge more", "ship"])])
def test_changed_arguments_need_a_choice(durable, world, original, choice, calls):
    run = durable.start(original)
    durable.restart(edited_to(world, ["stock", "charge more"]))

    with pytest.raises(DurableError, match="--changed keep"):
        durable.retry(run)
    durable.retry(run, changed=choice)
    durable.restart()

    assert durable.result(run) == "SHIP"
    assert world.calls == ["stock", "charge", *calls]


def test_changed_arguments_behind_another_edit_are_not_redone_unasked(durable, world, original):
    async def body(ctx):
        await ctx.step(world.do.options(name="check"), "fraud")
        await ctx.step(world.book, "stock")
        await ctx.step(world.do, "charge more")

    run = durable.start(original)
    durable.restart(named(body))

    assert durable.retry(run).error.details["changed_arguments"]
    assert world.calls == ["stock", "charge", "fraud"]
    assert durable.retry(run, changed="keep").status == "completed"
    assert world.calls == ["stock", "charge", "fraud"]


def test_result_that_no_longer_fits_its_type_blocks(durable, world, original):
    @step(name="book")
    async def book(name: str) -> int: ...

    async def body(ctx):
        await ctx.step(book, "stock")

    run = deploy_and_wake(durable, durable.start(original), named(body))

    assert (run.status, run.error.code) == ("blocked", "unreadable_value")
    assert "result of step book" in run.error.message


def test_runs_stay_on_their_version_and_new_ones_take_the_highest(durable, original):
    async def second(ctx):
        return "v2"

    old = durable.start(original)
    durable.restart(original, named(second, version=2))

    assert (durable.run("order"), durable.result(old)) == ("v2", "SHIP")
    assert durable.get(old).version == 1


def test_run_whose_version_is_gone_blocks_until_it_is_moved(durable, world, original):
    run = durable.start(original)

    blocked = deploy_and_wake(durable, run, named(original.function, version=2))
    assert (blocked.error.code, "version 1" in blocked.error.message) == ("unknown_workflow", True)

    moved = durable.wait(durable.retry(run))
    assert (moved.version, moved.output, world.calls) == (2, "SHIP", ["stock", "charge", "ship"])


def test_patch_applies_only_to_runs_that_had_not_passed_it(durable, world, original):
    async def body(ctx):
        await ctx.step(world.book, "stock")
        if ctx.patched("fraud-check"):
            await ctx.step(world.do, "fraud")
        await ctx.step(world.do, "charge")
        await ctx.sleep("2 days")
        return [ctx.patched("fraud-check"), ctx.patched("later")]

    old = durable.start(original)
    durable.restart(named(body))
    new = durable.start("order")
    durable.restart()

    assert (durable.wait(old.run_id).output, durable.result(new)) == ([False, True], [True, True])
    assert world.counts["fraud"] == 1


def test_patch_call_can_go_once_every_run_has_taken_it(durable, world):
    async def patched(ctx):
        if ctx.patched("fraud-check"):
            await ctx.step(world.do, "fraud")
        await ctx.sleep("1h")

    async def plain(ctx):
        await ctx.step(world.do, "fraud")
        await ctx.sleep("1h")

    assert deploy_and_wake(durable, durable.start(named(patched)), named(plain)).status == "completed"


def paying(world, *, broken):
    async def body(ctx):
        await ctx.step(world.book, "seat")
        await ctx.step(world.book.options(name="charge"), "charge")
        if broken:
            raise KeyError
        return await ctx.step(world.do, "ship")

    return named(body)


def test_trying_undos_again_never_lets_mended_code_go_on_from_undone_work(durable, world):
    world.fail("undo seat")
    run = durable.start(paying(world, broken=True))
    durable.restart(paying(world, broken=False))

    assert durable.retry(run, undos=True).error.code == "undone"
    assert world.calls[2:] == ["undo charge", "undo seat", "undo seat"]
    assert durable.retry(run).output == "SHIP"
    assert world.calls[5:] == ["seat", "charge", "ship"]


def test_run_that_blocks_half_undone_finishes_its_undos_when_it_is_retried(durable, world):
    world.hold("undo seat")
    run = begin(durable, paying(world, broken=True))
    durable.until(world.has_seen("undo seat"))
    durable.stop()
    world.release("undo seat")
    durable.restart(paying(world, broken=False))
    assert durable.get(run).status == "blocked"

    assert durable.retry(run).error.code == "undone"
    assert world.calls[2:] == ["undo charge", "undo seat", "undo seat"]


@pytest.mark.parametrize("step_is_known", [True, False])
def test_work_that_new_code_fails_before_reaching_is_undone_or_named(durable, world, original, step_is_known):
    async def body(ctx):
        await ctx.step(world.do.options(name="screen"), "fraud")

    run = durable.start(original)
    durable.restart(named(body), *[world.book] * step_is_known)
    world.fail("fraud")
    run = durable.retry(run, changed="redo")

    assert ("undo stock" in world.calls, "not undone: step 1" in run.error.message) == (
        step_is_known,
        not step_is_known,
    )


def test_step_under_way_keeps_its_key_when_its_changed_arguments_are_kept(durable, world):
    def charging(note):
        async def body(ctx):
            return await ctx.step(world.do.options(retry=Retry(attempts=2, delay="1h")), note)

        return named(body)

    world.fail("old")
    run = durable.start(charging("old"))
    durable.restart(charging("new"))
    with pytest.raises(DurableError, match="--changed keep"):
        durable.retry(run)

    assert durable.retry(run, changed="keep").output == "NEW"
    assert world.keys["new"] == world.keys["old"]


def test_keep_does_not_shift_results_onto_an_inserted_call(durable, world):
    run = durable.start(edited_to(world, ["alice", "bob"]))
    durable.restart(edited_to(world, ["fee", "alice", "bob"]))

    assert "use --changed redo" in durable.retry(run, changed="keep").error.message
    assert durable.result(durable.retry(run, changed="redo")) == "SHIP"
    assert world.calls == ["alice", "bob", "fee", "ship"]


def test_patch_can_rescue_a_run_that_failed_at_that_point(durable, world):
    async def patched(ctx):
        await ctx.step(world.book, "stock")
        ctx.clear_undos()
        return await ctx.step(world.do, "good" if ctx.patched("fix") else "bad")

    async def broken(ctx):
        await ctx.step(world.book, "stock")
        ctx.clear_undos()
        return await ctx.step(world.do, "bad")

    world.fail("bad")
    run = durable.start(named(broken))
    durable.restart(named(patched))

    assert durable.retry(run).output == "GOOD"


def test_signal_whose_turn_blocks_the_run_arrives_once(durable):
    def listening(*, broken):
        async def body(ctx):
            first = await ctx.wait_for_signal("pay")
            if broken:
                await asyncio.Event().wait()
            return [first, await ctx.wait_for_signal("pay")]

        return named(body)

    run = durable.client.start("order")
    durable.client.signal(run, "pay", 100)
    durable.load(listening(broken=True))
    durable.restart(listening(broken=False))
    durable.signal(run, "pay", 200)

    assert durable.result(run) == [100, 200]
