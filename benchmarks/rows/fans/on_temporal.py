import asyncio
from typing import Any

from temporalio import activity, workflow

from benchmarks.harness import Trial, expect
from benchmarks.rows.fans.check import count_correct
from benchmarks.systems.temporal import execute, running, step

# The server refuses more than 2,000 unfinished children of one run.
CHILDREN_IN_FLIGHT = 1_000


@activity.defn
async def increment(value: int) -> int:
    return value + 1


@workflow.defn
class OneStep:
    @workflow.run
    async def run(self, value: int) -> int:
        return int(await step(increment, value))


@workflow.defn
class FanOfSteps:
    @workflow.run
    async def run(self, count: int) -> int:
        return count_correct(await asyncio.gather(*[step(increment, value) for value in range(count)]))


@workflow.defn
class FanOfChildren:
    @workflow.run
    async def run(self, count: int) -> int:
        window = asyncio.Semaphore(CHILDREN_IN_FLIGHT)

        async def child(value: int) -> int:
            async with window:
                return await workflow.execute_child_workflow(OneStep.run, value)

        return count_correct(await asyncio.gather(*map(child, range(count))))


async def fan(trial: Trial) -> float:
    return await _rate(trial, FanOfSteps.run)


async def children(trial: Trial) -> float:
    return await _rate(trial, FanOfChildren.run)


async def _rate(trial: Trial, parent: Any) -> float:
    async with running(trial, [OneStep, FanOfSteps, FanOfChildren], [increment]) as client:
        with trial.timed():
            correct = await execute(client, parent, trial.count)
    expect(correct, trial.count)
    return trial.rate()
