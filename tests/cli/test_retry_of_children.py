import pytest

CARDS = """
import os
from durable_cli import step, workflow

@step
def charge(card: str) -> str:
    if not os.path.exists("open"):
        raise ConnectionError("the provider is down")
    return card

@workflow
async def payment(ctx, card: str):
    return await ctx.step(charge, card)

@workflow
async def billing(ctx, card: str):
    return await ctx.child(payment, card, id=f"pay-{card}")

@workflow
async def order(ctx, way: str):
    if way in ("detached", "unawaited"):
        await ctx.start_child(payment, way, id=f"pay-{way}", detach=way == "detached")
        return
    try:
        await (ctx.child(billing, way) if way == "nested" else ctx.child(payment, way, id=f"pay-{way}"))
    except Exception:
        if way == "unhandled":
            raise
    if way in ("waiting", "cancelled"):
        await ctx.wait_for_signal("never")
    if way == "failed":
        await ctx.sleep("1ms")
        await ctx.step(charge, "other")
"""
SKIPPED = {
    "completed": "completed",
    "nested": "completed",
    "cancelled": "suspended",
    "waiting": "suspended",
    "failed": "failed",
}
TAKEN = {"detached": "completed", "unawaited": "completed", "unhandled": "failed"}


@pytest.fixture
def orders(project):
    project.write_module(CARDS)
    project.daemon()
    for way, status in (SKIPPED | TAKEN).items():
        project.wait_for_status(project.client.start("order", way, id=way), status)
        project.wait_for_status(f"pay-{way}", "failed")
    project.wait_for_status(project.client.cancel("cancelled"), "cancelled")
    project.write("open", "")


def test_a_bulk_retry_skips_and_names_the_children_that_nobody_waits_for(project, orders):
    bulk = ("runs", "retry", "--workflow", "payment", "--yes", "--json")

    for option in ("--dry-run", "--wait"):
        result = project.run(*bulk, option, status=1)
        assert {run["run_id"] for run in result.json} == {f"pay-{way}" for way in TAKEN}
        assert all(f"run pay-{way} was skipped" in result.stderr for way in SKIPPED)

    alone = project.run("runs", "retry", "pay-completed", "--wait")
    assert alone.json == "completed"
    assert "its parent completed has ended (completed), and will not see the result" in alone.stderr
    assert len(project.run(*bulk, "--force", "--wait").json) == len(SKIPPED) - 1
