from typing import Any

from benchmarks.harness import Trial, expect
from benchmarks.rows.values import work, workflows
from benchmarks.systems.durable import running


def _measure(shape: str, value: list[Any], trial: Trial) -> float:
    with running(trial, workflows) as (client, _), trial.timed():
        runs = client.start_many(getattr(workflows, shape), [value] * trial.count)
        outputs = [client.result(run) for run in runs]
    expect(outputs, [work.rotated(value, times=3)] * trial.count)
    return trial.rate()


globals().update(work.probes(_measure))
