"""Only one engine of a database can commit."""

import pytest

from tests.daemon.flows import common, unruly
from tests.support.processes import is_alive
from tests.support.project import Project


@pytest.fixture(autouse=True)
def _workflows(project: Project) -> None:
    project.use(common, unruly)


def test_a_second_daemon_exits_and_names_the_first_however_the_path_is_spelled(project: Project) -> None:
    first = project.daemon()
    (project.folder / "link.db").symlink_to(project.db)

    assert f"process {first.pid}" in project.refused("daemon", "--db", "link.db", status=1)
    assert project.output_of(project.client.start(common.quick, "alive")) == "ALIVE"


def test_deleting_the_lock_file_lets_no_second_daemon_in(project: Project) -> None:
    first = project.daemon()
    project.db.with_name(".durable.db.lock").unlink()

    assert f"process {first.pid}" in project.refused("daemon", status=1)


def test_a_daemon_that_lost_all_its_files_to_another_commits_nothing_more(project: Project) -> None:
    first, run = project.daemon(), project.client.start(common.gated, "door")
    project.wait_for_note("at door")
    for path in project.db.parent.glob(".durable.db.*"):
        path.unlink()
    project.daemon()
    project.open("door")

    ousted = first.wait()
    assert ousted.status == 1
    assert "Traceback" not in ousted.stderr
    assert project.output_of(run) == ["BEFORE DOOR", "DOOR", "AFTER DOOR"]
    assert project.notes().count("after door") == 1
    assert project.client.session.ring()


def test_a_child_forked_by_a_step_does_not_keep_the_next_daemon_out(project: Project) -> None:
    first = project.daemon()
    try:
        child = project.output_of(project.client.start(unruly.forking))
        first.kill()
        project.daemon()

        assert is_alive(child)
        assert project.output_of(project.client.start(common.quick, "alive")) == "ALIVE"
    finally:
        project.open("child")
