import asyncio

from dbos import DBOS

from benchmarks.harness import Trial, expect
from benchmarks.rows.fans.check import count_correct
from benchmarks.systems.dbos import running


@DBOS.step()
async def increment(value: int) -> int:
    return value + 1


@DBOS.step()
def increment_in_thread(value: int) -> int:
    return value + 1


@DBOS.workflow()
def one_step(value: int) -> int:
    return increment_in_thread(value)


@DBOS.workflow()
async def fan_of_steps(count: int) -> int:
    return count_correct(await asyncio.gather(*[increment(value) for value in range(count)]))


@DBOS.workflow()
def fan_of_children(count: int) -> int:
    handles = [DBOS.start_workflow(one_step, value) for value in range(count)]
    return count_correct([handle.get_result() for handle in handles])


def fan(trial: Trial) -> float:
    with running(trial, threads=1), trial.timed():
        correct = asyncio.run(fan_of_steps(trial.count))
    expect(correct, trial.count)
    return trial.rate()


def children(trial: Trial) -> float:
    with running(trial, threads=2), trial.timed():
        correct = fan_of_children(trial.count)
    expect(correct, trial.count)
    return trial.rate()
