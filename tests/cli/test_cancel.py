from tests.cli.flows import gallery
from tests.support.project import Project


def leave_a_waiting_run(project: Project) -> None:
    daemon = project.daemon()
    project.wait_for_status(project.client.start(gallery.approval, id="x"), "suspended")
    daemon.stop()


def test_with_no_daemon_the_undos_wait_or_are_run_by_wait(project: Project) -> None:
    leave_a_waiting_run(project)

    result = project.run("runs", "cancel", "x")
    assert (result.stdout, "no daemon" in result.stderr) == ("run x is cancelling\n", True)
    assert project.json("runs", "cancel", "x", "--wait")["status"] == "cancelled"
    assert project.notes() == ["book", "unbook"]


def test_force_ends_the_run_without_its_code(project: Project) -> None:
    leave_a_waiting_run(project)

    assert project.run("runs", "cancel", "x", "--force").stdout == "run x cancelled\n"
    assert project.notes() == ["book"]


def test_a_run_that_finished_first_stays_completed(history: Project) -> None:
    result = history.run("runs", "cancel", "doubling", status=1)

    assert result.stdout == "run doubling had ended already, and stays completed\n"


def test_a_bulk_cancel_takes_every_match_and_nothing_else(project: Project) -> None:
    client = project.client
    runs, other = client.start_many(gallery.approval, [None] * 120), client.start(gallery.listener, "x")
    project.daemon()
    project.wait_for_note("book", 120)
    assert "Cancel 120 runs?" in project.refused(
        "runs", "cancel", "--workflow", "approval", status=1, stdin=b"n\n"
    )

    result = project.run("runs", "cancel", "--workflow", "approval", "--yes", "--wait")
    assert result.stdout == "120 runs: each cancelled\n"
    assert {client.get(run).status for run in runs} == {"cancelled"}
    assert project.notes().count("unbook") == 120
    assert client.get(other).status == "suspended"


def test_a_filter_that_matches_nothing_is_no_error(history: Project) -> None:
    assert history.json("runs", "cancel", "--tag", "nothing", "--wait") == []
