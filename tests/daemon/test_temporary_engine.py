"""`--wait` with no daemon runs the run in the command's own process."""

import signal

import pytest

from tests.daemon.flows import common, fleet
from tests.support.project import Project
from tests.support.waiting import wait_for


@pytest.fixture(autouse=True)
def _workflows(project: Project) -> None:
    project.use(common)


def test_it_runs_no_unrelated_run(project: Project) -> None:
    other = project.client.start(common.quick, "other")

    assert project.run("start", "quick", "--data", '"mine"', "--wait").json == "MINE"
    assert project.notes() == ["mine"]
    assert project.client.get(other).status == "pending"


@pytest.mark.parametrize("with_daemon", [False, True])
def test_ctrl_c_leaves_the_run_unharmed(project: Project, with_daemon: bool) -> None:
    if with_daemon:
        project.daemon()
    command = ("start", "gated", "--data", '"door"', "--id", "one", "--wait")
    waiter = project.spawn(*command)
    waiter.wait_for_log("hold")
    waiter.signal(signal.SIGINT)

    result = waiter.wait()
    assert (result.status, result.stdout) == (130, "")
    assert "stopped waiting" in result.stderr
    assert "Traceback" not in result.stderr
    project.open("door")
    assert project.run(*command).json == ["BEFORE DOOR", "DOOR", "AFTER DOOR"]
    assert project.notes().count("before door") == 1


def test_two_waiting_commands_finish_when_a_daemon_takes_over(project: Project) -> None:
    first = project.spawn("start", "collect", "--data", "1", "--id", "first", "--wait")
    first.wait_for_log("waiting")
    second = project.spawn("start", "collect", "--data", "1", "--id", "second", "--wait")
    second.wait_for_log("waiting")
    project.daemon()
    first.wait_for_log("takes over")
    project.client.signal("first", "number", 1)
    project.client.signal("second", "number", 2)

    assert (first.wait().json, second.wait().json) == ([1], [2])


def test_a_daemon_lets_the_step_of_a_waiting_command_finish_first(project: Project) -> None:
    waiter = project.spawn("start", "gated", "--data", '"door"', "--wait")
    project.wait_for_note("at door")
    project.daemon()
    waiter.wait_for_log("takes over")
    project.open("door")

    assert waiter.wait().json == ["BEFORE DOOR", "DOOR", "AFTER DOOR"]
    assert len(project.wait_for_note("at door")) == 1


def test_a_waiting_command_takes_over_from_a_daemon_that_dies(project: Project) -> None:
    daemon = project.daemon()
    waiter = project.spawn("start", "gated", "--data", '"door"', "--wait")
    project.wait_for_note("at door")
    daemon.kill()
    project.open("door")

    assert waiter.wait().json == ["BEFORE DOOR", "DOOR", "AFTER DOOR"]


def test_waiting_commands_work_at_once(project: Project) -> None:
    waiters = [project.spawn("start", "gated_async", "--data", '"door"', "--wait") for _ in range(3)]
    project.wait_for_note("at door", 3)

    report = project.json("status", status=1)
    project.open("door")

    assert {(each["pid"], each["daemon_pid"]) for each in report["engines"]} == {
        (each.pid, None) for each in waiters
    }
    assert [waiter.wait().json for waiter in waiters] == ["DOOR"] * 3


def test_it_runs_what_a_daemon_with_only_leaves_and_leaves_it_the_rest(project: Project) -> None:
    project.use(common, fleet)
    daemon = project.daemon("--only", "where")

    assert project.run("start", "quick", "--data", '"mine"', "--wait").json == "MINE"
    assert [project.run("start", "where", "--wait").json] == daemon.engines


FAMILY = """
    from durable_cli import step, workflow
    from tests.support.probes import note, wait_at

    @step
    def pause() -> None:
        note("paused")
        wait_at("door")

    @workflow
    async def child(ctx) -> str:
        return "done"

    @workflow
    async def parent(ctx) -> str:
        await ctx.step(pause)
        return await ctx.child(child)
"""


def test_it_runs_a_child_that_another_engine_starts_meanwhile(project: Project) -> None:
    project.write_module(FAMILY)
    project.daemon("--only", "parent")
    waiter = project.spawn("start", "parent", "--wait")
    project.wait_for_note("paused")
    wait_for(lambda: len(project.json("status")["engines"]) == 2, "the command's engine")

    project.open("door")

    assert waiter.wait().json == "done"
