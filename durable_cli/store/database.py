"""Connections and transactions. Nothing outside this package sees an error of SQLite's."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import functools
import itertools
import os
import re
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from durable_cli.model.problems import DurableError, StoreError
from durable_cli.store import files, schema
from durable_cli.store.locking import POLL_SECONDS, Busy, Locks, descriptors_lock
from durable_cli.store.open_files import OpenFiles, Replaced, Wal, replaced

P = ParamSpec("P")
R = TypeVar("R")

BUSY_SECONDS = 30.0
OLDEST_SQLITE = (3, 35)
_CACHED_STATEMENTS = 256
_MOST_ROWS = 64
_SIZES = {left: next(size for size in (64, 16, 4, 2, 1) if size <= left) for left in range(1, _MOST_ROWS + 1)}
_FROM_VALUES = "FROM (VALUES ...) AS new"
_CHECKPOINT_FRAMES = 1000
# How long a checkpoint waits for readers: for each `_CHECKPOINT_FRAMES` in the WAL, and at most.
_READERS_SECONDS, _MOST_READERS_SECONDS = 0.025, 1.0
_TIDY_SECONDS = 0.25
_LET_GO_SECONDS = 10.0
_PRAGMAS = (
    "wal_autocheckpoint = 0",
    "synchronous = FULL",
    "fullfsync = ON",
    "temp_store = MEMORY",
    f"journal_size_limit = {32 * 2**20}",
    "user_version",
)
_PASSING = {
    sqlite3.SQLITE_BUSY: "another process has held its write lock for too long; find it with fuser, or try again",
    sqlite3.SQLITE_FULL: "free some disk space and try again",
    sqlite3.SQLITE_IOERR: "check the disk and its free space, and try again",
    sqlite3.SQLITE_CANTOPEN: "check the path, its owner and the limit on open files",
    sqlite3.SQLITE_READONLY: "check the owner and mode of the database, its folder and the files beside it",
    sqlite3.SQLITE_PROTOCOL: "try again",
}


class StoreUnavailable(StoreError):
    """The database cannot be used just now. Nothing was changed, and trying again is safe."""


class Database(sqlite3.Connection):
    """A connection. Inside `read` or `write` it is the transaction that store functions take."""

    path: Path
    busy_seconds: float
    # Of the schema, which every transaction checks. None while it is being found out or changed.
    version: int | None = None
    _files: OpenFiles
    _locks: Locks
    # The path as it was given, if it leads through a symbolic link.
    _link: Path | None = None
    _is_open = False

    def write(self, action: Callable[Concatenate[Database, P], R], *args: P.args, **kwargs: P.kwargs) -> R:
        """Run `action` as one transaction, which is on disk when this returns."""
        return self._keep_trying(lambda until: self._write_once(lambda: action(self, *args, **kwargs), until))

    def read(self, query: Callable[Concatenate[Database, P], R], *args: P.args, **kwargs: P.kwargs) -> R:
        """Run `query` on one snapshot."""
        return self._keep_trying(lambda until: self._read_once(lambda: query(self, *args, **kwargs), until))

    def close(self) -> None:
        with descriptors_lock:
            was_open, self._is_open = self._is_open, False
            if not was_open or self._files.is_inherited:
                return
            try:
                if self._files.connections == 1:
                    self._close_last()
            finally:
                super().close()
                self._locks.close()
                self._files.release()

    def __del__(self) -> None:
        self.close()

    @contextlib.contextmanager
    def savepoint(self) -> Iterator[None]:
        """A part of the transaction that a refusal takes back by itself."""
        self.execute("SAVEPOINT part")
        try:
            yield
        except DurableError:
            self.execute("ROLLBACK TO part")
            raise
        finally:
            if self.in_transaction:
                self.execute("RELEASE part")

    def change_stamp(self) -> object:
        """Differs after any commit. It takes no lock, and so does not notice that the files have gone."""
        return self._files.wal()

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        # Always read to the end: a half-read cursor would keep the WAL from being reset.
        return self.execute(sql, parameters).fetchall()

    def row(self, sql: str, *parameters: object) -> Any:
        rows = self.rows(sql, *parameters)
        return rows[0] if rows else None

    def value(self, sql: str, *parameters: object) -> Any:
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def column(self, sql: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *parameters)]

    def run(self, sql: str, *parameters: object) -> int:
        """Returns the number of rows that were changed."""
        return self.execute(sql, parameters).rowcount

    def run_for(self, sql: str, rows: Sequence[Sequence[object]]) -> None:
        """Run a statement whose `VALUES ...` stands for all of `rows`.

        `executemany` gives up the interpreter lock for each row, and under load waits long to get it back.
        """
        if not rows:
            return
        values, count = list(itertools.chain.from_iterable(rows)), len(rows)
        # Binding a None costs several times as much as a number, so a column of nothing else is not bound.
        width, nulls = len(rows[0]), []
        for place in reversed([place for place, value in enumerate(rows[0]) if value is None]):
            if values[place::width].count(None) == count:
                del values[place::width]
                width -= 1
                nulls.append(place)
        start, columns = 0, (len(rows[0]), *nulls)
        while start < count:
            # Few different sizes, so that the prepared statements stay cached.
            size = _SIZES[min(count - start, _MOST_ROWS)]
            self.execute(_with_values(sql, size, *columns), values[start * width : (start + size) * width])
            start += size

    def _keep_trying(self, attempt: Callable[[float], R]) -> R:
        if not self._is_open or self._files.is_inherited:
            raise StoreError(f"the connection to {self.path} is closed, or is that of the parent process")
        now = time.monotonic()
        deadline = now + self.busy_seconds
        self._locks.renew(now)
        try:
            while True:
                try:
                    return attempt(deadline)
                except (sqlite3.Error, Busy) as error:
                    # Only the taking of a lock can be busy, so nothing of the transaction has happened yet.
                    if _code_of(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                        self._check_files()
                        raise _explain(error, self.path) from error
                    time.sleep(POLL_SECONDS)
        except Replaced:
            self._let_go()
            raise

    def _read_once(self, query: Callable[[], R], deadline: float) -> R:
        try:
            self._take(self._locks.begin_read, deadline)
            self._check_files()
            return self._between("BEGIN", query)
        finally:
            self._locks.read.release()

    def _write_once(self, action: Callable[[], R], deadline: float) -> R:
        try:
            self._take(self._locks.begin_write, deadline)
            before = self._check_files()
            result = self._between("BEGIN IMMEDIATE", action)
            try:
                after = self._check_files()
            except StoreUnavailable as error:  # it is committed, so this must not invite another try
                raise StoreError(error.message, error.hint) from error
            if after.frames >= _CHECKPOINT_FRAMES or after.copied != after.copying:
                self._checkpoint(_patience_with_readers(before, after))
            return result
        finally:
            self._locks.write.release()

    def _take(self, lock: Callable[[float], None], deadline: float) -> None:
        try:
            lock(deadline)
        except OSError as error:
            self._check_files()
            raise _explain(error, self.path) from error

    def _between(self, begin: str, function: Callable[[], R]) -> R:
        try:
            self.execute(begin)
            schema.check_unchanged(self)
            result = function()
            self.execute("COMMIT")
        except BaseException:
            self.rollback()
            raise
        return result

    def _check_files(self) -> Wal:
        try:
            if self._link and self._link.exists() and not self._link.samefile(self._files.path):
                raise replaced(f"{self._link} was pointed at another file")
            return self._files.check()
        except OSError as error:
            raise _explain(error, self.path) from error

    def _checkpoint(self, seconds: float) -> None:
        """With the write lock. If it cannot be done now, the WAL keeps everything until a later one."""
        with (
            contextlib.suppress(Busy, OSError, sqlite3.Error, Replaced),
            self._locks.without_readers(time.monotonic() + seconds),
        ):
            self.rows("PRAGMA wal_checkpoint(PASSIVE)")
            self._files.check()  # which notes what the database looks like now

    def _let_go(self) -> None:
        """Save what was acknowledged into the file that it belongs to, and spare the one that replaces it."""
        if not self._files.loss:
            return
        deadline = time.monotonic() + _LET_GO_SECONDS
        with contextlib.suppress(Busy, OSError), self._locks.write.held(fcntl.LOCK_EX, deadline):
            if self._files.needs_checkpoint:
                self._checkpoint(_LET_GO_SECONDS)
            self._files.clear_away()

    def _close_last(self) -> None:
        """SQLite deletes the WAL by its name, so it may only while that is ours, and while nobody is opening it."""
        try:
            self._files.check()
            with self._locks.gate.held(fcntl.LOCK_EX, time.monotonic() + _TIDY_SECONDS):
                self._files.let_sqlite_tidy()
                super().close()
        except Replaced:
            self._let_go()
        except (Busy, OSError):
            pass


Transaction = Database


def open_database(
    path: Path,
    *,
    create: bool = False,
    group: str | None = None,
    busy_seconds: float = BUSY_SECONDS,
    outdated: bool = False,
) -> Database:
    """Connect. A file that is not ours, or too new, is left untouched.

    One with an earlier schema raises `Outdated`, unless `outdated` asks for it as it is, to copy or migrate it.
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
        _prepare(database, create, outdated)
    except BaseException as error:
        if database:
            database.close()
        if isinstance(error, sqlite3.Error | OSError | Busy):
            raise _explain(error, path) from error
        raise
    return database


def tune_for_engine(database: Database) -> None:
    database.rows("PRAGMA cache_size = -16000")


def _ensure_exists(path: Path, create: bool, group: str | None) -> None:
    try:
        os.stat(path)
    except PermissionError:
        raise files.no_access(path) from None
    except OSError:
        if not create:
            raise schema.missing(path) from None
        files.create(path, group)


def _connect(path: Path, create: bool, busy_seconds: float) -> Database:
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
            cached_statements=_CACHED_STATEMENTS,
            factory=Database,
        )
        database.path, database.busy_seconds = path, busy_seconds
        database._files, database._locks, database._is_open = held, locks, True
        database._link = None if real == path.absolute() else path.absolute()
        on_failure.pop_all()
    return database


def _hold(held: OpenFiles, locks: Locks, path: Path, create: bool, deadline: float) -> None:
    header = held.header()
    schema.check_header(header, path)
    if not header and not create:
        raise schema.missing(path)
    held.wait_until_matched()
    while not _is_in_wal_mode(held):
        # With short waits, because whoever has made the switch may go on to hold the lock for long.
        try:
            with locks.write.held(fcntl.LOCK_EX, 0):
                if not _is_in_wal_mode(held):
                    _switch_to_wal(held.path)
                break
        except (sqlite3.Error, Busy) as error:
            if _code_of(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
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


def _prepare(database: Database, create: bool, outdated: bool) -> None:
    def configure(deadline: float) -> None:
        # The first read builds the index if there is none, which is a write as far as others are concerned.
        locks = database._locks
        try:
            (locks.begin_read if database._check_files().is_indexed else locks.begin_write)(deadline)
            for pragma in _PRAGMAS:
                database.rows(f"PRAGMA {pragma}")
        finally:
            locks.read.release()
            locks.write.release()

    database._keep_trying(configure)
    version = database.read(schema.version_of)
    if version == 0:
        if not create:
            raise schema.missing(database.path)
        database.write(_make_schema)
        version = database.read(schema.version_of)
    if version < schema.NEWEST and not outdated:
        raise schema.outdated(database.path, version)
    database.version = version


def _make_schema(tx: Transaction) -> None:
    if not schema.version_of(tx):  # another process, perhaps of another release, may have been quicker
        schema.migrate(tx)


def _patience_with_readers(before: Wal, after: Wal) -> float:
    """Only the commit that doubles the WAL waits, so a long read such as a backup holds up few of them."""
    was, now = before.frames // _CHECKPOINT_FRAMES, after.frames // _CHECKPOINT_FRAMES
    has_doubled = now.bit_length() > was.bit_length() or after.salt != before.salt
    return min(now * _READERS_SECONDS, _MOST_READERS_SECONDS) if has_doubled else 0


@functools.lru_cache(maxsize=_CACHED_STATEMENTS)
def _with_values(sql: str, count: int, width: int, *nulls: int) -> str:
    places = itertools.count(1)
    row = ["NULL" if place in nulls else f"?{next(places) if count == 1 else ''}" for place in range(width)]
    if count == 1 and _FROM_VALUES in sql:  # which would build two temporary tables
        return re.sub(
            r"new\.column(\d+)", lambda found: row[int(found[1]) - 1], sql.replace(_FROM_VALUES, "")
        )
    return sql.replace("VALUES ...", "VALUES " + ",".join([f"({','.join(row)})"] * count))


def _code_of(error: Exception) -> int:
    if isinstance(error, Busy):
        return sqlite3.SQLITE_BUSY
    if isinstance(error, OSError):
        return sqlite3.SQLITE_FULL if error.errno == errno.ENOSPC else sqlite3.SQLITE_CANTOPEN
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _explain(error: Exception, path: Path) -> StoreError:
    code = _code_of(error)
    if code == sqlite3.SQLITE_NOTADB:
        return schema.foreign(path)
    if code in _PASSING:
        return StoreUnavailable(f"cannot use the database {path}: {error}", _PASSING[code])
    hint = "restore it from a backup" if code == sqlite3.SQLITE_CORRUPT else ""
    return StoreError(f"cannot use the database {path}: {error}", hint)
