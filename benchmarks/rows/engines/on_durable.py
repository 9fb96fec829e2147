import os
import signal
import time
import timeit

from benchmarks.harness import Figure, Trial, expect
from benchmarks.rows.engines import workflows
from benchmarks.systems.durable import log_of, running, wait_for_count

SAMPLES = 10
STEP_SECONDS = 0.005
START_EVERY_SECONDS = 0.005


def two_processes(trial: Trial) -> Figure:
    # A fixed amount of work: spinning on the thread's clock would count the struggle for the interpreter as work.
    seconds = min(timeit.repeat(lambda: workflows.compute(1000), number=1, repeat=200))
    rounds = round(1000 * STEP_SECONDS / seconds)
    inputs = [rounds] * trial.count
    for processes in (1, 2):
        database = trial.folder / f"{processes}.db"
        with running(trial, workflows, database, processes=processes) as (client, _), trial.timed():
            runs = client.wait_many(client.start_many(workflows.burning, inputs))
        expect([run.output for run in runs], [workflows.compute(rounds)] * trial.count)
    one, two = (trial.count / seconds for seconds in trial.durations)
    return Figure(two / one, f"{two:.0f} and {one:.0f} steps/s")


def takeover(trial: Trial) -> Figure:
    def begun() -> dict[int, list[int]]:
        files = trial.folder.glob("*.began")
        return {int(file.stem): list(map(int, file.read_text().split())) for file in files}

    def wait_until_begun(count: int) -> None:
        while sum(map(len, begun().values())) < count:
            time.sleep(0.02)

    with running(trial, workflows, processes=2) as (client, _):
        runs = client.start_many(workflows.staying, [(str(trial.folder), n) for n in range(trial.count)])
        wait_until_begun(trial.count)
        victim, cut_off = max(begun().items(), key=lambda each: len(each[1]))
        killed_at = time.time()
        os.kill(victim, signal.SIGKILL)
        wait_until_begun(trial.count + len(cut_off))
        (trial.folder / "stop").touch()
        outputs = [run.output for run in client.wait_many(runs)]
    expect(victim in {pid for pid, _ in outputs}, False)
    return Figure((max(outputs[n][1] for n in cut_off) - killed_at) * 1000, f"{len(cut_off)} runs")


def deploy(trial: Trial) -> Figure:
    with running(trial, workflows) as (client, daemon):
        client.result(client.start(workflows.prompt))
        [old], asked, runs = daemon.children(), [], []
        os.kill(daemon.pid, signal.SIGHUP)
        while os.path.exists(f"/proc/{old}"):
            asked.append(time.time())
            runs.append(client.start(workflows.prompt))
            time.sleep(START_EVERY_SECONDS)
        waits = [run.output - then for run, then in zip(client.wait_many(runs), asked, strict=True)]
    expect("reloaded" in log_of(trial).read_text(), True)
    return Figure(max(waits) * 1000, f"of {len(waits)} runs")


def backlog(trial: Trial) -> dict[str, float]:
    """The runs that are cancelled, signalled and woken have the backlog's own priority, and are older than it."""
    waits: dict[str, list[float]] = {"cancel": [], "signal": [], "priority": []}
    with running(trial, workflows, grace="0") as (client, _):
        listeners = client.start_many(workflows.listener, [None] * 2 * SAMPLES)
        times = [int(time.time() * 1000) + 1000 + 100 * number for number in range(SAMPLES)]
        sleepers = client.start_many(workflows.sleeper, times)
        wait_for_count(client, "suspended", 3 * SAMPLES)
        client.start_many(workflows.fan, [None] * trial.count)
        time.sleep(0.3)
        for _ in range(SAMPLES):
            asked, run = time.time(), listeners.pop()
            client.cancel(run)
            waits["cancel"].append(client.wait(run).finished_at.timestamp() - asked)
            asked, run = time.time(), listeners.pop()
            client.signal(run, "go")
            waits["signal"].append(client.result(run) - asked)
            asked = time.time()
            waits["priority"].append(client.result(client.start(workflows.prompt, priority=100)) - asked)
        waits["timer"] = [run.output - run.input / 1000 for run in client.wait_many(sleepers)]
        # Or the last samples were taken with no backlog.
        expect(client.status().runs["completed"] < trial.count + 3 * SAMPLES, True)
    return {kind: max(seconds) * 1000 for kind, seconds in waits.items()}
