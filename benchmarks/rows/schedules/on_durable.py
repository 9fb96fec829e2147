import itertools
import statistics
import time

from benchmarks.harness import Figure, Trial, expect, percentile
from benchmarks.rows.schedules import workflows
from benchmarks.systems.durable import running, wait_for_count
from durable_cli import Client

# Far enough apart for the daemon to be idle again, and a prime so as not to fall in step with a poll.
GAP_MS = 37
# The time allowed for setting up, before the first is due.
LEAD_SECONDS = 1
LEAD_SECONDS_FOR_EACH = 0.0025


def firings(trial: Trial) -> Figure:
    with running(trial, workflows) as (client, _):
        client.schedules.every("often", GAP_MS / 1000, workflows.punctual, overlap="allow", catch_up="all")
        time.sleep((trial.count + 1) * GAP_MS / 1000)
        client.schedules.remove("often")
        return _nearly_worst(_lateness(client, trial.count))


def timers(trial: Trial) -> Figure:
    with running(trial, workflows) as (client, _):
        first = int((time.time() + LEAD_SECONDS) * 1000)
        client.start_many(workflows.alarm, [first + number * GAP_MS for number in range(trial.count)])
        time.sleep(LEAD_SECONDS + trial.count * GAP_MS / 1000)
        return _nearly_worst(_lateness(client, trial.count))


def burst(trial: Trial) -> float:
    with running(trial, workflows) as (client, _):
        now, lead = time.time(), LEAD_SECONDS + trial.count * LEAD_SECONDS_FOR_EACH
        # `every` fires on multiples of its interval, so the interval can be chosen for its next one.
        interval = next(each for each in itertools.count(600) if lead <= -now % each < lead + 1)
        due = now + -now % interval
        for number in range(trial.count):
            client.schedules.every(f"job-{number}", interval, workflows.punctual)
        if (left := due - time.time()) < 0:
            raise TimeoutError("the schedules were due before all had been added")
        time.sleep(left)
        return max(_lateness(client, trial.count)) / 1000


def _lateness(client: Client, count: int) -> list[float]:
    wait_for_count(client, "completed", count)
    lateness = [run.output for run in client.wait_many(client.list(limit=count))]
    expect([each for each in lateness if each is None or each < 0], [])
    return lateness


def _nearly_worst(lateness: list[float]) -> Figure:
    detail = f"median {statistics.median(lateness):.1f} ms, worst {max(lateness):.1f} ms"
    return Figure(percentile(lateness, 99), detail)
