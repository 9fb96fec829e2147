from durable_cli import current_step, step, workflow
from tests.support.probes import note, wait_at


@step
def act(what: str) -> str:
    note(f"{what} {current_step().key}")
    if what.startswith("held"):
        wait_at(what)
    return what


@workflow
async def steps(ctx, names: list[str]) -> list[str]:
    return [await ctx.step(act, name) for name in names]


@workflow
async def listen(ctx) -> list[str]:
    return [await ctx.step(act, "before"), await ctx.wait_for_signal("go")]
