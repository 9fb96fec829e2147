"""The notify protocol over a real socket, and the unit through systemd's own tools."""

import os
import re
import shlex
import signal
import socket
import sys

import pytest

from tests.support.parts import require
from tests.support.waiting import PATIENCE_SECONDS

FLOWS = """
    from durable_cli import lifespan, step, workflow
    from tests.support.probes import note, wait_at

    @lifespan
    async def opening():
        note("opened")
        yield

    @step
    async def hog() -> None:
        wait_at("hog")

    @workflow
    async def holds_the_loop(ctx):
        await ctx.step(hog)
"""


@pytest.fixture
def manager(project):
    """The socket that systemd would listen on."""
    if sys.platform != "linux":
        pytest.skip("systemd is for Linux")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        name = f"durable-test-{os.urandom(8).hex()}"
        listener.bind(f"\0{name}")
        listener.settimeout(PATIENCE_SECONDS)
        project.env |= {"NOTIFY_SOCKET": f"@{name}", "WATCHDOG_USEC": "200000"}
        project.write_module(FLOWS)
        yield listener


def hear(manager, word):
    while word not in (message := manager.recv(4096).decode()):
        pass
    return message


def heard_so_far(manager):
    messages = []
    manager.setblocking(False)
    with pytest.raises(BlockingIOError):
        while True:
            messages.append(manager.recv(4096).decode())
    manager.settimeout(PATIENCE_SECONDS)
    return "".join(messages)


def test_ready_comes_after_start_up_then_status_and_watchdog_then_stopping(project, manager):
    daemon = project.spawn("daemon")

    assert "READY=1" in manager.recv(4096).decode()
    assert project.notes() == ["opened"]
    assert hear(manager, "STATUS=") == "STATUS=0 steps running, 0 runs in memory\n"
    hear(manager, "WATCHDOG=1")
    heard_so_far(manager)
    assert daemon.stop().status == 0
    assert "STOPPING=1" in heard_so_far(manager)


def test_status_tells_of_a_failed_reload_and_the_watchdog_is_fed_while_no_engine_starts(project, manager):
    daemon = project.daemon()
    project.write_module("1 / 0")
    daemon.signal(signal.SIGHUP)
    hear(manager, "the last reload failed")
    os.kill(daemon.engines[0], signal.SIGKILL)

    hear(manager, "no engine is running")
    assert hear(manager, "WATCHDOG=1")


def test_watchdog_is_not_fed_while_a_step_holds_the_loop(project, manager):
    daemon = project.daemon()
    project.client.start("holds_the_loop")
    project.wait_for_note("opened")
    daemon.wait_for_log("holds up all work")
    heard_so_far(manager)
    project.run("status")  # takes many times the interval at which the watchdog is fed

    assert heard_so_far(manager) == ""
    project.open("hog")
    assert hear(manager, "WATCHDOG=1")


@pytest.mark.parametrize("part", ["scheduler.Scheduler._fire", "run_cache.RunCache.take_turns"])
def test_an_engine_is_replaced_if_a_part_of_it_dies(project, part):
    project.write_module(
        f"""
        from durable_cli import every
        from durable_cli.engine import run_cache, scheduler

        {part} = lambda *_: 1 / 0
        tick = every("10ms", name="tick")(lambda job: None)
        """
    )

    daemon = project.daemon()
    daemon.wait_for_log("a new engine")

    assert "ZeroDivisionError" in daemon.log and "exited with status 1" in daemon.log


@pytest.mark.parametrize("settings", ["", 'group = "daemon"'])
@pytest.mark.sqlite
def test_unit_passes_systemds_checks_whatever_the_paths_hold(project, settings):
    analyze = require("systemd-analyze")
    config = project.write('it\'s 100% $HOME "odd"/durable.toml', settings)
    secret = {"DURABLE_LOCK": "redis://:hush@127.0.0.1", "DURABLE_CONCURRENCY": "7"}
    flags = ["--processes", "4", "--only", "render video"]
    text = project.run("systemd", "--config", config, "--module", "shop.flows", *flags, env=secret).stdout
    unit = project.write("durable.service", text)

    verdict = project.run("verify", "--recursive-errors=no", unit, program=[analyze])
    report = project.run("security", "--offline=true", unit, program=[analyze]).stdout

    assert verdict.stderr == ""
    assert float(re.search(r"exposure level for \S+: ([0-9.]+)", report)[1]) <= 4.0
    command = shlex.split(re.search("ExecStart=(.*)", text)[1].replace("%%", "%").replace("$$", "$"))
    assert command == [
        sys.executable,
        "-P",
        "-m",
        "durable_cli",
        "daemon",
        "--db",
        str(project.db),
        *flags,
        "--config",
        str(config),
        "--module",
        "shop.flows",
    ]
    assert re.search(r"ExecReload=.* -m durable_cli.daemon.reload \$MAINPID", text)
    assert "hush" not in text and "DURABLE_CONCURRENCY=7" in text
    assert "AF_INET" in text and str(project.db.parent) in re.search("ReadWritePaths=.*", text)[0]


def test_install_writes_the_users_unit_says_what_is_next_and_keeps_an_edited_one(project):
    unit = project.home / ".config/systemd/user/durable.service"

    assert "systemctl --user enable --now durable" in project.run("systemd", "--user", "--install").stdout
    assert unit.read_text() == project.run("systemd", "--user").stdout
    unit.write_text("edited")
    assert "--force" in project.refused("systemd", "--user", "--install", status=1)
    assert unit.read_text() == "edited"
    assert "cannot stand in a unit" in project.refused("systemd", "--db", "a\nExecStartPre=evil/d.db")
