"""The database's files are deleted, replaced or damaged."""

import asyncio
import contextlib
import os
import shutil
import sqlite3
import struct
import sys
from pathlib import Path

import pytest

from durable_cli import Client, DurableError
from durable_cli.client.arguments import StartOptions
from durable_cli.client.group_start import Start
from durable_cli.web.site import Site
from tests.daemon.flows import common
from tests.support.project import Project


@pytest.fixture
def backup(project: Project) -> Path:
    """Of another database, which has one run."""
    project.use(common)
    with Client(project.folder / "other.db") as other:
        other.start(common.quick, "x", id="restored")
        other.backup(project.folder / "backup.db")
    return project.folder / "backup.db"


def delete_all(db, backup):
    for path in db.parent.glob("durable.db*"):
        path.unlink()


def delete_the_folder(db, backup):
    shutil.rmtree(db.parent)


def delete_the_database(db, backup):
    db.unlink()


def delete_the_wal(db, backup):
    os.unlink(f"{db}-wal")


def delete_the_index(db, backup):
    os.unlink(f"{db}-shm")


def delete_wal_and_index(db, backup):
    delete_the_wal(db, backup)
    delete_the_index(db, backup)


def empty_the_wal(db, backup):
    os.truncate(f"{db}-wal", 0)


def restore(db, backup):
    delete_all(db, backup)
    shutil.copy(backup, db)


def move_over(db, backup):
    os.replace(shutil.copy(backup, db.with_name("new")), db)


def copy_over(db, backup):
    shutil.copy(backup, db)


REPLACEMENTS = [restore, move_over, copy_over]
LOSSES_BESIDE = [delete_the_wal, delete_the_index, delete_wal_and_index]


def ids_in(path):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return sorted(id for (id,) in connection.execute("SELECT id FROM runs"))


@pytest.mark.parametrize(
    "mishap",
    [delete_all, delete_the_folder, delete_the_database, empty_the_wal, *LOSSES_BESIDE, *REPLACEMENTS],
)
def test_a_daemon_stops_before_its_next_step(project, backup, mishap):
    daemon = project.daemon()
    project.run("start", "gated", "--data", '"door"', "--id", "live")
    project.wait_for_note("at door")

    mishap(project.db, backup)
    project.open("door")

    result = daemon.wait()
    assert result.status == 1
    assert "while the database was in use" in result.stderr
    assert "Traceback" not in result.stderr
    assert "after door" not in project.notes()
    if mishap in REPLACEMENTS:
        assert ids_in(project.db) == ["restored"]
    if mishap in LOSSES_BESIDE:
        assert ids_in(project.db) == ["live"]


@pytest.mark.parametrize("mishap", [*REPLACEMENTS, *LOSSES_BESIDE])
def test_a_client_refuses_once_and_then_uses_what_is_there(project, backup, mishap):
    project.client.start(common.quick, "x", id="before")
    project.client.list()
    mishap(project.db, backup)

    with pytest.raises(DurableError, match="while the database was in use"):
        project.client.start(common.quick, "x", id="refused")
    project.client.start(common.quick, "x", id="after")

    project.client.close()
    assert ids_in(project.db) == ["after", "restored" if mishap in REPLACEMENTS else "before"]


@pytest.mark.parametrize("mishap", REPLACEMENTS)
def test_a_client_that_only_closes_spares_the_replacement(project, backup, mishap):
    project.client.start(common.quick, "x", id="before")
    mishap(project.db, backup)
    project.client.close()

    assert ids_in(project.db) == ["restored"]


def test_closing_leaves_the_live_wal_of_the_replacement(project, backup):
    project.client.start(common.quick, "x", id="before")
    restore(project.db, backup)
    daemon = project.daemon()
    project.run("start", "quick", "--data", '"x"', "--id", "new", "--wait")

    project.client.close()
    daemon.kill()

    assert ids_in(project.db) == ["new", "restored"]


def test_a_loss_in_the_middle_of_a_commit_is_not_acknowledged(project, backup):
    project.client.start(common.quick, "x")

    with pytest.raises(DurableError, match="was deleted"):
        project.client.session.write(lambda tx, now: delete_all(project.db, backup))
    with pytest.raises(DurableError, match="was deleted"):
        project.client.start(common.quick, "x")


@pytest.mark.parametrize("has_own_loop", [False, True])
def test_a_web_server_makes_no_empty_database_in_place_of_a_deleted_one(project, backup, has_own_loop):
    project.run("start", "quick", "--data", '"x"')
    with contextlib.closing(Site(project.client, has_own_loop=has_own_loop)) as site:
        site.client.list()
        delete_all(project.db, backup)

        with pytest.raises(DurableError, match="was deleted"):
            asyncio.run(site.write(Start(common.quick, "x", None, StartOptions())))
    assert not project.db.exists()


def test_a_database_that_was_moved_away_gets_all_that_was_acknowledged(project):
    project.client.start(common.quick, "x", id="before")
    moved = project.db.rename(project.folder / "moved.db")

    with pytest.raises(DurableError, match="deleted or moved"):
        project.client.start(common.quick, "x")

    project.client.close()
    assert ids_in(moved) == ["before"]


@pytest.mark.skipif(sys.platform != "linux", reason="it takes OFD locks")
@pytest.mark.parametrize("mishap", [delete_the_wal, move_over, copy_over])
def test_a_newcomer_does_not_mix_old_files_with_new(project, backup, mishap):
    project.client.start(common.quick, "x", id="before")
    mishap(project.db, backup)

    error = project.refused("start", "quick", "--data", '"x"', status=1)
    assert ("was overwritten" if mishap is copy_over else "still has the old one open") in error

    project.client.close()
    assert ids_in(project.db) == ["before" if mishap is delete_the_wal else "restored"]


def test_a_database_whose_making_was_cut_off_is_made_again(project):
    project.db.parent.mkdir()
    with contextlib.closing(sqlite3.connect(project.db)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
    # The journal of a transaction that began on an empty file: no pages, and the sizes of a sector and a page.
    journal = bytes.fromhex("d9d505f920a163d7") + struct.pack(">5I", 0, 0, 0, 512, 4096)
    Path(f"{project.db}-journal").write_bytes(journal.ljust(512, b"\0"))

    project.client.start(common.quick, "x", id="first")

    project.client.close()
    assert ids_in(project.db) == ["first"]


def test_touching_vacuuming_or_checkpointing_is_no_loss(project):
    project.client.start(common.quick, "x", id="first")
    for number, sql in enumerate(["VACUUM", "PRAGMA wal_checkpoint", "PRAGMA wal_checkpoint(TRUNCATE)"] * 2):
        project.run(
            "-c",
            f"import sqlite3; sqlite3.connect('{project.db}').execute('{sql}')",
            program=[sys.executable],
        )
        os.utime(project.db)
        project.client.start(common.quick, "x" * 10_000, id=str(number))

    assert len(project.client.list()) == 7


@pytest.mark.parametrize("table", ["runs", "schedules"])
def test_backup_of_a_corrupt_database_fails_and_keeps_the_last_one(project, backup, table):
    project.client.start(common.quick, "x")
    page = project.client.session.read(
        lambda tx: tx.value("SELECT rootpage FROM sqlite_master WHERE name = ?", table)
    )
    project.client.close()
    with project.db.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    before = sorted(project.folder.iterdir())

    assert "is corrupt" in project.refused("backup", "new.db", status=1)
    assert "is corrupt" in project.refused("backup", backup, "--force", status=1)
    assert sorted(project.folder.iterdir()) == before
    assert ids_in(backup) == ["restored"]
