"""Connections and transactions. Nothing outside this package sees an error of SQLite's."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from durable_cli.model.problems import DurableError, StoreError
from durable_cli.store import files, schema

P = ParamSpec("P")
R = TypeVar("R")

BUSY_SECONDS = 30.0
OLDEST_SQLITE = (3, 35)
_CACHED_STATEMENTS = 256
_LOCK_POLL_SECONDS = 0.0003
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

    def write(self, action: Callable[Concatenate[Database, P], R], *args: P.args, **kwargs: P.kwargs) -> R:
        """Run `action` as one transaction, which is on disk when this returns."""
        return self._transact("BEGIN IMMEDIATE", action, args, kwargs)

    def read(self, query: Callable[Concatenate[Database, P], R], *args: P.args, **kwargs: P.kwargs) -> R:
        """Run `query` on one snapshot."""
        return self._transact("BEGIN", query, args, kwargs)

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

    def change_stamp(self) -> int:
        """A number that changes whenever another connection commits."""
        if not self.in_transaction:
            return self.read(Database.change_stamp)
        return int(self.value("PRAGMA data_version"))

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
        # Binding a None costs several times as much as a number, so a column of nothing else is not bound.
        bound = tuple([column.count(None) < len(rows) for column in zip(*rows, strict=True)])
        values = list(itertools.compress(itertools.chain.from_iterable(rows), itertools.cycle(bound)))
        start, width = 0, sum(bound)
        # Few different sizes, so that the prepared statements stay cached.
        for size in (64, 16, 4, 2, 1):
            while len(rows) - start >= size:
                self.execute(_with_values(sql, size, bound), values[start * width : (start + size) * width])
                start += size

    def _transact(self, begin: str, function: Callable[..., R], args: Any, kwargs: Any) -> R:
        deadline = None
        while True:
            try:
                return self._try_once(begin, function, args, kwargs)
            except sqlite3.Error as error:
                # Only the taking of a lock can be busy, so nothing of the transaction has happened yet.
                deadline = deadline or time.monotonic() + self.busy_seconds
                if _code_of(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise _explain(error, self.path) from error
                time.sleep(_LOCK_POLL_SECONDS)

    def _try_once(self, begin: str, function: Callable[..., R], args: Any, kwargs: Any) -> R:
        try:
            self.execute(begin)
            result = function(self, *args, **kwargs)
            self.execute("COMMIT")
        except BaseException:
            self.rollback()
            raise
        return result


Transaction = Database


def open_database(
    path: Path, *, create: bool = False, group: str | None = None, busy_seconds: float = BUSY_SECONDS
) -> Database:
    """Connect, and bring the schema up to date. A file that is not ours, or too new, is left untouched."""
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise StoreError(
            f"this Python has SQLite {sqlite3.sqlite_version}", "use one with SQLite 3.35 or later"
        )
    _ensure_exists(path, create, group)
    files.check_access(path)
    database = None
    try:
        database = sqlite3.connect(
            f"{path.absolute().as_uri()}?mode=rw",
            uri=True,
            timeout=busy_seconds,
            isolation_level=None,
            check_same_thread=False,
            cached_statements=_CACHED_STATEMENTS,
            factory=Database,
        )
        database.path, database.busy_seconds = path, busy_seconds
        _prepare(database, create)
        # SQLite's own wait sleeps ever longer, and so misses the gaps between another process's transactions.
        database.rows("PRAGMA busy_timeout = 0")
    except BaseException as error:
        if database:
            database.close()
        if isinstance(error, sqlite3.Error):
            raise _explain(error, path) from error
        raise
    return database


def tune_for_engine(database: Database) -> None:
    """Only the engine's connection checkpoints: before SQLite 3.51.3, a checkpoint that races with another
    connection's reset of the WAL can lose a commit."""
    database.rows("PRAGMA wal_autocheckpoint = 1000")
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


def _prepare(database: Database, create: bool) -> None:
    for pragma in (
        "wal_autocheckpoint = 0",
        "synchronous = FULL",
        "fullfsync = ON",
        "temp_store = MEMORY",
        f"journal_size_limit = {32 * 2**20}",
    ):
        database.rows(f"PRAGMA {pragma}")
    version = database.read(schema.version_of)
    if version == 0 and not create:
        raise schema.missing(database.path)
    if database.value("PRAGMA journal_mode") != "wal":
        _switch_to_wal(database)
    if version < schema.NEWEST:
        database.write(schema.migrate)


def _switch_to_wal(database: Database) -> None:
    # This switch ignores the busy timeout, and auto_vacuum can be set only before it.
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            database.rows("PRAGMA auto_vacuum = INCREMENTAL")
            database.rows("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if _code_of(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.005)


@functools.lru_cache(maxsize=_CACHED_STATEMENTS)
def _with_values(sql: str, count: int, bound: tuple[bool, ...]) -> str:
    row = ",".join("?" if each else "NULL" for each in bound)
    return sql.replace("VALUES ...", "VALUES " + ",".join([f"({row})"] * count))


def _code_of(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _explain(error: sqlite3.Error, path: Path) -> StoreError:
    code = _code_of(error)
    if code == sqlite3.SQLITE_NOTADB:
        return schema.foreign(path)
    if code in _PASSING:
        return StoreUnavailable(f"cannot use the database {path}: {error}", _PASSING[code])
    hint = "restore it from a backup" if code == sqlite3.SQLITE_CORRUPT else ""
    return StoreError(f"cannot use the database {path}: {error}", hint)
