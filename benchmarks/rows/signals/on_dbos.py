import time

from dbos import DBOS

from benchmarks.harness import Trial
from benchmarks.rows.signals.timing import Stamp, median_delay_ms, pauses, stamp
from benchmarks.systems.dbos import running


@DBOS.step()
def react(number: int) -> Stamp:
    return stamp(number)


@DBOS.workflow()
def listener(count: int) -> list[Stamp]:
    return [react(DBOS.recv("go")) for _ in range(count)]


def signal(trial: Trial) -> float:
    sent = []
    with running(trial, polling_seconds=0.01):
        handle = DBOS.start_workflow(listener, trial.count)
        for number, pause in enumerate(pauses(trial.count)):
            time.sleep(pause)
            sent.append(stamp(number))
            DBOS.send(handle.workflow_id, number, "go")
        return median_delay_ms(sent, handle.get_result())
