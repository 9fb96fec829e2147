"""DBOS is faster with `def` than with `async def`, and with plain calls than with starts or a queue."""

from dbos import DBOS

from benchmarks.harness import Trial, expect
from benchmarks.systems.dbos import running


@DBOS.step()
def increment(value: int) -> int:
    return value + 1


@DBOS.workflow()
def add(value: int, steps: int) -> int:
    for _ in range(steps):
        value = increment(value)
    return value


def three_step_runs(trial: Trial) -> float:
    with running(trial), trial.timed():
        outputs = [add(value, 3) for value in range(trial.count)]
    expect(outputs, [value + 3 for value in range(trial.count)])
    return trial.rate()


def sequence(trial: Trial) -> float:
    with running(trial), trial.timed():
        output = add(0, trial.count)
    expect(output, trial.count)
    return trial.rate()


def latency(trial: Trial) -> float:
    with running(trial):
        for value in range(trial.count):
            with trial.timed():
                output = add(value, 1)
            expect(output, value + 1)
    return trial.median_ms()
