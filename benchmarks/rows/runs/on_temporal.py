import asyncio

from temporalio import activity, workflow

from benchmarks.harness import Trial, expect
from benchmarks.systems.temporal import execute, running, step

# The dev server is fastest about here: with 400 in flight its rate halves.
RUNS_IN_FLIGHT = 100


@activity.defn
async def increment(value: int) -> int:
    return value + 1


@workflow.defn
class Add:
    @workflow.run
    async def run(self, value: int, steps: int) -> int:
        for _ in range(steps):
            value = await step(increment, value)
        return value


async def three_step_runs(trial: Trial) -> float:
    window = asyncio.Semaphore(RUNS_IN_FLIGHT)
    async with running(trial, [Add], [increment]) as client:

        async def run(value: int) -> object:
            async with window:
                return await execute(client, Add.run, value, 3)

        with trial.timed():
            outputs = await asyncio.gather(*map(run, range(trial.count)))
    expect(outputs, [value + 3 for value in range(trial.count)])
    return trial.rate()


async def sequence(trial: Trial) -> float:
    async with running(trial, [Add], [increment]) as client:
        with trial.timed():
            output = await execute(client, Add.run, 0, trial.count)
    expect(output, trial.count)
    return trial.rate()


async def latency(trial: Trial) -> float:
    async with running(trial, [Add], [increment]) as client:
        for value in range(trial.count):
            with trial.timed():
                output = await execute(client, Add.run, value, 1)
            expect(output, value + 1)
    return trial.median_ms()
