import time

from benchmarks.harness import Trial
from benchmarks.rows.signals import workflows
from benchmarks.rows.signals.timing import median_delay_ms, pauses, stamp
from benchmarks.systems.durable import running


def signal(trial: Trial) -> float:
    sent = []
    with running(trial, workflows) as (client, _):
        run = client.start(workflows.listener, trial.count)
        for number, pause in enumerate(pauses(trial.count)):
            time.sleep(pause)
            sent.append(stamp(number))
            client.signal(run.run_id, "go", number)
        return median_delay_ms(sent, client.result(run))
