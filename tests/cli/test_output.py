"""Users' text is printed as text, and output may end anywhere."""

import json
import os
import signal
import subprocess
import sys
from typing import BinaryIO

import pytest

from tests.cli.flows import gallery
from tests.support.project import DURABLE, Project

SPELLED_OUT = r"[red]x[/] [/nothing] :smile: \x1b[2J\r\x07\x9b\u202e end"


def is_harmless(text: str) -> bool:
    return text.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    "command", [["list"], ["inspect", "noisy"], ["inspect", "noisy", "--full"]], ids=" ".join
)
def test_markup_and_control_characters_are_spelled_out(history: Project, command: list[str]) -> None:
    shown = history.run("runs", *command).stdout

    assert SPELLED_OUT in shown
    assert is_harmless(shown)


def test_json_escapes_them_and_loses_nothing(history: Project) -> None:
    result = history.run("runs", "inspect", "noisy", "--json")

    assert result.json["error"]["message"].endswith(gallery.HOSTILE)
    assert is_harmless(result.stdout)


def test_progress_logs_and_errors_spell_them_out_too(project: Project) -> None:
    error = project.refused("start", "noisy", "--data", json.dumps(gallery.HOSTILE), "--wait", status=1)
    assert SPELLED_OUT in error
    assert is_harmless(error)
    assert is_harmless(project.refused("start", "echo", "--input", gallery.HOSTILE))


def test_on_a_terminal_wait_shows_the_newest_steps_and_restores_the_cursor(project: Project) -> None:
    script = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))"
    terminal = {"TERM": "xterm", "LINES": "10", "COLUMNS": "80", "NO_COLOR": "1"}
    command = ("start", "long", "--data", "30", "--wait")
    shown = project.run(*command, program=[sys.executable, "-c", script, *DURABLE], env=terminal).stdout

    headline, gap, *steps, result = shown.rpartition("\x1b[2K")[2].splitlines()
    assert ("completed" in headline, gap, len(steps)) == (True, "…", 7)
    assert "30" in steps[-1].partition("check")[0]
    assert result == "\x1b[?25hnull"


@pytest.mark.parametrize(
    "command", [["list"], ["list", "--json"], ["inspect", "long", "--full"]], ids=" ".join
)
def test_a_closed_pipe_ends_the_command_quietly(history: Project, command: list[str]) -> None:
    with closed_pipe() as pipe:
        result = subprocess.run(
            [*DURABLE, "runs", *command], env=history.env, stdout=pipe, stderr=subprocess.PIPE
        )

    assert (result.returncode, result.stderr) == (1, b"")


def test_wait_ends_when_nobody_reads_it_and_leaves_the_run_unharmed(project: Project) -> None:
    command = [*DURABLE, "start", "approval", "--id", "x", "--wait"]
    with closed_pipe() as pipe:
        subprocess.run(command, env=project.env, cwd=project.folder, stdout=pipe, stderr=pipe, timeout=30)
    project.client.signal("x", "approve", {"by": "Ada"})

    assert "unclean" not in project.daemon().log
    assert project.output_of("x") == "Ada"


def test_a_command_works_with_its_standard_streams_closed(project: Project) -> None:
    shell = ["sh", "-c", '"$@" <&- >&- 2>&-', "sh", *DURABLE]
    project.run("start", "doubling", "--data", "2", "--id", "x", "--wait", program=shell)

    assert project.client.get("x").output == 4


def test_ctrl_c_of_runs_wait_exits_without_a_traceback(history: Project) -> None:
    waiter = history.spawn("runs", "wait", "approval")
    waiter.wait_for_log("signal approve")
    waiter.signal(signal.SIGINT)

    result = waiter.wait()
    assert result.status == 130
    assert "Traceback" not in result.stderr


def closed_pipe() -> BinaryIO:
    reading, writing = os.pipe()
    os.close(reading)
    return open(writing, "wb")
