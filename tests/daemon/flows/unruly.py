"""Code that would take the daemon down with it, or hold it up."""

import asyncio
import os
import signal
import sys
import threading
import time

from durable_cli import Context, step, workflow
from tests.support.probes import is_open, note, wait_at


@step
def exit_on_thread() -> None:
    sys.exit(3)


@step
async def exit_on_loop() -> None:
    sys.exit(3)


@step
async def exit_in_task() -> None:
    await asyncio.create_task(exit_on_loop())


@step
async def interrupt() -> None:
    raise KeyboardInterrupt


@workflow
async def exits(ctx: Context, where: str) -> None:
    if where == "body":
        sys.exit(3)
    await ctx.step(globals()[where])


@step
async def block_the_loop() -> None:
    while not is_open("loop"):
        time.sleep(0.01)


@workflow
async def blocking(ctx: Context) -> None:
    await ctx.step(block_the_loop)


@workflow
async def spinning(ctx: Context) -> None:
    while True:
        pass


@workflow
async def stubborn(ctx: Context) -> None:
    while True:
        try:
            while True:
                sum(range(1000))
        except Exception:
            pass


@step
def crash() -> None:
    if not is_open("mended"):
        os.kill(os.getpid(), signal.SIGKILL)


@workflow
async def crashing(ctx: Context) -> str:
    await ctx.step(crash)
    return "survived"


@step
def work_a_little(number: int) -> int:
    time.sleep(0.03)
    return number


@workflow
async def healthy(ctx: Context, number: int) -> int:
    return await ctx.step(work_a_little, number)


@step
def fork() -> int:
    if child := os.fork():
        return child
    wait_at("child")
    os._exit(0)


@workflow
async def forking(ctx: Context) -> int:
    return await ctx.step(fork)


@step
def use_a_pool() -> list[int]:
    import multiprocessing

    # Leaving the block sends SIGTERM to the pool's processes.
    with multiprocessing.get_context("fork").Pool(2) as pool:
        child = multiprocessing.get_context("fork").Process(target=linger)
        child.start()
        wait_at("forked")
        child.terminate()
        child.join()
        return [*pool.map(abs, [-1, -2]), child.exitcode or 0]


def linger() -> None:
    open("forked.open", "w").close()
    time.sleep(20)


@workflow
async def pooled(ctx: Context) -> list[int]:
    return await ctx.step(use_a_pool)


@step
def leave_a_thread() -> None:
    threading.Thread(target=wait_at, args=["never"], daemon=False).start()


@workflow
async def untidy(ctx: Context) -> None:
    await ctx.step(leave_a_thread)


@step(timeout="100ms")
def overstay(gate: str) -> str:
    wait_at(gate)
    note(f"returned {gate}")
    return "late"


@workflow
async def late(ctx: Context, gate: str) -> str:
    return await ctx.step(overstay, gate)
