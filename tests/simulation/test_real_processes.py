import re
import sys

import pytest

from tests.simulation.kills import kill_under_load
from tests.support.parts import require
from tests.support.project import DURABLE

FLOWS = """
    import os
    from durable_cli import step, workflow

    @step
    def effect(number: int) -> None:
        os.write(2, f"EFFECT {number}\\n".encode())

    @workflow
    async def three(ctx):
        for number in range(3):
            await ctx.step(effect, 7000 + number)
        return "FINISHED"
"""
CLIENT = """
import os
from durable_cli import Client
with Client() as client:
    client.start("three", id="ACK-start", delay="1h")
    os.write(2, b"SAID ACK-start\\n")
    client.signal("ACK-start", "go", "ACK-signal")
    os.write(2, b"SAID ACK-signal\\n")
"""


def test_nothing_acknowledged_is_lost_to_kills_under_load(project):
    runs, _ = kill_under_load(project, 12)

    assert runs > 0


def traced(project, *program):
    """The process's writes and syncs, as (kind, text): wal, sync of the wal, or out."""
    if sys.platform != "linux":
        pytest.skip("strace is for Linux")
    trace = project.folder / "trace.txt"
    calls = "trace=write,pwrite64,fsync,fdatasync"
    project.run("-f", "-y", "-s", "5000", "-e", calls, "-o", trace, *program, program=[require("strace")])
    syncing = set()
    for line in trace.read_text().splitlines():
        thread = line.split()[0]
        if re.search(r"sync\(\d+<[^>]*-wal>", line):
            syncing.add(thread)
        if thread in syncing and line.endswith("= 0"):  # where it returns, which may be a later line
            syncing.remove(thread)
            yield "sync", line
        elif re.search(r"pwrite64\(\d+<[^>]*-wal>", line):
            yield "wal", line
        elif " write(" in line:
            yield "out", line


def assert_synced_before(events, stored, shown):
    written = next(index for index, (kind, text) in enumerate(events) if kind == "wal" and stored in text)
    told = next(index for index, (kind, text) in enumerate(events) if kind == "out" and shown in text)
    assert "sync" in [kind for kind, _ in events[written:told]], f"{shown} came before {stored} was synced"


def test_no_step_starts_and_no_result_is_shown_before_the_sync_that_covers_it(project):
    project.write_module(FLOWS)
    project.run("publish", "created")

    events = list(traced(project, *DURABLE, "start", "three", "--wait"))

    for number in range(7000, 7003):
        assert_synced_before(events, f'number\\":{number}', f"EFFECT {number}")
    assert_synced_before(events, "FINISHED", r"\"FINISHED\"\n")


def test_no_start_or_signal_is_acknowledged_before_its_sync(project):
    project.run("publish", "created")

    events = list(traced(project, sys.executable, "-c", CLIENT))

    for word in ("ACK-start", "ACK-signal"):
        assert_synced_before(events, word, f"SAID {word}")
