import time

from benchmarks.harness import Trial, expect
from benchmarks.rows.runs import workflows
from benchmarks.systems.durable import running

SETTLE_SECONDS = 1
WATCH_SECONDS = 7


def idle(trial: Trial) -> dict[str, float]:
    return _watch(trial, schedules=0)


def idle_with_schedules(trial: Trial) -> dict[str, float]:
    return _watch(trial, schedules=trial.count)


def _watch(trial: Trial, schedules: int) -> dict[str, float]:
    with running(trial, workflows) as (client, daemon):
        for number in range(schedules):
            client.schedules.delay(f"later-{number}", 3600 + number, workflows.one_step, data=number)
        # One run first, so that whatever the daemon loads on first use is counted.
        expect(client.result(client.start(workflows.three_def_steps, 0)), 3)
        time.sleep(SETTLE_SECONDS)
        before = daemon.cpu_seconds()
        time.sleep(WATCH_SECONDS)
        cpu = (daemon.cpu_seconds() - before) / WATCH_SECONDS * 100
        expect((len(client.schedules.list()), len(client.list())), (schedules, 1))
        return {"cpu": cpu, "memory": daemon.memory_mb()}
