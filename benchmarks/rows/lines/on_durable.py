"""The line is held shut until every run stands in it. Only the draining is timed."""

import time

from benchmarks.harness import Trial, expect
from benchmarks.rows.lines import workflows
from benchmarks.systems.durable import running, wait_for_count


def queue(trial: Trial) -> dict[str, float]:
    with running(trial, workflows) as (client, daemon):
        client.queues.pause(workflows.NARROW.name)
        runs = client.start_many(workflows.queued, range(trial.count))
        while client.queues.list()[0].waiting < trial.count:
            time.sleep(0.1)
        with trial.timed():
            client.queues.resume(workflows.NARROW.name)
            ended = client.wait_many(runs)
        expect(sorted(run.output for run in ended), list(range(trial.count)))
        return {"rate": trial.rate(), "peak_memory": daemon.peak_memory_mb()}


def singleton(trial: Trial) -> dict[str, float]:
    with running(trial, workflows) as (client, daemon):
        runs = client.start_many(workflows.in_turn, range(trial.count))
        wait_for_count(client, "suspended", 1)
        while client.get(runs[-1]).waiting_on[0].kind != "singleton":
            time.sleep(0.1)
        with trial.timed():
            client.signal(runs[0], "go")
            ended = client.wait_many(runs)
        expect([run.output for run in ended], list(range(trial.count)))
        return {"rate": trial.rate(), "peak_memory": daemon.peak_memory_mb()}
