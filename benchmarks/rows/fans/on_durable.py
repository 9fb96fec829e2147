import time

from benchmarks.harness import Trial, expect
from benchmarks.rows.fans import workflows
from benchmarks.systems.durable import running

# The ticker runs on both sides of the fan, to catch stalls in its set-up and its clean-up too.
MARGIN_SECONDS = 0.3


def fan(trial: Trial) -> dict[str, float]:
    with running(trial, workflows) as (client, daemon):
        with trial.timed():
            correct = client.result(client.start(workflows.fan_of_steps, trial.count))
        expect(correct, trial.count)
        return {"rate": trial.rate(), "peak_memory": daemon.peak_memory_mb()}


def children(trial: Trial) -> float:
    with running(trial, workflows) as (client, _), trial.timed():
        correct = client.result(client.start(workflows.fan_of_children, trial.count))
    expect(correct, trial.count)
    return trial.rate()


def timers_beside_fan(trial: Trial) -> float:
    return lateness_beside(trial, workflows, workflows.fan_of_steps)


def lateness_beside(trial: Trial, module, busy) -> float:
    """`busy` is a workflow of `module` that returns its input."""
    stop_file = trial.folder / "stop"
    with running(trial, module) as (client, _):
        ticker = client.start(workflows.ticker, str(stop_file))
        time.sleep(MARGIN_SECONDS)
        expect(client.result(client.start(busy, trial.count)), trial.count)
        time.sleep(MARGIN_SECONDS)
        stop_file.touch()
        lateness: list[float] = client.result(ticker)
    return max(lateness)
