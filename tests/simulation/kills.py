"""Kills a real daemon again and again while client processes write: python -m tests.simulation.kills [COUNT]

Each client notes what was acknowledged. In the end every such run must have completed with exactly its
signals, each step must have had one key, and SQLite must find the file intact.
"""

import contextlib
import random
import sqlite3
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from durable_cli import Client, current_step, step, workflow
from tests.support.probes import is_open, note
from tests.support.project import Project

CLIENTS = 2


@step
def record(what: str) -> str:
    note(f"step {current_step().run_id}/{what} {current_step().key}")
    return what


@workflow
async def relay(ctx) -> list[str]:
    await ctx.all(record, ["a", "b"])
    heard = [await ctx.step(record, await ctx.wait_for_signal("word")) for _ in range(2)]
    await ctx.sleep("10ms")
    return heard


def write_until_told(name):
    with Client() as client:
        for number in range(10**7):
            if is_open("enough"):
                return
            id = client.start(relay, id=f"{name}-{number}").run_id
            for word in ("one", "two"):
                client.signal(id, "word", word)
            note(f"acknowledged {id}")
            time.sleep(0.02)  # a steady load that the daemon, which is mostly dead, can keep up with


def kill_under_load(project, kills):
    """Returns how many runs were acknowledged and how many attempts were cut off."""
    project.use("tests.simulation.kills")
    project.run("publish", "created")
    program = [sys.executable, "-m", "tests.simulation.kills", "client"]
    clients = [project.spawn(number, program=program) for number in range(CLIENTS)]
    moments = random.Random(0)
    for _ in range(kills):
        daemon = project.daemon()
        time.sleep(moments.uniform(0, 0.06))  # not a wait for anything: it chooses where the kill lands
        daemon.kill()
    project.open("enough")
    assert [client.wait().status for client in clients] == [0] * CLIENTS
    project.daemon()
    return _account_for_everything(project)


def _account_for_everything(project):
    ids = [line.split()[1] for line in project.notes() if line.startswith("acknowledged")]
    for run in project.client.wait_many(ids, "10m"):
        # A run that happened to be alone in flight at several kills in a row is rightly taken for their cause.
        if run.status == "blocked" and run.error.code == "crash_loop":
            project.client.retry(run)
    assert [run.output for run in project.client.wait_many(ids, "10m")] == [["one", "two"]] * len(ids)
    calls = defaultdict(list)
    for _, what, key in (line.split() for line in project.notes() if line.startswith("step")):
        calls[what].append(key)
    assert len(calls) == 4 * len(ids) and all(len(set(keys)) == 1 for keys in calls.values())
    with contextlib.closing(sqlite3.connect(project.db)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        [[begun]] = database.execute("SELECT sum(attempts) FROM operations").fetchall()
    assert sum(map(len, calls.values())) <= begun
    return len(ids), begun - len(calls)


if __name__ == "__main__":
    if sys.argv[1:2] == ["client"]:
        write_until_told(sys.argv[2])
    else:
        count = int(sys.argv[1]) if sys.argv[1:] else 1000
        with tempfile.TemporaryDirectory() as folder, Project(Path(folder)) as project:
            runs, cut_off = kill_under_load(project, count)
        print(
            f"{count:,} kills: {runs:,} runs and {2 * runs:,} signals accounted for; {cut_off:,} attempts were cut off"
        )
