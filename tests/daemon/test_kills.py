"""A daemon is killed with SIGKILL, and the next one goes on."""

from collections import Counter

import pytest

from tests.daemon.flows import common, kills
from tests.support.project import Project
from tests.support.waiting import wait_for


@pytest.fixture(autouse=True)
def _workflows(project: Project) -> None:
    project.use(common, kills)


def test_a_cut_off_step_runs_again_with_its_key_and_a_recorded_one_does_not(project: Project) -> None:
    daemon, run = project.daemon(), project.client.start(common.gated, "door")
    [cut_off] = project.wait_for_note("at door")
    daemon.kill()
    project.open("door")

    assert "resuming 1 run after an unclean stop" in project.daemon().log
    assert project.output_of(run) == ["BEFORE DOOR", "DOOR", "AFTER DOOR"]
    assert project.notes() == ["before door", cut_off, cut_off, "past door", "after door"]


def test_each_branch_keeps_its_own_results_through_a_kill_after_every_step(project: Project) -> None:
    daemon, run = project.daemon(), project.client.start(kills.branches)
    for gate in ("b1", "b2", "a1", "a2"):
        project.open(gate)
        wait_for(lambda gate=gate: f'"{gate.upper()}"' in recorded(project, run.run_id), f"{gate} on record")
        daemon.kill()
        daemon = project.daemon()

    assert project.output_of(run) == [["A1", "A2"], ["B1", "B2"]]
    assert project.wait_for_note("past") == ["past b1", "past b2", "past a1", "past a2"]


def test_a_race_has_the_same_winner_under_another_hash_seed(project: Project) -> None:
    daemon, run = project.daemon(env={"PYTHONHASHSEED": "1"}), project.client.start(kills.race)
    project.open("fast")
    project.wait_for_note("won")
    project.open("slow")
    project.wait_for_status(run, "suspended")
    daemon.kill()
    project.daemon(env={"PYTHONHASHSEED": "2"})
    project.client.signal(run, "finish")

    assert project.output_of(run) == "WON FAST"
    assert project.wait_for_note("won") == ["won FAST"]


def test_a_set_as_an_argument_matches_under_another_hash_seed(project: Project) -> None:
    daemon, run = project.daemon(env={"PYTHONHASHSEED": "1"}), project.client.start(kills.with_a_set)
    project.wait_for_status(run, "suspended")
    daemon.kill()
    project.daemon(env={"PYTHONHASHSEED": "2"})
    project.client.signal(run, "finish")

    assert project.output_of(run) == 20
    assert project.notes() == ["counted"]


def test_a_late_signal_does_not_undo_a_time_out(project: Project) -> None:
    daemon, run = project.daemon(), project.client.start(kills.deadline, "10ms")
    project.wait_for_note("at decided")
    project.client.signal(run, "answer", "late")
    daemon.kill()
    project.open("decided")
    project.daemon()

    assert project.output_of(run) == "timed out"


def test_a_caught_failure_replays_without_its_step(project: Project) -> None:
    daemon, run = project.daemon(), project.client.start(kills.forgiving)
    project.wait_for_note("at caught")
    daemon.kill()
    project.open("caught")
    project.daemon()

    assert project.output_of(run) == "OSError: no"
    assert project.notes().count("refused") == 1


def test_an_at_most_once_step_that_was_cut_off_fails_as_interrupted(project: Project) -> None:
    daemon, run = project.daemon(), project.client.start(kills.only_once)
    project.wait_for_note("at once")
    daemon.kill()
    project.daemon()

    assert project.wait_for_status(run, "failed").error.code == "interrupted"
    assert len(project.notes()) == 1


def test_a_crash_uses_up_no_attempt(project: Project) -> None:
    daemon, run = project.daemon(), project.client.start(kills.two_attempts)
    project.wait_for_note("try")
    daemon.kill()
    project.open("try")
    project.daemon()

    assert project.output_of(run) == "done"
    assert len(project.notes()) == 3


def test_every_undo_runs_newest_first_through_a_kill_between_two(project: Project) -> None:
    daemon, run = project.daemon(), project.client.start(kills.trip)
    project.wait_for_status(run, "suspended")
    project.open("hotel")
    project.client.cancel(run)
    project.wait_for_note("undoing flight")
    daemon.kill()
    project.open("flight")
    project.daemon()

    project.wait_for_status(run, "cancelled")
    assert project.wait_for_note("undone") == ["undone hotel", "undone flight"]


def test_no_run_is_lost_or_mixed_up_by_kills_under_load(project: Project) -> None:
    words = [f"word-{n}" for n in range(1500)]
    runs = project.client.start_many(common.quick, words)
    for seen in (100, 600):
        daemon = project.daemon()
        project.wait_for_note("word", seen)
        daemon.kill()
    finished = {run.run_id for run in project.client.list(status="completed", limit=None)}
    before = len(project.notes())
    project.daemon()

    assert [run.output for run in project.client.wait_many(runs, 60)] == [word.upper() for word in words]
    again = Counter(project.notes()[before:])
    assert not [run for run in runs if run.run_id in finished and again[run.input]]


def recorded(project: Project, run_id: str) -> list[str | None]:
    return [entry.op.output for entry in project.client.inspect(run_id).entries]
