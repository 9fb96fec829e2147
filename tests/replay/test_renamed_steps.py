"""A retry does not take a renamed step or child for new work."""

import pytest

from durable_cli import FatalError, step, workflow

HEAD = """
import asyncio
from durable_cli import FatalError, current_step, step, workflow
from tests.support.probes import note

def noting(name, **options):
    async def act(order: int) -> None:
        note(name)
    return step(**{"name": name, **options})(act)

@step
async def ship() -> None:
    if not FIXED:
        raise FatalError("no van")
    note("ship")
"""


def deploy(project, definitions, *body, fixed=True):
    lines = "".join(f"    {line}\n" for line in body)
    project.write_module(f"{HEAD}\nFIXED = {fixed}\n{definitions}\n@workflow\nasync def order(ctx):\n{lines}")


def fail_first(project, definitions, *body):
    deploy(project, definitions, *body, fixed=False)
    project.run("start", "order", "--id", "o1", "--wait", status=1)


def retry(project, *options):
    project.spawn("runs", "retry", "o1", "--wait", *options).wait()
    return project.client.get("o1")


SHIP = "await ctx.step(ship)"


@pytest.mark.parametrize(
    "call",
    [
        "await ctx.step(pay, 1)",
        "await ctx.all(pay, [1])",
        "await asyncio.gather(ctx.sleep(0), ctx.step(pay, 1))",
    ],
)
def test_it_blocks_until_it_has_its_old_name_back(project, call):
    fail_first(project, "pay = noting('charge')", call, SHIP)

    deploy(project, "pay = noting('charge_card')", call, SHIP)
    for options in ([], ["--changed", "keep"]):
        run = retry(project, *options)
        assert run.status == "blocked" and "name='charge'" in run.error.message
    assert "--changed redo" in project.run("runs", "inspect", "o1").stdout

    deploy(project, "pay = noting('charge')", call, SHIP)
    assert (retry(project).status, project.notes()) == ("completed", ["charge", "ship"])


def test_a_step_that_takes_its_place_runs_when_a_person_says_so(project):
    fail_first(project, "tell = noting('email')", "await ctx.step(tell, 1)", SHIP)
    deploy(project, "tell = noting('text')", "await ctx.step(tell, 2)", SHIP)
    assert "name='email'" in project.spawn("runs", "retry", "o1", "--dry-run").wait().stdout

    assert retry(project, "--changed", "redo").status == "completed"
    assert project.notes() == ["email", "text", "ship"]


def test_a_renamed_child_is_not_started_again(project):
    child = "pay = noting('charge')\n@workflow(name={!r})\nasync def child(ctx):\n    await ctx.step(pay, 1)"
    fail_first(project, child.format("pay"), "await ctx.child(child)", SHIP)
    deploy(project, child.format("payment"), "await ctx.child(child)", SHIP)

    assert (retry(project).status, project.notes()) == ("blocked", ["charge"])


CHILD = "pay = noting('charge')\n@workflow\nasync def child(ctx):\n    await ctx.step(pay, 1)"
DIRECT, WRAPPED = "await ctx.step(pay, 1)", "await ctx.child(child)"


@pytest.mark.parametrize(
    ("before", "after"),
    [(DIRECT, WRAPPED), (WRAPPED, DIRECT), (DIRECT, "await ctx.step(hold, 1); await ctx.step(capture, 1)")],
    ids=["wrapped", "inlined", "split"],
)
def test_work_in_another_form_blocks_until_the_old_call_is_kept_behind_a_patch(project, before, after):
    steps = f"{CHILD}\nhold, capture = noting('hold'), noting('capture')"
    fail_first(project, steps, before, SHIP)
    deploy(project, steps, after, SHIP)
    assert retry(project).status == "blocked"

    deploy(project, steps, f"if ctx.patched('new'): {after}", f"else: {before}", SHIP)

    assert (retry(project).status, project.notes()) == ("completed", ["charge", "ship"])


def test_a_renamed_child_under_its_old_id_blocks_in_place_of_failing_the_run(project):
    call = "await ctx.child(child, id='c')"
    fail_first(project, CHILD, call, SHIP)
    deploy(project, CHILD.replace("@workflow", "@workflow(name='payment')"), call, SHIP)

    assert "give this child another id" in retry(project, "--changed", "redo").error.message


def test_a_removed_step_stays_behind_when_the_retried_run_is_replayed(durable, world):
    def order(*first):
        @workflow
        async def order(ctx):
            for each in first:
                await ctx.step(each, "log")
            await ctx.step(world.do, "pay")
            await ctx.sleep("1 day")
            return await ctx.step(world.book, "ship")

        return order

    world.fail("pay")
    run = durable.start(order(world.do.options(name="log")))
    durable.restart(order())
    durable.retry(run)
    durable.restart()

    assert durable.wait(run).status == "completed"


def test_a_step_that_is_not_reached_is_not_given_the_undo_of_a_namesake(durable):
    refunds = []

    def paying(kind):
        async def refund(receipt: None) -> None:
            refunds.append(kind)

        return step(name="charge", compensate=refund)(lambda: None)

    def order(*steps):
        @workflow
        async def order(ctx):
            for each in steps:
                await ctx.step(each)
            await ctx.wait_for_signal("go")
            raise FatalError("no van")

        return order

    card = paying("card")
    run = durable.start(order(card, paying("gift")))
    durable.restart(order(card))
    durable.signal(run, "go")
    run = durable.retry(run)

    assert refunds == ["card"] and "more than one step has had its name" in run.error.message


def test_steps_may_be_removed_and_added_at_other_places(project):
    kept = "class Billing:\n    pay = staticmethod(noting('charge'))\n"
    pay = "await ctx.step(Billing.pay, 1)"
    fail_first(project, f"{kept}log = noting('log')", "await ctx.step(log, 1)", pay, SHIP)
    deploy(project, f"{kept}new = noting('new')", pay, "await ctx.step(new, 1)", SHIP)

    assert (retry(project).status, project.notes()) == ("completed", ["log", "charge", "new", "ship"])


def test_a_step_may_be_added_before_one_that_no_registry_knows(project):
    steps = "def hidden(pay=noting('charge')):\n    return pay\nscreen = noting('screen')"
    pay = "await ctx.webhook(); await ctx.step(hidden(), 1)"
    project.env["DURABLE_WEBHOOK_URL"] = "https://shop.example"
    fail_first(project, steps, pay, SHIP)
    deploy(project, steps, "await ctx.step(screen, 1)", pay, SHIP)

    assert (retry(project).status, project.notes()) == ("completed", ["charge", "screen", "ship"])


def cancelled_with_a_failed_clean_up(project):
    body = [
        "await ctx.step(pay, 1)",
        "try: await ctx.sleep('1 day')",
        f"finally: await ctx.step(back, 1); {SHIP}",
    ]
    deploy(project, "pay, back = noting('charge'), noting('refund')", *body, fixed=False)
    daemon = project.daemon()
    project.wait_for_status(project.client.start("order", id="o1"), "suspended")
    project.run("runs", "cancel", "o1", "--wait", status=1)
    daemon.end()
    return body


def test_a_renamed_step_of_the_clean_up_is_not_done_again_by_undos(project):
    body = cancelled_with_a_failed_clean_up(project)
    deploy(project, "pay, back = noting('charge'), noting('pay_back')", *body)
    assert (retry(project, "--undos").status, project.notes()) == ("blocked", ["charge", "refund"])

    deploy(project, "pay, back = noting('charge'), noting('refund')", *body)
    run = retry(project)

    assert (run.status, run.not_undone, project.notes()) == ("cancelled", 0, ["charge", "refund", "ship"])
