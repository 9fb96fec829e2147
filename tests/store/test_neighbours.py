"""Code that opens and closes the database's files, which drops SQLite's locks, does no harm."""

import contextlib
import os
import sqlite3
import sys
import threading
from pathlib import Path

import pytest

from durable_cli.store.sqlite.opening import open_file
from tests.daemon.flows import common
from tests.store import neighbours
from tests.store.neighbours import move, moves, read_all
from tests.support.waiting import wait_for

NEIGHBOUR = [sys.executable, "-m", neighbours.__name__]
MOST_WAL_BYTES = 10 * 2**20


@pytest.fixture
def database(project):
    with contextlib.closing(open_file(project.db, create=True)) as database:
        database.write(neighbours.open_accounts)
        yield database


def wal_size(project):
    return Path(f"{project.db}-wal").stat().st_size


def integrity(path):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        return connection.execute("PRAGMA integrity_check").fetchall()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the wake-up file is a pipe")
def test_a_step_that_archives_the_folder_loses_no_run(project):
    project.use(common, neighbours)
    daemon = project.daemon()
    project.run("start", "archiving", "--data", f'"{project.db.parent}"', "--wait")

    for word in "abc":
        project.run("start", "quick", "--data", f'"{word}"', "--id", word)
        project.wait_for_note(word)
    daemon.kill()

    assert len(project.client.list()) == 4
    assert integrity(project.db) == [("ok",)]


def test_another_program_that_closes_leaves_the_wal_alone(project, database):
    read_all(project.db.parent)
    look = f"import sqlite3; c = sqlite3.connect('{project.db}'); c.execute('SELECT * FROM runs'); c.close()"
    project.run("-c", look, program=[sys.executable])

    database.write(move)
    project.run("move", 1, 30, program=NEIGHBOUR)

    assert database.read(moves) == 2


def test_no_other_writer_gets_into_the_middle_of_a_commit(project, database):
    def action(tx):
        move(tx)
        read_all(project.db.parent)
        return project.run("move", 1, 0.05, program=NEIGHBOUR, status=1).stderr

    assert "database is locked" in database.write(action)
    assert database.read(moves) == 1


def test_a_read_keeps_its_snapshot_while_others_fill_the_wal(project, database):
    project.run("move", 1, 30, program=NEIGHBOUR)

    def query(tx):
        read_all(project.db.parent)
        project.run("move", 40, 30, program=NEIGHBOUR)
        return moves(tx)

    assert database.read(query) == 1
    assert database.read(moves) == 41


def test_processes_that_read_the_folder_without_pause_lose_no_write(project, database):
    database.close()
    workers = [project.spawn("work", 10, program=NEIGHBOUR) for _ in range(3)]

    assert [(result.status, result.stderr) for result in (each.wait(120) for each in workers)] == [
        (0, "")
    ] * 3
    with contextlib.closing(open_file(project.db)) as database:
        assert database.read(moves) == 150
    assert integrity(project.db) == [("ok",)]


def test_a_forked_child_does_not_keep_the_lock_of_its_dead_parent(project, database):
    try:
        project.run("fork", program=NEIGHBOUR)
        wait_for((project.folder / "child.pid").exists, "the child")
        database.write(move)

        assert database.read(moves) == 1
    finally:
        project.open("child")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_does_not_release_its_parents_lock(project, database):
    def action(tx):
        if not (child := os.fork()):
            tx.close()
            os._exit(0)
        os.waitpid(child, 0)
        read_all(project.db.parent)
        return project.run("move", 1, 0.05, program=NEIGHBOUR, status=1).stderr

    assert "database is locked" in database.write(action)


def test_the_wal_stays_small_with_no_daemon(project):
    for number in range(600):
        project.client.start(common.quick, str(number))

    assert wal_size(project) < MOST_WAL_BYTES


def test_readers_that_overlap_do_not_let_the_wal_grow(project, database):
    done = threading.Event()

    def keep_reading():
        with contextlib.closing(open_file(project.db)) as reader:
            while not done.is_set():
                reader.read(moves)

    readers = [threading.Thread(target=keep_reading) for _ in range(3)]
    for each in readers:
        each.start()
    try:
        project.run("move", 400, 30, program=NEIGHBOUR)  # 100 MB in all
    finally:
        done.set()
        for each in readers:
            each.join()

    assert wal_size(project) < 4 * MOST_WAL_BYTES


def test_the_last_to_close_leaves_everything_in_one_file(project, database):
    database.write(move)
    database.close()

    assert [path.name for path in project.db.parent.glob("durable.db*")] == ["durable.db"]
