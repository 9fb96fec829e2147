"""A later release meets this one's database, engines and clients."""

import contextlib
import shutil
import sqlite3

import pytest

from durable_cli import DurableError
from durable_cli.store.sqlite.schema import NEWEST
from tests.daemon.flows import common
from tests.store.next_release import NEXT_RELEASE


@pytest.fixture(autouse=True)
def _next_release(project):
    project.use(common)
    project.write("next.sql", "ALTER TABLE runs ADD COLUMN colour TEXT;\n")


def version_of(path):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        return connection.execute("PRAGMA user_version").fetchall()[0][0]


def test_no_command_migrates_under_a_daemon_and_the_next_starts_once_it_stops(project):
    old, run = project.daemon(), project.client.start(common.collect, 1, id="waiting")
    project.wait_for_status(run, "suspended")

    for command in (["runs", "list"], ["daemon"], ["start", "quick", "--data", '"x"']):
        assert f"stop process {old.pid}" in project.refused(*command, program=NEXT_RELEASE, status=1)
    assert project.output_of(project.client.start(common.quick, "alive")) == "ALIVE"

    assert old.stop().status == 0
    project.daemon(program=NEXT_RELEASE)
    project.run("signal", "waiting", "number", "--data", "7", program=NEXT_RELEASE)
    assert project.json("runs", "wait", "waiting", program=NEXT_RELEASE)["output"] == [7]


def test_a_waiting_command_is_named_too(project):
    waiting = project.spawn("start", "gated", "--data", '"door"', "--wait")
    project.wait_for_note("at door")

    error = project.refused("status", program=NEXT_RELEASE, status=1)
    project.open("door")

    assert f"stop process {waiting.pid} or let it finish" in error
    assert waiting.wait().status == 0


def test_a_daemon_is_found_without_its_files(project):
    old = project.daemon()
    shutil.rmtree(project.db.with_name(".durable.db.engines"), ignore_errors=True)

    assert f"stop process {old.pid}" in project.refused("runs", "list", program=NEXT_RELEASE, status=1)


def test_every_daemon_must_have_gone_but_a_killed_one_is_not_in_the_way(project):
    first, second = project.daemon(), project.daemon("--processes", "2")
    first.stop()

    assert f"stop process {second.pid}" in project.refused("migrate", program=NEXT_RELEASE, status=1)
    second.kill()
    assert "from format" in project.run("migrate", program=NEXT_RELEASE).stdout


def test_a_daemon_stops_if_the_database_is_migrated_all_the_same(project):
    old = project.daemon("--processes", "2")
    project.client.session.write(lambda tx, now: tx.run(f"PRAGMA user_version = {NEWEST + 1}"))

    result = old.wait()
    assert result.status == 1 and "was migrated while this process had it open" in result.stderr


def test_a_client_that_stayed_open_stops_writing(project):
    project.client.start(common.quick, "x")
    project.run("runs", "list", program=NEXT_RELEASE)

    with pytest.raises(DurableError, match="restart this process"):
        project.client.start(common.quick, "y")
    assert len(project.json("runs", "list", program=NEXT_RELEASE)) == 1


def test_an_engine_that_is_still_starting_is_in_the_way_too(project):
    project.write_module(
        """
        from durable_cli import lifespan
        from tests.support.probes import note, wait_at

        @lifespan
        async def opening():
            note("opening")
            wait_at("never")
            yield
        """
    )
    project.spawn("daemon")
    project.wait_for_note("opening")

    assert "must be migrated" in project.refused("migrate", program=NEXT_RELEASE, status=1)


def test_commands_that_come_together_all_work(project):
    project.client.start(common.quick, "x")
    commands = [project.spawn("runs", "list", program=NEXT_RELEASE) for _ in range(4)]

    assert [each.wait().status for each in commands] == [0] * 4
    assert version_of(project.db) == NEWEST + 1


def test_backup_under_the_earlier_daemon_keeps_its_format(project):
    project.daemon()
    project.run("backup", "copy.db", program=NEXT_RELEASE)

    assert (version_of(project.folder / "copy.db"), version_of(project.db)) == (NEWEST, NEWEST)


def test_check_works_beside_the_earlier_daemon(project):
    old = project.daemon()
    project.wait_for_status(project.client.start(common.collect, 1), "suspended")

    report = project.json("check", program=NEXT_RELEASE)

    assert (report["checked"], report["would_block"]) == (1, 0)
    assert (version_of(project.db), old.is_running) == (NEWEST, True)


def test_migrate_says_what_it_did(project):
    assert "there is no database" in project.refused("migrate", status=1)
    old = project.daemon()
    assert f"stop process {old.pid}" in project.refused("migrate", program=NEXT_RELEASE, status=1)
    old.stop()

    assert f"from format {NEWEST} to {NEWEST + 1}" in project.run("migrate", program=NEXT_RELEASE).stdout
    assert "is up to date" in project.run("migrate", program=NEXT_RELEASE).stdout
