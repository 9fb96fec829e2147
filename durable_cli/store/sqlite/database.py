"""A connection's transactions, each within our own locks and between two checks of the files."""

from __future__ import annotations

import contextlib
import fcntl
import math
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from durable_cli.model.problems import StoreError
from durable_cli.store.database import Database
from durable_cli.store.errors import StoreUnavailable
from durable_cli.store.sqlite import schema
from durable_cli.store.sqlite.failures import code_of, explain
from durable_cli.store.sqlite.locking import POLL_SECONDS, Busy, Locks, descriptors_lock
from durable_cli.store.sqlite.open_files import OpenFiles, Replaced, Wal, replaced
from durable_cli.store.sqlite.statements import Statements

P = ParamSpec("P")
R = TypeVar("R")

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


class SqliteDatabase(Statements, Database):
    location: Path
    # Of the schema, which every transaction checks. None while it is being found out or changed.
    version: int | None = None
    takes_moved = False
    # For so long, the check after one commit also serves as that before the next. The files can go between a check
    # and its commit anyway, which the check afterwards finds before anything is acknowledged.
    check_lasts_seconds = 0.0
    _checked_at = -math.inf
    _files: OpenFiles
    _locks: Locks
    # The path as it was given, if it leads through a symbolic link.
    _link: Path | None = None
    _is_open = False

    def attach(self, path: Path, held: OpenFiles, locks: Locks, busy_seconds: float) -> None:
        """Take over the hold on the files."""
        self.location, self.busy_seconds = path, busy_seconds
        self._files, self._locks, self._is_open = held, locks, True
        self._link = None if held.path == path.absolute() else path.absolute()

    def configure(self) -> None:
        def attempt(deadline: float) -> None:
            # The first read builds the index if there is none, which is a write as far as others are concerned.
            locks = self._locks
            try:
                (locks.begin_read if self._check_files().is_indexed else locks.begin_write)(deadline)
                for pragma in _PRAGMAS:
                    self.rows(f"PRAGMA {pragma}")
            finally:
                locks.read.release()
                locks.write.release()

        self._keep_trying(attempt)

    def write(self, action: Callable[Concatenate[Any, P], R], *args: P.args, **kwargs: P.kwargs) -> R:
        return self._keep_trying(lambda until: self._write_once(lambda: action(self, *args, **kwargs), until))

    def read(self, query: Callable[Concatenate[Any, P], R], *args: P.args, **kwargs: P.kwargs) -> R:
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

    def change_stamp(self) -> object:
        """It takes no lock, and so does not notice that the files have gone."""
        return self._files.wal()

    def _keep_trying(self, attempt: Callable[[float], R]) -> R:
        if not self._is_open or self._files.is_inherited:
            raise StoreError(f"the connection to {self.location} is closed, or is that of the parent process")
        now = time.monotonic()
        deadline = now + self.busy_seconds
        self._locks.renew(now)
        try:
            while True:
                try:
                    return attempt(deadline)
                except (sqlite3.Error, Busy) as error:
                    # Only the taking of a lock can be busy, so nothing of the transaction has happened yet.
                    if code_of(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                        self._check_files()
                        raise explain(error, self.location) from error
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
            is_fresh = time.monotonic() < self._checked_at + self.check_lasts_seconds
            before = self._files.wal() if is_fresh else self._check_files()
            result = self._between("BEGIN IMMEDIATE", action)
            try:
                after = self._check_files()
            except StoreUnavailable as error:  # it is committed, so this must not invite another try
                raise StoreError(error.message, error.hint) from error
            self._checked_at = time.monotonic()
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
            raise explain(error, self.location) from error

    def _between(self, begin: str, function: Callable[[], R]) -> R:
        try:
            self.begin(begin)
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
            raise explain(error, self.location) from error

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


def _patience_with_readers(before: Wal, after: Wal) -> float:
    """Only the commit that doubles the WAL waits, so a long read such as a backup holds up few of them."""
    was, now = before.frames // _CHECKPOINT_FRAMES, after.frames // _CHECKPOINT_FRAMES
    has_doubled = now.bit_length() > was.bit_length() or after.salt != before.salt
    return min(now * _READERS_SECONDS, _MOST_READERS_SECONDS) if has_doubled else 0
