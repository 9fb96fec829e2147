"""The daemon keeps its engines running, and takes them with it."""

import contextlib
import os
import pty
import signal
import subprocess
import sys

import pytest

from tests.daemon.flows import common, fleet, unruly
from tests.support.processes import is_alive
from tests.support.project import DURABLE, Project
from tests.support.waiting import wait_for
from tests.web.server import Server


@pytest.fixture(autouse=True)
def _workflows(project: Project) -> None:
    project.use(common, fleet, unruly)


def test_it_is_ready_once_all_engines_are_and_status_lists_them(project: Project) -> None:
    daemon = project.daemon("--processes", "3")

    report = project.json("status")

    assert "in 3 engines" in daemon.log and daemon.log.count("ready on") == 1
    assert {(each["pid"], each["state"]) for each in report["engines"]} == {
        (pid, "running") for pid in daemon.engines
    }
    assert (len(report["engines"]), report["daemon"]["pid"]) == (3, daemon.pid)
    assert all(f"process {pid}" in project.run("status").stdout for pid in daemon.engines)


def test_the_supervisor_loads_no_library_and_no_users_code(project: Project) -> None:
    program = """if True:
        import atexit, os, sys, durable_cli.cli
        if "DURABLE_ENGINE_ORDERS" not in os.environ:
            atexit.register(lambda: print(*sys.modules))
        durable_cli.cli.main()
    """
    loaded = set(project.daemon(program=[sys.executable, "-c", program]).stop().stdout.split())

    assert "durable_cli.daemon.supervisor" in loaded
    assert loaded & {"typer", "rich", "pydantic", "asyncio", "sqlite3", common.__name__} == set()


def test_a_killed_engine_is_replaced_and_its_run_goes_on(project: Project) -> None:
    daemon, run = project.daemon(), project.client.start(fleet.staying, "door")
    project.wait_for_note("at door")
    [killed] = daemon.engines
    os.kill(killed, signal.SIGKILL)
    project.wait_for_note("at door", 2)
    project.open("door")

    assert project.output_of(run) == [killed, *daemon.engines * 2]
    assert f"an engine (process {killed}) was killed by SIGKILL" in daemon.log
    assert daemon.stop().status == 0


def test_an_engine_that_is_itself_told_to_stop_finishes_its_step_beside_its_replacement(
    project: Project,
) -> None:
    daemon, run = project.daemon(), project.client.start(fleet.staying, "door")
    project.wait_for_note("at door")
    [old] = daemon.engines
    os.kill(old, signal.SIGTERM)
    daemon.wait_for_log("a new engine")
    project.open("door")

    before, stayed, after = project.output_of(run)
    assert before == stayed == old != after


@pytest.mark.parametrize("how", ["blocked", "frozen"])
def test_an_engine_that_hangs_for_good_is_killed_and_replaced(project: Project, how: str) -> None:
    daemon = project.daemon(env={"DURABLE_LEASE": "700ms", "DURABLE_TURN_TIMEOUT": "1s"})
    [hung] = daemon.engines
    if how == "frozen":
        os.kill(hung, signal.SIGSTOP)
    run = project.client.start(unruly.blocking)
    daemon.wait_for_log(f"killing an engine (process {hung})")
    project.open("loop")

    project.wait_for_status(run, "completed")
    assert not is_alive(hung)


def test_engines_end_with_a_killed_daemon_even_if_frozen(project: Project) -> None:
    daemon = project.daemon("--processes", "2")
    engines = daemon.engines
    if sys.platform == "linux":
        os.kill(engines[0], signal.SIGSTOP)
    daemon.signal(signal.SIGKILL)

    wait_for(lambda: not any(map(is_alive, engines)), "the engines' end")
    assert project.json("status", status=1)["engines"] == []


def test_a_second_signal_ends_an_engine_that_cannot_hear_it(project: Project) -> None:
    daemon = project.daemon()
    project.client.start(unruly.blocking)
    daemon.wait_for_log("holds up all work")
    daemon.signal(signal.SIGTERM)
    daemon.signal(signal.SIGINT)

    assert daemon.wait().status == 1


def test_a_stop_does_not_wait_for_code_that_is_still_loading(project: Project) -> None:
    project.write_module("from tests.support.probes import *\nnote('loading')\nwait_at('never')")
    daemon = project.spawn("daemon")
    project.wait_for_note("loading")

    result = daemon.stop()

    assert (result.status, result.stderr) == (0, "")


def test_code_that_does_not_load_is_reported_once(project: Project) -> None:
    project.write_module("1 / 0")

    assert project.refused("daemon", "--processes", "3").count("ZeroDivisionError") == 1


def test_code_that_crashes_as_it_loads_ends_the_daemon(project: Project) -> None:
    project.write_module("import os\nos.kill(os.getpid(), 9)")

    assert "was killed by SIGKILL" in project.refused("daemon", status=1)


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        (["--only", "quik"], "did you mean 'quick'?"),
        (["--processes", "0"], "--processes: 0 is not between"),
        (["--processes", "many"], "--processes"),
    ],
)
def test_a_wrong_flag_is_refused_before_a_database_is_made(project: Project, flags, says) -> None:
    assert says in project.refused("daemon", *flags)
    assert not project.has_database


def test_steps_have_the_daemons_streams_and_can_start_a_daemon_of_their_own(project: Project) -> None:
    project.write_module(
        """
        import subprocess, sys
        from durable_cli import step, workflow

        @step
        def echo() -> str:
            print(input().upper(), flush=True)
            return subprocess.check_output([sys.executable, "-m", "durable_cli", "daemon", "-h"], text=True)

        @workflow
        async def echoing(ctx):
            return await ctx.step(echo)
        """
    )
    daemon = project.daemon(stdin=b"hello\n")

    assert "--processes" in project.output_of(project.client.start("echoing"))
    assert daemon.stop().stdout == "HELLO\n"


def test_it_works_with_its_streams_closed(project: Project) -> None:
    daemon = project.spawn("-c", 'exec "$@" <&- >&- 2>&-', "sh", *DURABLE, "daemon", program=["sh"])

    assert project.output_of(project.client.start(common.quick, "alive")) == "ALIVE"
    assert daemon.stop().status == 0


class Terminal:
    """A daemon in the foreground of a terminal."""

    def __init__(self, project: Project) -> None:
        self.keys, theirs = pty.openpty()
        os.set_blocking(self.keys, False)
        enter = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
        command = [sys.executable, "-c", enter, *DURABLE, "daemon", "--processes", "2"]
        self.daemon = subprocess.Popen(command, stdin=theirs, cwd=project.folder, env=project.env)
        os.close(theirs)
        self.screen = ""

    def shows(self, text: str) -> bool:
        with contextlib.suppress(OSError):
            self.screen += os.read(self.keys, 65536).decode()
        return text in self.screen

    def wait_for(self, text: str) -> None:
        wait_for(lambda: self.shows(text), lambda: f"{text!r} in {self.screen}")


@pytest.fixture
def terminal(project: Project):
    terminal = Terminal(project)
    try:
        terminal.wait_for("ready on")
        yield terminal
    finally:
        terminal.daemon.kill()
        terminal.daemon.wait()


def test_ctrl_c_reaches_every_process_and_counts_once(project: Project, terminal: Terminal) -> None:
    project.client.start(common.gated, "short")
    project.wait_for_note("at short")
    os.write(terminal.keys, b"\x03")
    terminal.wait_for("signal again")
    project.open("short")

    terminal.wait_for("stopped")
    assert terminal.daemon.wait() == 0
    assert project.notes()[-1] == "past short"
    assert terminal.screen.count("signal again") == 1 and "Traceback" not in terminal.screen


def test_it_deploys_at_sighup_in_a_terminal_and_stops_when_that_closes(terminal: Terminal) -> None:
    os.killpg(terminal.daemon.pid, signal.SIGHUP)
    terminal.wait_for("reloaded")
    assert "error" not in terminal.screen
    os.close(terminal.keys)

    wait_for(lambda: terminal.daemon.poll() is not None, "the daemon's end")


def test_the_api_the_metrics_and_the_overview_show_the_engines(project: Project) -> None:
    daemon, server = project.daemon("--processes", "2"), Server(project)

    assert sorted(each["pid"] for each in server.get("/api/status")["engines"]) == daemon.engines
    assert 'durable_engines{state="running"} 2.0' in server.api.get("/metrics").text
    assert "2 engines, up" in server.api.get("/").text
