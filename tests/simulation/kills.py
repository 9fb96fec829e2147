"""Kills real engines at random while client processes write: python -m tests.simulation.kills [COUNT]

Two daemons have three engines between them. Now and then a whole daemon is killed, or deploys as an engine dies.
Each client notes what was acknowledged. In the end every such run must have completed with exactly its
signals, each step must have had one key, and SQLite must find the file intact.
"""

import contextlib
import os
import random
import signal
import sqlite3
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from durable_cli import Client, current_step, step, workflow
from tests.support.probes import is_open, note
from tests.support.processes import is_alive
from tests.support.project import Project
from tests.support.waiting import wait_for

CLIENTS = 2
PROCESSES = (2, 1)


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
            time.sleep(0.02)  # a steady load that engines which keep dying can keep up with


def kill_under_load(project, kills):
    """Returns how many runs were acknowledged and how many attempts were cut off."""
    project.use("tests.simulation.kills")
    project.run("publish", "created")
    program = [sys.executable, "-m", "tests.simulation.kills", "client"]
    clients = [project.spawn(number, program=program) for number in range(CLIENTS)]
    chance = random.Random(0)
    daemons = [project.daemon("--processes", count) for count in PROCESSES]
    for _ in range(kills):
        victim = chance.choice(wait_for(lambda: project.client.status().engines, "an engine at work"))
        time.sleep(chance.uniform(0, 0.3))  # not a wait for anything: it chooses where the kill lands
        place, fate = chance.randrange(len(daemons)), chance.random()
        if fate < 0.1:
            daemons[place].kill()
            daemons[place] = project.daemon("--processes", PROCESSES[place])
            continue
        if fate < 0.2:
            daemons[place].signal(signal.SIGHUP)
        with contextlib.suppress(ProcessLookupError):  # it has drained meanwhile
            os.kill(victim.pid, signal.SIGKILL)
        wait_for(lambda pid=victim.pid: not is_alive(pid), "the engine's end")
    project.open("enough")
    assert [client.wait().status for client in clients] == [0] * CLIENTS
    assert [daemon.log for daemon in daemons if not daemon.is_running or "Traceback" in daemon.log] == []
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
