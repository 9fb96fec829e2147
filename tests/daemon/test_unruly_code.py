"""One bad run never stops the others."""

import re

import pytest

from tests.daemon.flows import common, unruly
from tests.support.project import Project


@pytest.fixture(autouse=True)
def _workflows(project: Project) -> None:
    project.use(common, unruly)


def test_exiting_in_a_step_or_a_body_fails_only_that_run(project: Project) -> None:
    daemon = project.daemon()
    places = ["body", "exit_on_thread", "exit_on_loop", "exit_in_task", "interrupt"]
    runs = project.client.wait_many(project.client.start_many(unruly.exits, places), 30)

    assert [run.status for run in runs] == ["failed"] * 5
    assert all(re.search("SystemExit|KeyboardInterrupt", str(run.error)) for run in runs)
    assert project.output_of(project.client.start(common.quick, "alive")) == "ALIVE"
    assert daemon.stop().status == 0


def test_the_log_names_an_async_step_that_blocks_the_loop(project: Project) -> None:
    daemon, run = project.daemon(), project.client.start(unruly.blocking)
    daemon.wait_for_log("an async step holds up all work")
    project.open("loop")

    assert re.search(rf"unruly\.py:\d+.*run={run.run_id} .*step=block_the_loop", daemon.log)
    project.wait_for_status(run, "completed")


@pytest.mark.parametrize("workflow", ["spinning", "stubborn"])
def test_a_body_that_spins_is_blocked_and_others_go_on(project: Project, workflow: str) -> None:
    daemon = project.daemon(env={"DURABLE_TURN_TIMEOUT": "500ms"})
    run, other = project.client.start(workflow), project.client.start(common.quick, "alive")

    assert project.wait_for_status(run, "blocked").error.code == "stuck"
    assert project.output_of(other) == "ALIVE"
    assert re.search(rf"unruly\.py:\d+.*run={run.run_id}", daemon.log)


def test_a_step_that_kills_its_engine_is_blocked_alone(project: Project) -> None:
    client = project.client
    healthy = client.start_many(unruly.healthy, range(5))
    culprit = client.start(unruly.crashing)
    healthy += client.start_many(unruly.healthy, range(5, 10))
    project.daemon()

    error = project.wait_for_status(culprit, "blocked").error
    assert (error.code, error.step) == ("crash_loop", "crash")
    assert [project.output_of(run) for run in healthy] == list(range(10))
    project.open("mended")
    assert project.output_of(client.retry(culprit)) == "survived"


def test_steps_that_outlive_their_time_out_use_up_no_slot_and_do_not_keep_the_daemon(
    project: Project,
) -> None:
    daemon, client = project.daemon("--concurrency", "1"), project.client
    runs = client.wait_many(client.start_many(unruly.late, ["soon", "never", "never"]), 30)
    assert [run.error.code for run in runs] == ["timeout"] * 3

    project.open("soon")
    project.wait_for_note("returned soon")
    assert project.output_of(client.start(common.quick, "alive")) == "ALIVE"
    assert daemon.stop().status == 0
    assert client.get(runs[0]).status == "failed"


def test_a_thread_that_a_step_left_behind_does_not_keep_the_daemon(project: Project) -> None:
    daemon = project.daemon()
    project.wait_for_status(project.client.start(unruly.untidy), "completed")

    assert daemon.stop().status == 0


def test_a_signal_to_a_forked_child_ends_the_child_and_not_the_daemon(project: Project) -> None:
    project.daemon()

    assert project.output_of(project.client.start(unruly.pooled)) == [1, 2, -15]
    assert project.output_of(project.client.start(common.quick, "alive")) == "ALIVE"
