import json
import subprocess

from benchmarks.harness import Figure, Trial, expect
from benchmarks.rows.replay import workflows
from benchmarks.rows.replay.journal import lengthen
from benchmarks.systems.durable import command, database_of, running, wait_for_count
from benchmarks.systems.process import Process
from durable_cli.testing import TestEngine

STEPS_BEFORE_THE_WAIT = 5


def replay(trial: Trial) -> float:
    with running(trial, workflows) as (client, _):
        run = client.start(workflows.count_then_wait, 1)
        wait_for_count(client, "suspended", 1)
    lengthen(database_of(trial), trial.count)
    with running(trial, workflows) as (client, _), trial.timed():
        client.signal(run, "go")
        output = client.result(run)
    expect(output, (trial.count, 0))
    return trial.rate()


def check(trial: Trial) -> Figure:
    with running(trial, workflows) as (client, _):
        client.start_many(workflows.count_then_wait, [STEPS_BEFORE_THE_WAIT] * trial.count)
        wait_for_count(client, "suspended", trial.count)
    words = command(database_of(trial), "check", "--json", workflows=workflows)
    with trial.timed(), subprocess.Popen(words, stdout=subprocess.PIPE) as process:
        peak = Process(process.pid).watch_peak_memory_mb()
        report = json.loads(process.communicate()[0])
    expect((report["checked"], report["would_block"]), (trial.count, 0))
    return Figure(peak, f"{trial.rate():,.0f} runs/s")


def month_in_a_test(trial: Trial) -> float:
    for _ in range(trial.count):
        with trial.timed(), TestEngine() as engine:
            output = engine.run(workflows.month)
        expect(output, (workflows.DAYS, workflows.DAYS))
    return trial.median_ms()
