from typing import Any

from dbos import DBOS

from benchmarks.harness import Trial, expect
from benchmarks.rows.values import work
from benchmarks.systems.dbos import running


@DBOS.step()
def rotate(items: list[Any]) -> list[Any]:
    return work.rotated(items)


@DBOS.workflow()
def three_rotations(items: list[Any]) -> list[Any]:
    for _ in range(3):
        items = rotate(items)
    return items


def _measure(shape: str, value: list[Any], trial: Trial) -> float:
    with running(trial), trial.timed():
        outputs = [three_rotations(value) for _ in range(trial.count)]
    expect(outputs, [work.rotated(value, times=3)] * trial.count)
    return trial.rate()


globals().update(work.probes(_measure))
