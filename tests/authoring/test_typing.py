"""mypy flags wrong arguments and knows the results. A line that it must flag says so with an ignore."""

import subprocess
import sys

from tests.support.project import CHECKOUT

SOURCE = """
from typing import assert_type
from durable_cli import (
    AsyncClient, Client, Context, Fulfilled, Job, Lock, RedisLock, Rejected, Retry, Run, cron, every, step, workflow,
)
from durable_cli.testing import TestEngine

@step
def plain(amount: int, note: str = "") -> str: return ""

@step(retry=Retry(attempts=2))
async def later(amount: int) -> bytes: return b""

@cron("@daily")
@workflow(version=2)
async def bare(ctx: Context) -> float: return 1.0

@every("1m")
def poll(job: Job[int]) -> None: assert_type(job.data, int)

@workflow
async def order(ctx: Context, count: int) -> list[str]:
    assert_type(await ctx.step(plain, 1, note="x"), str)
    assert_type(await ctx.step(later.options(timeout="1s"), 1), bytes)
    assert_type(await ctx.child(order, 1), list[str])
    assert_type(await ctx.child(bare), float)
    assert_type(await (await ctx.start_child(bare)).result(), float)
    assert_type(await ctx.all(later, [1]), list[bytes])
    assert_type(await ctx.all(order, [1]), list[list[str]])
    assert_type(await ctx.all_settled(plain, [1]), list[Fulfilled[str] | Rejected])
    assert_type(await ctx.wait_for_signal("go", int), int)
    await ctx.step(plain, "one")  # type: ignore
    await ctx.step(later)  # type: ignore
    await ctx.child(order, "one")  # type: ignore
    await ctx.child(order)  # type: ignore
    await ctx.all(later, ["one"])  # type: ignore
    ctx.step(plain, 1)  # type: ignore
    return []

async def use(client: Client, other: AsyncClient, durable: TestEngine) -> Lock:
    assert_type(client.start(order, 1, delay="1s"), Run[list[str]])
    assert_type(client.result(client.start(bare)), float)
    assert_type(await other.result(await other.start(order, 1)), list[str])
    assert_type(await other.signal("id", "go"), bool)
    assert_type(durable.run(order, 1), list[str])
    client.start(order, "one")  # type: ignore
    await other.start(order, "one")  # type: ignore
    return RedisLock("redis://localhost")
"""


def test_wrong_arguments_are_flagged_and_results_are_typed(tmp_path):
    (tmp_path / "uses.py").write_text(SOURCE)
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", str(tmp_path / "uses.py")]

    result = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)

    assert result.returncode == 0, result.stdout + result.stderr
