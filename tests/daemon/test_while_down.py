"""What is done while no daemon runs takes effect when one starts."""

import time

import pytest

from tests.daemon.flows import common, kills
from tests.support.project import Project
from tests.support.waiting import wait_for


@pytest.fixture(autouse=True)
def _workflows(project: Project) -> None:
    project.use(common, kills)


def test_signals_arrive_once_and_in_order(project: Project) -> None:
    run = project.client.start(common.collect, 3)
    for number, key in [(1, "a"), (1, "a"), (2, "b"), (3, "c")]:
        project.client.signal(run, "number", number, key=key)
    project.daemon()

    assert project.output_of(run) == [1, 2, 3]


def test_a_signal_sent_before_the_deadline_beats_the_time_out(project: Project) -> None:
    project.open("decided")
    daemon, run = project.daemon(), project.client.start(kills.deadline, "1500ms")
    waits = project.wait_for_status(run, "suspended").waiting_on
    daemon.kill()
    project.client.signal(run, "answer", "in time")
    deadline = max(wait.wake_at.timestamp() for wait in waits if wait.wake_at)
    if time.time() >= deadline:
        pytest.skip("this machine was too slow to send the signal in time")
    wait_for(lambda: time.time() > deadline, "the deadline")
    project.daemon()

    assert project.output_of(run) == "in time"


def test_higher_priority_starts_first(project: Project) -> None:
    priorities = {"low": -1, "usual": 0, "high": 5}
    runs = [project.client.start(common.quick, word, priority=rank) for word, rank in priorities.items()]
    project.daemon("--concurrency", "1")
    project.client.wait_many(runs, 30)

    assert project.notes() == ["high", "usual", "low"]


def test_runs_that_cannot_start_say_why_and_the_others_finish(project: Project) -> None:
    client = project.client
    unknown, unreadable = client.start("no_such_workflow"), client.start("quick", {"not": "text"})
    runs = client.start_many(common.quick, ["x"] * 98)
    project.daemon()

    assert {run.output for run in client.wait_many(runs, 30)} == {"X"}
    assert client.wait(unknown, 30).error.code == "unknown_workflow"
    assert "quick" in client.wait(unreadable, 30).error.message
