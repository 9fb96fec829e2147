"""What only root can set up: other users, and a disk that fills."""

import grp
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.parts import require
from tests.support.project import DURABLE
from tests.support.waiting import wait_for

FLOWS = """
    from durable_cli import step, workflow
    from tests.support.probes import note, wait_at

    @step
    def produce() -> str:
        note("produce")
        wait_at("produce")
        return "x" * 500_000

    @workflow
    async def large(ctx):
        return len(await ctx.step(produce))

    @workflow
    async def hello(ctx):
        return "hello"
"""
GROUP = "daemon"
OWNER, MEMBER, STRANGER = 61001, 61002, 61003


@pytest.fixture
def state_folder(project):
    """Outside pytest's own folder, which only root may enter."""
    if os.geteuid() != 0 or sys.platform != "linux":
        pytest.skip("needs root on Linux")
    project.write_module(FLOWS)
    with tempfile.TemporaryDirectory() as folder:
        project.db = Path(folder) / "durable.db"
        project.env["DURABLE_DB"] = str(project.db)
        yield Path(folder)


def as_user(user, *, in_group):
    """May read anything, since the interpreter may be in root's home, but writes only as that user."""
    groups = [f"--groups={grp.getgrnam(GROUP).gr_gid}"] if in_group else ["--clear-groups"]
    reading = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    return {
        "program": [require("setpriv"), f"--reuid={user}", f"--regid={user}", *groups, *reading, *DURABLE]
    }


def test_group_shares_the_database_and_nobody_can_lock_its_owner_out(project, state_folder):
    owner, member, stranger = (
        as_user(OWNER, in_group=True),
        as_user(MEMBER, in_group=True),
        as_user(STRANGER, in_group=False),
    )
    os.chown(state_folder, OWNER, OWNER)
    daemon = project.daemon(env={"DURABLE_GROUP": GROUP}, **owner)
    assert project.run("start", "hello", "--wait", **member).json == "hello"
    assert project.json("status", **member)["healthy"]
    daemon.stop()

    assert "add this user to that group" in project.refused("runs", "list", status=1, **stranger)
    # Each leaves files behind: root's engine makes the folder anew, and the member's dies with the WAL open.
    shutil.rmtree(state_folder / ".durable.db.engines")
    project.run("start", "hello", "--wait")
    waiting = project.spawn("start", "hello", "--id", "late", "--delay", "1h", "--wait", **member)
    wait_for(lambda: list(state_folder.glob(".durable.db.engines/*.wake")), "the member's engine")
    waiting.kill()
    project.daemon(env={"DURABLE_GROUP": GROUP}, **owner)

    assert project.run("start", "hello", "--wait", **member).json == "hello"
    assert all(file.stat().st_mode & 0o007 == 0 for file in state_folder.iterdir())


def test_full_disk_holds_work_back_and_no_step_runs_again_once_it_is_freed(project, state_folder):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", state_folder]).returncode:
        pytest.skip("this machine does not let root mount a small disk")
    try:
        daemon, run = project.daemon(), project.client.start("large")
        project.wait_for_note("produce")
        with pytest.raises(OSError, match="No space"):
            (state_folder / "filler").write_bytes(bytes(5 * 2**20))
        project.open("produce")

        daemon.wait_for_log("work is held back")
        assert "free some disk space" in project.refused("start", "hello", status=1)
        (state_folder / "filler").unlink()

        assert project.output_of(run) == 500_000
        assert (project.notes(), len(project.client.list())) == (["produce"], 1)
    finally:
        subprocess.run(["umount", "--lazy", state_folder], check=True)
