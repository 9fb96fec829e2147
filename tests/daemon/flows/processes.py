import asyncio
import fcntl
import os
import resource
import signal
import sys
import threading

from durable_cli import Context, step, workflow
from tests.support.probes import note, wait_at

CALLS = []


@step
def charge(number: int) -> None:
    note(f"charge {number}")


@workflow
async def pay(ctx: Context, number: int) -> None:
    await ctx.step(charge, number)


def status_of(pid: int) -> int:
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


@step
def fork(how: str) -> int:
    if pid := os.fork():
        return status_of(pid)
    if how == "exit":
        sys.exit(3)
    if how == "raise":
        raise ValueError
    return -1


@step
async def fork_async(how: str) -> int:
    if how != "await":
        return fork(how)
    if pid := os.fork():
        return status_of(pid)
    await asyncio.sleep(0)
    return -1


@step
async def fork_in_task(how: str) -> int:
    return await asyncio.create_task(fork_async(how))


@step
async def fork_on_thread(how: str) -> int:
    return await asyncio.to_thread(fork, how)


@workflow
async def forking(ctx: Context) -> list[int]:
    steps = [fork, fork_async, fork_on_thread, fork.options(isolate=True)]
    calls = [(each, how) for each in steps for how in ("exit", "return", "raise")]
    calls += [(fork_async, "await"), (fork_in_task, "exit"), (fork_in_task, "return")]
    return list(await asyncio.gather(*(ctx.step(*call) for call in calls)))


@step(isolate=True)
def meddle() -> str:
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    seen = [os.getcwd(), os.getenv("TENANT"), CALLS, signal.getsignal(signal.SIGUSR1), limit]
    text = repr([*seen, threading.active_count()])
    os.chdir("/")
    os.environ["TENANT"] = "acme"
    CALLS.append(1)
    signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
    threading.Thread(target=threading.Event().wait).start()
    return text


@workflow
async def meddling(ctx: Context) -> list[str]:
    return [await ctx.step(meddle) for _ in range(3)]


def look(result: None) -> None:
    with open("held", "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    note("undone")


@step(isolate=True, compensate=look)
def escape() -> None:
    os.setsid()
    with open("held", "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        note(f"escaped {os.getpid()}")
        wait_at("never")


@workflow
async def escaping(ctx: Context) -> None:
    await ctx.step(escape)
