"""Absurd has no server of its own: its workers call functions in the database."""

import multiprocessing
import subprocess
import sys
import time
from pathlib import Path

import psycopg
from absurd_sdk import Absurd

from benchmarks.harness import Trial, expect
from benchmarks.systems.postgres import on_server

WORKERS = 8
BATCH = 10


def _application(connection) -> Absurd:
    application = Absurd(connection)

    @application.register_task("add")
    def add(value, ctx):
        for number in range(3):
            value = ctx.step(f"step {number}", lambda value=value: value + 1)
        return value

    return application


def _work(url: str, ready) -> None:
    application = _application(url)
    ready.wait()
    application.start_worker(batch_size=BATCH, poll_interval=0.01)


@on_server
def runs(trial: Trial) -> float:
    subprocess.run([Path(sys.executable).with_name("absurdctl"), "init", "-d", trial.server], check=True)
    with psycopg.connect(trial.server, autocommit=True) as connection:
        application, ready = _application(connection), multiprocessing.Barrier(WORKERS + 1)
        application.create_queue()
        for _ in range(WORKERS):
            multiprocessing.Process(target=_work, args=(trial.server, ready), daemon=True).start()
        ready.wait()
        outputs = "SELECT completed_payload FROM absurd.t_default WHERE state = 'completed' ORDER BY 1"
        with trial.timed():
            with connection.transaction():
                for value in range(trial.count):
                    application.spawn("add", value)
            while connection.execute(f"SELECT count(*) FROM ({outputs}) AS done").fetchone()[0] < trial.count:
                time.sleep(0.02)
            found = [value for (value,) in connection.execute(outputs)]
    expect(found, list(range(3, trial.count + 3)))
    return trial.rate()
