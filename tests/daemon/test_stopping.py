import signal

import pytest

from tests.daemon.flows import common
from tests.support.project import Project


@pytest.fixture(autouse=True)
def _workflows(project: Project) -> None:
    project.use(common)


def test_sigterm_records_the_short_step_leaves_the_hung_ones_and_all_resume(project: Project) -> None:
    daemon, client = project.daemon("--grace", "1500ms"), project.client
    sleeper = client.start(common.collect, 1)
    working = [client.start(common.gated, "short"), client.start(common.gated, "hung")]
    working.append(client.start(common.gated_async, "hung-async"))
    project.wait_for_note("at", 3)
    project.wait_for_status(sleeper, "suspended")

    daemon.signal(signal.SIGTERM)
    daemon.wait_for_log("stopping")
    project.open("short")
    assert daemon.wait().status == 0
    assert "after short" not in project.notes()
    assert client.list(status=["failed", "cancelled", "cancelling", "blocked"]) == []

    project.open("hung")
    project.open("hung-async")
    client.signal(sleeper, "number", 7)
    assert "unclean" not in project.daemon().log
    assert project.output_of(sleeper) == [7]
    assert {run.status for run in client.wait_many(working, 30)} == {"completed"}
    assert len(project.wait_for_note("at short")) == 1
    assert len(project.wait_for_note("at hung ")) == 2


def test_a_second_signal_ends_the_grace_time(project: Project) -> None:
    daemon = project.daemon("--grace", "1h")
    project.client.start(common.gated, "hung")
    project.wait_for_note("at hung")
    daemon.signal(signal.SIGINT)
    daemon.wait_for_log("signal again")
    daemon.signal(signal.SIGINT)

    result = daemon.wait()
    assert result.status == 0
    assert "Traceback" not in result.stderr


def test_clean_restarts_count_against_nobody(project: Project) -> None:
    run = project.client.start(common.gated, "long")
    for starts in range(1, 6):
        daemon = project.daemon("--grace", "0")
        project.wait_for_note("at long", starts)
        daemon.stop()
    project.open("long")
    project.daemon()

    assert project.output_of(run)[1] == "LONG"
