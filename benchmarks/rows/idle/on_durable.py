import time

from benchmarks.harness import Trial, expect
from benchmarks.rows.runs import workflows
from benchmarks.systems.durable import running

SETTLE_SECONDS = 1
# The kernel reports CPU time in ticks of 10 ms, so this resolves 0.15% of a core.
WATCH_SECONDS = 7


def idle(trial: Trial) -> dict[str, float]:
    with running(trial, workflows) as (client, daemon):
        # One run first, so that whatever the daemon loads on first use is counted.
        expect(client.result(client.start(workflows.three_def_steps, 0)), 3)
        time.sleep(SETTLE_SECONDS)
        before = daemon.cpu_seconds()
        time.sleep(WATCH_SECONDS)
        return {"cpu": (daemon.cpu_seconds() - before) / WATCH_SECONDS * 100, "memory": daemon.memory_mb()}
