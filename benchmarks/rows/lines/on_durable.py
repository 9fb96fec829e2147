"""The line is held shut until every run stands in it. Only the draining is timed."""

import time
from collections.abc import Sequence
from typing import Any

from benchmarks.harness import Trial, expect
from benchmarks.rows.lines import workflows
from benchmarks.systems.durable import running, wait_for_count
from durable_cli import Client, Queue, Workflow
from durable_cli.store.database import Transaction

_FEW = 10


def queue(trial: Trial) -> dict[str, float]:
    with running(trial, workflows) as (client, daemon):
        rate = _drain(trial, client, workflows.NARROW, workflows.queued, range(trial.count))
        return {"rate": rate, "peak_memory": daemon.peak_memory_mb()}


def few_keys(trial: Trial) -> dict[str, float]:
    return _under_keys(trial, _FEW)


def many_keys(trial: Trial) -> dict[str, float]:
    return _under_keys(trial, trial.count)


def few_paced_keys(trial: Trial) -> dict[str, float]:
    return _beside_paced_keys(trial, _FEW)


def many_paced_keys(trial: Trial) -> dict[str, float]:
    return _beside_paced_keys(trial, trial.count)


def small_key(trial: Trial) -> float:
    with running(trial, workflows) as (client, _):
        burst = client.start_many(workflows.keyed, [0] * trial.count)
        for key in range(1, _FEW):
            with trial.timed():
                client.result(client.start(workflows.keyed, key))
        expect(client.get(burst[-1]).status, "pending")
    return max(trial.durations) * 1000


def _under_keys(trial: Trial, keys: int) -> dict[str, float]:
    with running(trial, workflows) as (client, _):
        inputs = [number % keys for number in range(trial.count)]
        return {"rate": _drain(trial, client, workflows.KEYED, workflows.keyed, inputs)}


def _beside_paced_keys(trial: Trial, keys: int) -> dict[str, float]:
    """Each key has had its one step of the day, and has another waiting."""
    with running(trial, workflows) as (client, _):
        client.wait_many(client.start_many(workflows.paced, range(keys)))
        client.start_many(workflows.paced, range(keys))
        # Or the pause would put off the sorting of these keys until the timed part.
        while _waiting(client) < keys or client.session.read(_has_unsorted_keys):
            time.sleep(0.1)
        inputs = [None] * max(trial.count // 20, 1)
        return {"rate": _drain(trial, client, workflows.PACED, workflows.paced, inputs, before=keys)}


def _waiting(client: Client) -> int:
    return sum(each.waiting for each in client.queues.list())


def _has_unsorted_keys(tx: Transaction) -> bool:
    return bool(tx.value("SELECT 1 FROM key_changes LIMIT 1"))


def _drain(
    trial: Trial,
    client: Client,
    queue: Queue,
    workflow: Workflow[Any, int],
    inputs: Sequence[int | None],
    before: int = 0,
) -> float:
    """In runs a second. `before` is how many steps have run already, and how many others wait."""
    client.queues.pause(queue.name)
    runs = client.start_many(workflow, inputs)
    while _waiting(client) < before + len(inputs):
        time.sleep(0.1)
    with trial.timed():
        client.queues.resume(queue.name)
        ended = client.wait_many(runs)
    expect(sorted(run.output for run in ended), list(range(before, before + len(inputs))))
    return trial.rate() * len(inputs) / trial.count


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
