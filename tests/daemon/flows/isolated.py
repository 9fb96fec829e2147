import os
import signal
import subprocess
import sys
from decimal import Decimal

from durable_cli import Context, FatalError, Retry, current_step, step, workflow
from tests.support.probes import note, wait_at


class Refused(FatalError):
    code = "refused"


@step(isolate=True)
def describe(amount: Decimal) -> tuple[int, Decimal, str]:
    print("chatter from the step")
    return os.getpid(), amount * 2, current_step().run_id


@workflow
async def elsewhere(ctx: Context) -> tuple[int, Decimal, str]:
    return await ctx.step(describe, Decimal("1.10"))


@step(isolate=True)
def hang() -> None:
    child = subprocess.Popen(["sleep", "60"])
    current_step().progress(1, 2, "half way")
    note(f"pids {os.getpid()} {child.pid}")
    wait_at("never")


@workflow
async def hanging(ctx: Context, timeout: str) -> None:
    await ctx.step(hang.options(timeout=timeout))


@step(isolate=True)
def die(how: str) -> str:
    if current_step().attempt > 1:
        return "second attempt"
    if how == "refuse":
        raise Refused("not today")
    if how == "sys.exit":
        sys.exit(3)
    if how == "_exit":
        os._exit(3)
    os.kill(os.getpid(), signal.SIGRTMIN + 1 if how == "unnamed signal" else signal.SIGKILL)
    return "unreachable"


@workflow
async def dying(ctx: Context, how: str) -> str:
    try:
        return await ctx.step(die.options(retry=Retry(2, "1ms")) if how == "once" else die, how)
    except Refused as error:
        return f"caught {error}"
