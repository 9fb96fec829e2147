"""The database is busy, new, somebody else's, or from a newer release."""

import contextlib
import resource
import sqlite3
import stat
import sys
from collections.abc import Callable
from pathlib import Path

import pytest

from tests.daemon.flows import common
from tests.support.project import Project


@pytest.fixture(autouse=True)
def _workflows(project: Project) -> None:
    project.use(common)


@pytest.mark.sqlite
def test_a_write_lock_held_past_the_busy_timeout_only_delays_the_run(project: Project) -> None:
    daemon, run = project.daemon(), project.client.start(common.gated, "door")
    [arrival] = project.wait_for_note("at door")
    with contextlib.closing(sqlite3.connect(project.db, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        project.open("door")
        daemon.wait_for_log("work is held back")
        assert project.json("runs", "list")[0]["status"] == "running"
        assert "after door" not in project.notes()

    assert project.output_of(run) == ["BEFORE DOOR", "DOOR", "AFTER DOOR"]
    assert project.notes() == ["before door", arrival, "past door", "after door"]
    daemon.wait_for_log("can be written again")


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can limit a running process")
@pytest.mark.sqlite
def test_a_disk_that_fills_and_frees_only_delays_the_run(project: Project) -> None:
    daemon, run = project.daemon(), project.client.start(common.gated, "door")
    [arrival] = project.wait_for_note("at door")
    [engine] = daemon.engines
    soft, hard = resource.prlimit(engine, resource.RLIMIT_FSIZE)
    resource.prlimit(engine, resource.RLIMIT_FSIZE, (Path(f"{project.db}-wal").stat().st_size, hard))
    project.open("door")
    daemon.wait_for_log("work is held back")
    resource.prlimit(engine, resource.RLIMIT_FSIZE, (soft, hard))

    assert project.output_of(run) == ["BEFORE DOOR", "DOOR", "AFTER DOOR"]
    assert project.notes() == ["before door", arrival, "past door", "after door"]


def test_twenty_processes_that_start_one_id_on_a_new_database_make_one_run(project: Project) -> None:
    # Forked after the imports, so that they reach the database at the same moment.
    script = project.write(
        "together.py",
        """
        import multiprocessing
        from durable_cli import Client
        from tests.daemon.flows.common import quick

        forks = multiprocessing.get_context("fork")
        barrier = forks.Barrier(20)

        def start():
            barrier.wait()
            print(f"{Client().start(quick, 'x', id='same').created_at}\\n", end="")

        processes = [forks.Process(target=start) for _ in range(20)]
        for process in processes:
            process.start()
    """,
    )
    result = project.run(script, program=[sys.executable])

    assert result.stderr == ""
    assert len(result.stdout.splitlines()) == 20
    assert len(set(result.stdout.splitlines())) == 1
    assert [run.run_id for run in project.client.list()] == ["same"]


def write_text(project: Project) -> None:
    project.write("data/durable.db", "name,amount\n" * 100)


def write_another_programs(project: Project) -> None:
    project.db.parent.mkdir()
    with contextlib.closing(sqlite3.connect(project.db)) as database:
        database.execute("CREATE TABLE runs (distance REAL)")


def write_a_newer_releases(project: Project) -> None:
    project.client.start(common.quick, "x")
    project.client.close()
    with contextlib.closing(sqlite3.connect(project.db)) as database:
        database.execute("PRAGMA user_version = 999")


@pytest.mark.parametrize(
    ("write", "complaint"),
    [
        (write_text, "is not a durable database"),
        (write_another_programs, "is not a durable database"),
        (write_a_newer_releases, "was written by a newer durable"),
    ],
)
@pytest.mark.sqlite
def test_a_file_that_is_not_for_us_is_refused_untouched(
    project: Project, write: Callable[[Project], None], complaint: str
) -> None:
    write(project)
    before = contents(project.db.parent)

    for command in (["daemon"], ["start", "quick", "--data", '"x"'], ["runs", "list"]):
        assert complaint in project.refused(*command, status=1)
    assert contents(project.db.parent) == before


@pytest.mark.sqlite
def test_the_database_and_the_files_beside_it_are_private(project: Project) -> None:
    project.daemon()

    paths = [project.db.parent, *project.db.parent.iterdir()]
    assert {
        path.name: oct(mode) for path in paths if (mode := stat.S_IMODE(path.stat().st_mode)) & 0o077
    } == {}


def contents(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.iterdir()}
