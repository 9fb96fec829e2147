"""Several engines, of one daemon or of several, work on one database."""

import itertools
import os
import shutil
import signal

import pytest

from tests.daemon.flows import common, fleet, unruly
from tests.support.processes import is_alive
from tests.support.project import Project
from tests.support.waiting import wait_for


@pytest.fixture(autouse=True)
def _workflows(project: Project) -> None:
    project.use(common, fleet, unruly)


@pytest.mark.sqlite
def test_two_daemons_share_the_runs_however_the_path_is_spelled(project: Project) -> None:
    first = project.daemon()
    (project.folder / "link.db").symlink_to(project.db)
    second = project.daemon("--db", "link.db")

    runs = project.client.wait_many(project.client.start_many(fleet.where, [None] * 2000), 60)

    assert {run.output for run in runs} == {*first.engines, *second.engines}
    assert len(project.notes()) == 2000


def test_the_others_take_the_runs_of_a_killed_daemon_and_no_recorded_step_runs_again(
    project: Project,
) -> None:
    first, run = project.daemon(), project.client.start(fleet.staying, "door")
    project.wait_for_note("at door")
    [killed], [other] = first.engines, project.daemon().engines
    first.kill()
    cut_off, again = project.wait_for_note("at door", 2)
    project.open("door")

    assert project.output_of(run) == [killed, other, other]
    assert cut_off.split()[2] == again.split()[2]
    assert len(project.wait_for_note("before")) == 1


def test_a_frozen_engine_that_thaws_after_its_lease_stores_nothing(project: Project) -> None:
    project.env["DURABLE_LEASE"] = "2s"
    first, run = project.daemon(), project.client.start(fleet.staying, "door")
    project.wait_for_note("at door")
    [frozen], second = first.engines, project.daemon()
    [other] = second.engines
    project.freeze(frozen)
    project.wait_for_note("at door", 2)
    project.open("door")
    assert project.output_of(run) == [frozen, other, other]

    os.kill(frozen, signal.SIGCONT)
    second.stop()

    assert project.output_of(project.client.start(fleet.where)) in first.engines
    assert project.output_of(run) == [frozen, other, other]
    assert project.wait_for_note("after") == [f"after {other}"]


def test_each_slot_fires_once_through_a_deploy(project: Project) -> None:
    project.write_module(
        """
        from durable_cli import every
        from tests.support.probes import note

        @every("50ms", name="tick", overlap="allow")
        def tick(job):
            note(f"slot {job.scheduled_at}")
        """
    )
    daemon, _ = project.daemon("--processes", "2"), project.daemon()
    project.wait_for_note("slot", len(project.notes()) + 10)
    daemon.reload()

    slots = project.wait_for_note("slot", len(project.notes()) + 10)
    assert len(set(slots)) == len(slots)


def test_a_queues_limit_holds_across_engines(project: Project) -> None:
    project.daemon("--processes", "2")
    project.daemon()

    project.client.wait_many(project.client.start_many(fleet.narrowed, [None] * 100), 60)

    inside = list(itertools.accumulate(1 if line == "enter" else -1 for line in project.notes()))
    assert (len(inside), max(inside)) == (600, 3)


def test_only_keeps_a_workflow_to_its_engines_for_as_long_as_they_live(project: Project) -> None:
    special, usual = project.daemon("--only", "where"), project.daemon()
    project.open("door")

    kept = project.client.wait_many(project.client.start_many(fleet.where, [None] * 200), 30)
    others = project.client.wait_many(project.client.start_many(fleet.staying, ["door"] * 50), 30)

    assert {run.output for run in kept} == set(special.engines)
    assert {pid for run in others for pid in run.output} == set(usual.engines)
    assert "only where" in project.run("status").stdout
    special.stop()
    assert project.output_of(project.client.start(fleet.where)) in usual.engines


@pytest.mark.sqlite
def test_a_daemon_whose_hidden_files_were_deleted_runs_nothing_beside_the_next(project: Project) -> None:
    first, run = project.daemon(), project.client.start(common.gated, "door")
    project.wait_for_note("at door")
    for path in project.db.parent.glob(".durable.db.*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    project.daemon()
    project.open("door")

    assert project.output_of(run) == ["BEFORE DOOR", "DOOR", "AFTER DOOR"]
    assert project.notes().count("after door") == 1
    assert "Traceback" not in first.log
    wait_for(project.client.session.presences.wake_all, "an engine that listens")


def test_a_child_forked_by_a_step_does_not_pass_for_its_dead_engine(project: Project) -> None:
    first = project.daemon()
    try:
        child = project.output_of(project.client.start(unruly.forking))
        first.kill()

        assert is_alive(child)
        assert project.json("status", status=1)["engines"] == []
    finally:
        project.open("child")
