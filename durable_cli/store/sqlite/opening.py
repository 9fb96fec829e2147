"""Opens a SQLite file, or makes one."""

from __future__ import annotations

import contextlib
import fcntl
import os
import sqlite3
import time
from pathlib import Path

from durable_cli.model.problems import StoreError
from durable_cli.store import errors
from durable_cli.store.sqlite import files, schema
from durable_cli.store.sqlite.database import SqliteDatabase
from durable_cli.store.sqlite.failures import code_of, explain
from durable_cli.store.sqlite.locking import Busy, Locks, descriptors_lock
from durable_cli.store.sqlite.open_files import OpenFiles
from durable_cli.store.sqlite.statements import CACHED_STATEMENTS

BUSY_SECONDS = 30.0
OLDEST_SQLITE = (3, 35)


def open_file(
    path: Path,
    *,
    create: bool = False,
    group: str | None = None,
    busy_seconds: float = BUSY_SECONDS,
    outdated: bool = False,
    moved: bool = False,
) -> SqliteDatabase:
    """Connect. A file that is not ours, or too new, is left untouched.

    One with an earlier schema raises `Outdated`, unless `outdated` asks for it as it is, to copy or migrate it.
    One that has been moved to a server is opened only with `moved`.
    """
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise StoreError(
            f"this Python has SQLite {sqlite3.sqlite_version}", "use one with SQLite 3.35 or later"
        )
    _ensure_exists(path, create, group)
    files.check_access(path)
    database = None
    try:
        database = _connect(path, create, busy_seconds)
        database.takes_moved = moved
        _prepare(database, create, outdated)
    except BaseException as error:
        if database:
            database.close()
        if isinstance(error, sqlite3.Error | OSError | Busy):
            raise explain(error, path) from error
        raise
    return database


def _ensure_exists(path: Path, create: bool, group: str | None) -> None:
    try:
        os.stat(path)
    except PermissionError:
        raise files.no_access(path) from None
    except OSError:
        if not create:
            raise errors.missing(path) from None
        files.create(path, group)


def _connect(path: Path, create: bool, busy_seconds: float) -> SqliteDatabase:
    real = path.resolve()
    with descriptors_lock, contextlib.ExitStack() as on_failure:
        locks = on_failure.enter_context(contextlib.closing(Locks(real)))
        shared = OpenFiles.share(real)
        held = shared or OpenFiles(real)
        on_failure.callback(held.release)
        if not shared:
            _hold(held, locks, path, create, time.monotonic() + busy_seconds)
        # SQLite's own wait sleeps ever longer, and so misses the gaps between another process's transactions.
        database = sqlite3.connect(
            f"{real.as_uri()}?mode=rw",
            uri=True,
            timeout=0,
            isolation_level=None,
            check_same_thread=False,
            cached_statements=CACHED_STATEMENTS,
            factory=SqliteDatabase,
        )
        database.attach(path, held, locks, busy_seconds)
        on_failure.pop_all()
    return database


def _hold(held: OpenFiles, locks: Locks, path: Path, create: bool, deadline: float) -> None:
    header = held.header()
    schema.check_header(header, path)
    if not header and not create:
        raise errors.missing(path)
    held.wait_until_matched()
    while not _is_in_wal_mode(held):
        # With short waits, because whoever has made the switch may go on to hold the lock for long.
        try:
            with locks.write.held(fcntl.LOCK_EX, 0):
                if not _is_in_wal_mode(held):
                    _switch_to_wal(held.path)
                break
        except (sqlite3.Error, Busy) as error:
            if code_of(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.005)
    with locks.gate.held(fcntl.LOCK_SH, deadline):
        held.hold(deadline)


def _is_in_wal_mode(held: OpenFiles) -> bool:
    """A switch that a crash cut off leaves a journal, which SQLite cannot roll back once the files are held."""
    return held.header()[18:20] == b"\2\2" and not os.path.exists(f"{held.path}-journal")


def _switch_to_wal(path: Path) -> None:
    with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=0)) as connection:
        connection.execute("PRAGMA fullfsync = ON")
        connection.execute("PRAGMA auto_vacuum = INCREMENTAL")  # which can be set only before the switch
        if connection.execute("PRAGMA journal_mode = WAL").fetchall() != [("wal",)]:
            raise StoreError(f"{path} cannot have a write-ahead log", "keep the database on a local disk")


def _prepare(database: SqliteDatabase, create: bool, outdated: bool) -> None:
    database.configure()
    version = database.read(schema.version_of)
    if version == 0:
        if not create:
            raise errors.missing(database.location)
        database.write(_make_schema)
        version = database.read(schema.version_of)
    if version < schema.NEWEST and not outdated:
        raise errors.outdated(database.location, version, schema.NEWEST)
    database.version = version


def _make_schema(tx: SqliteDatabase) -> None:
    if not schema.version_of(tx):  # another process, perhaps of another release, may have been quicker
        schema.migrate(tx)
