"""`durable migrate --to`, and a server's backup."""

import shutil

import pytest

from durable_cli import Client
from durable_cli.store import copying
from tests.postgres import flows
from tests.support.project import CHECKOUT


@pytest.fixture
def file(project):
    return project.folder / "durable.db"


def test_live_runs_and_schedules_go_on_and_the_file_is_closed(project, url, file):
    daemon = project.daemon("--db", file)
    project.run("schedules", "add", "nightly", "listen", "--cron", "0 3 * * *", "--db", file)
    with Client(file) as local:
        done = local.wait(local.start(flows.steps, ["a" * 5000]))
        waiting = local.start(flows.listen)
    project.wait_for_note("before")
    assert "in use by process" in project.refused("migrate", "--to", url, "--db", file, status=1)
    daemon.stop()

    project.run("migrate", "--to", url, "--db", file)
    project.daemon()
    project.client.signal(waiting, "go", "moved")

    assert project.output_of(waiting) == ["before", "moved"]
    assert project.output_of(done) == ["a" * 5000]
    assert project.output_of(project.client.start(flows.steps, ["new"])) == ["new"]
    assert len(project.wait_for_note("before")) == 1
    assert "nightly" in project.run("schedules", "list").stdout
    assert str(url) in project.refused("daemon", "--db", file, status=1)


def test_a_target_with_runs_is_refused_and_the_file_stays_usable(project, url, file):
    project.client.start(flows.listen, id="theirs")
    with Client(file) as local:
        local.start(flows.listen, id="ours")

    assert "of its own already" in project.refused("migrate", "--to", url, "--db", file, status=1)
    with Client(file) as local:
        local.start(flows.listen, id="one more")
        assert (len(local.list()), len(project.client.list())) == (2, 1)


def test_a_released_file_is_moved_whole(project, url, file):
    twin = shutil.copy(CHECKOUT / "tests/releases/0.1.0.db", file.with_name("twin.db"))
    shutil.copy(twin, file)

    project.run("migrate", "--to", url, "--db", file)

    assert "nothing was copied" in project.run("migrate", "--to", url, "--db", file).stdout
    assert project.json("runs", "list") == project.json("runs", "list", "--db", twin) != []


def test_a_backup_taken_under_a_daemon_restores_to_another_schema(postgres, project, file):
    daemon = project.daemon()
    run = project.client.start(flows.steps, ["first", "held"])
    project.wait_for_note("held")
    project.run("backup", file)
    daemon.kill()
    project.open("held")

    project.run("migrate", "--to", other := postgres.new_location(), "--db", file)
    project.daemon("--db", other)

    with Client(other) as restored:
        assert restored.wait(run, "30s").output == ["first", "held"]
    assert (len(project.notes()), len(set(project.notes()))) == (3, 2)


def test_only_what_belongs_to_engines_or_follows_from_the_rest_is_left_out(file):
    def left_out(tx):
        return {
            f"{table.name}.{column}"
            for table in copying.TABLES
            for column in tx.column("SELECT name FROM pragma_table_info(?)", table.name)
            if column not in " ".join(table[1:]).split()
        }

    with Client(file) as client:
        assert client.session.write(lambda tx, now: left_out(tx), create=True) == {
            "runs.pinned_to",
            "runs.misfits",
        }
