"""A service's handler, which is Restate's fastest form of a run: unlike a workflow, it keeps no result or journal."""

from contextlib import AbstractAsyncContextManager, aclosing

import restate

from benchmarks.harness import Trial, expect
from benchmarks.systems.http import Poster, post_all
from benchmarks.systems.restate import running

CONNECTIONS = 200
PATH = "/Sums/add"

sums = restate.Service("Sums")


async def increment(value: int) -> int:
    return value + 1


@sums.handler()
async def add(ctx: restate.Context, given: list[int]) -> int:
    value, steps = given
    for _ in range(steps):
        value = await ctx.run_typed("increment", increment, value=value)
    return value


app = restate.app([sums])


def _running(trial: Trial) -> AbstractAsyncContextManager[int]:
    return running(trial, f"{__name__}:app", (PATH, [0, 1]))


async def keyed_three_step_runs(trial: Trial) -> float:
    return await three_step_runs(trial, has_keys=True)


async def three_step_runs(trial: Trial, *, has_keys: bool = False) -> float:
    async with _running(trial) as port:
        posters = [Poster(port, PATH, has_keys=has_keys) for _ in range(CONNECTIONS)]
        with trial.timed():
            outputs = await post_all(posters, ([value, 3] for value in range(trial.count)))
    expect(outputs, [value + 3 for value in range(trial.count)])
    return trial.rate()


async def sequence(trial: Trial) -> float:
    async with _running(trial) as port, aclosing(Poster(port, PATH)) as poster:
        with trial.timed():
            output = await poster.post([0, trial.count])
    expect(output, trial.count)
    return trial.rate()


async def latency(trial: Trial) -> float:
    async with _running(trial) as port, aclosing(Poster(port, PATH)) as poster:
        for value in range(trial.count):
            with trial.timed():
                output = await poster.post([value, 1])
            expect(output, value + 1)
    return trial.median_ms()
