from typing import Any

from benchmarks.harness import Trial, expect
from benchmarks.rows.runs import workflows
from benchmarks.systems.durable import running


def async_runs(trial: Trial) -> float:
    return _many_runs(trial, workflows.three_async_steps)


def def_runs(trial: Trial) -> float:
    return _many_runs(trial, workflows.three_def_steps)


def sequence(trial: Trial) -> float:
    with running(trial, workflows) as (client, _), trial.timed():
        output = client.result(client.start(workflows.count_to, trial.count))
    expect(output, trial.count)
    return trial.rate()


def latency(trial: Trial) -> float:
    with running(trial, workflows) as (client, _):
        for value in range(trial.count):
            with trial.timed():
                output = client.result(client.start(workflows.one_step, value))
            expect(output, value + 1)
    return trial.median_ms()


def _many_runs(trial: Trial, workflow: Any) -> float:
    inputs = list(range(trial.count))
    with running(trial, workflows) as (client, _), trial.timed():
        outputs = [run.output for run in client.wait_many(client.start_many(workflow, inputs))]
    expect(outputs, [value + 3 for value in inputs])
    return trial.rate()
