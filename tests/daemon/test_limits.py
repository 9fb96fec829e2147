"""Limits and pauses hold through a kill and a restart."""

import pytest

from tests.daemon.flows import common, limited
from tests.support.project import Project
from tests.support.waiting import wait_for


@pytest.fixture(autouse=True)
def _workflows(project: Project) -> None:
    project.use(common, limited)


def let_an_unlimited_run_pass(project: Project) -> None:
    """By its end, the daemon has had the chance to start whatever it would."""
    assert project.output_of(project.client.start(limited.parent, "free")) == "FREE"


def test_a_queue_runs_no_more_than_its_concurrency(project: Project) -> None:
    daemon = project.daemon()
    runs = project.client.start_many(limited.paired, ["door"] * 6)
    project.wait_for_note("at door", 2)
    let_an_unlimited_run_pass(project)
    assert len(project.wait_for_note("at door")) == 2

    daemon.kill()
    project.daemon()
    project.wait_for_note("at door", 4)
    let_an_unlimited_run_pass(project)
    assert len(project.wait_for_note("at door")) == 4
    [pair] = [queue for queue in project.json("queues", "list") if queue["name"] == "pair"]
    assert (pair["running"], pair["waiting"], pair["concurrency"]) == (2, 4, 2)

    project.open("door")
    assert [project.output_of(run) for run in runs] == ["DOOR"] * 6


def test_a_rate_is_not_reset(project: Project) -> None:
    daemon = project.daemon()
    project.client.start_many(limited.paced, [None] * 3)
    wait_for(lambda: project.client.list(status="completed"), "the first call")
    daemon.kill()
    project.daemon()
    let_an_unlimited_run_pass(project)

    assert len(project.wait_for_note("called")) == 1


def test_a_pause_lasts_and_holds_up_no_other_work(project: Project) -> None:
    daemon = project.daemon("--concurrency", "1")
    project.open("door")
    assert project.json("queues", "pause", "pair") == {"name": "pair", "paused": True}
    runs = project.client.start_many(limited.paired, ["door"] * 3)
    let_an_unlimited_run_pass(project)
    daemon.kill()
    project.daemon("--concurrency", "1")
    let_an_unlimited_run_pass(project)

    assert project.notes() == ["free", "free"]
    assert ["pair", "paused", "0", "of", "2", "3"] in map(
        str.split, project.run("queues", "list").stdout.splitlines()
    )
    assert project.run("queues", "resume", "pair").stdout == "queue pair is open\n"
    assert [project.output_of(run) for run in runs] == ["DOOR"] * 3


def test_a_singleton_key_stays_with_its_holder_and_passes_on_in_start_order(project: Project) -> None:
    daemon = project.daemon()
    runs = project.client.start_many(limited.alone, ["a", "b", "c"])
    project.open("b")
    project.open("c")
    project.wait_for_note("at a")
    daemon.kill()
    project.daemon()
    let_an_unlimited_run_pass(project)
    project.open("a")

    assert [project.output_of(run) for run in runs] == ["A", "B", "C"]
    assert project.wait_for_note("past") == ["past a", "past b", "past c"]


def test_parents_that_wait_for_children_hold_no_slot(project: Project) -> None:
    runs = project.client.start_many(limited.parent, ["x"] * 50)
    project.daemon("--concurrency", "2")

    assert [project.output_of(run) for run in runs] == ["X"] * 50
