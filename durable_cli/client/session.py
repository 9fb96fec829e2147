"""A client's connections to the database."""

from __future__ import annotations

import os
import threading
import time
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from durable_cli.client.migration import open_current
from durable_cli.locks.presence import presences_of
from durable_cli.model.problems import InputError
from durable_cli.model.records.engines import EngineRecord
from durable_cli.model.times import Clock
from durable_cli.settings import Settings
from durable_cli.store import engines
from durable_cli.store.database import EVERYONE, SOON, Database, Transaction
from durable_cli.store.errors import OutcomeUnknown, StoreUnavailable
from durable_cli.store.opening import clock_of
from durable_cli.store.sqlite.open_files import Replaced, replaced

P = ParamSpec("P")
R = TypeVar("R")


class _Connection:
    """Opened on first use, and again after a fork or `close`."""

    def __init__(self, settings: Settings, has_opened: threading.Event, busy_seconds: float | None) -> None:
        self._settings = settings
        self._busy_seconds = busy_seconds
        self._has_opened = has_opened
        self._database: Database | None = None
        self.lock = threading.RLock()
        self.is_in_write = False
        with _forking:
            _connections.add(self)

    def get(self, *, create: bool = False) -> Database:
        if self._database is None:
            location, is_first = self._settings.db, not self._has_opened.is_set()
            if create and not is_first and isinstance(location, Path) and not os.path.exists(location):
                raise replaced(f"{location} was deleted or moved")
            self._database = open_current(
                self._settings, create=create and (is_first or isinstance(location, Path))
            )
            self._database.busy_seconds = self._busy_seconds or self._database.busy_seconds
            self._has_opened.set()
        return self._database

    def write(self, action: Callable[[Transaction], R], *, create: bool) -> R:
        with self.lock:
            # It would roll back the open transaction, whose action would go on without one.
            if self.is_in_write:
                raise InputError(
                    "a client cannot write in the middle of another write on the same thread; nothing was changed",
                    "in a signal's handler, a finalizer or a validator, hand the call to another thread",
                )
            try:
                self.is_in_write = True
                database = self.get(create=create)
                result = _write_once(database, action)
                database.announce(EVERYONE)
                return result
            finally:
                self.is_in_write = False

    def close(self) -> None:
        with self.lock:
            database, self._database = self._database, None
            if database:
                database.close()


class Session:
    """Reads have a connection of their own, so they never wait behind a write that waits for the lock."""

    # Whether the latest writes that shared a commit were several. One that went by itself would hold up many.
    has_crowd = False

    def __init__(
        self,
        settings: Settings,
        clock: Clock | None = None,
        *,
        beside: Session | None = None,
        busy_seconds: float | None = None,
    ) -> None:
        self.settings = settings
        self.clock = clock or clock_of(settings.db)
        self.presences = presences_of(settings.db)
        # Once a database has been opened, no empty one is made in its place, which would hide its loss.
        self._has_opened: threading.Event = beside._has_opened if beside else threading.Event()
        self._reader = _Connection(settings, self._has_opened, busy_seconds)
        self._writer = _Connection(settings, self._has_opened, busy_seconds)

    @property
    def can_share(self) -> bool:
        """Whether any writes can go into one transaction: the database is a file that has been found in order.

        On a server, one that waited for a lock would hold up the others, along with the locks that they had taken.
        """
        return self._has_opened.is_set() and isinstance(self.settings.db, Path)

    def read(self, query: Callable[Concatenate[Transaction, P], R], *args: P.args, **kwargs: P.kwargs) -> R:
        try:
            with self._reader.lock:
                return self._reader.get().read(query, *args, **kwargs)
        except Replaced:
            self._let_go()
            raise

    def write(self, action: Callable[[Transaction, int], R], *, create: bool = False) -> R:
        """Run `action(tx, now)` and wake the engines. The time is read once the write lock is held."""
        try:
            result = self._writer.write(lambda tx: action(tx, self.clock()), create=create)
        except Replaced:
            self._let_go()
            raise
        self.presences.wake_all()
        return result

    def write_within(self, connection: object, action: Callable[[Transaction, int], R]) -> R:
        """Like `write`, as a part of the caller's own transaction on `connection`."""
        if isinstance(self.settings.db, Path):
            raise InputError(
                f"connection= needs durable to be on PostgreSQL, and {self.settings.db} is a SQLite file",
                "leave it out and make the call once your transaction has committed, or set db to a postgresql:// URL",
            )
        from durable_cli.store.postgres.guest import fingerprint, write_as_guest

        with self._writer.lock:
            own = self._writer.get(create=True).read(fingerprint)
        result = write_as_guest(connection, self.settings.db, own, lambda tx: action(tx, self.clock()))
        with self._writer.lock:
            self._writer.get().announce(SOON)
        return result

    def is_reached_by(self, connection: object) -> bool:
        """Whether `write_within` can work on that connection to a PostgreSQL server."""
        from durable_cli.store.postgres.guest import fingerprint, reaches

        with self._writer.lock:
            own = self._writer.get(create=True).read(fingerprint)
        return not isinstance(self.settings.db, Path) and reaches(connection, self.settings.db, own)

    def wake_engines(self) -> None:
        with self._writer.lock:
            self._writer.get().announce(EVERYONE)

    @property
    def is_writing(self) -> bool:
        """Whether other threads are. They cannot be while this one is in a write."""
        if not self._writer.lock.acquire(blocking=False):
            return True
        try:
            return self.has_crowd and not self._writer.is_in_write
        finally:
            self._writer.lock.release()

    def change_stamp(self) -> object:
        """Differs from an earlier one if anybody has committed since, and anyway after a second."""
        with self._reader.lock:
            return self._reader.get().change_stamp(), int(time.monotonic())

    def live_engines(self, tx: Transaction) -> list[EngineRecord]:
        silent = tx.silent_engines()
        return [
            each for each in engines.roster(tx) if each.token not in silent and self.presences.is_alive(each)
        ]

    def has_engine(self) -> bool:
        if isinstance(self.settings.db, Path):
            return self.presences.wake_all()
        return bool(self.read(self.live_engines))

    def close(self) -> None:
        self._let_go()
        self._has_opened.clear()

    def _let_go(self) -> None:
        """The next call opens whatever is at the path then."""
        self._reader.close()
        self._writer.close()


class OpenTransaction(Session):
    """Stands for a session inside one of its writes, so that several calls of a client commit together."""

    def __init__(self, session: Session, tx: Transaction, now: int) -> None:
        self.settings, self.clock, self.presences = session.settings, session.clock, session.presences
        self._tx, self._now = tx, now

    def read(self, query: Callable[Concatenate[Transaction, P], R], *args: P.args, **kwargs: P.kwargs) -> R:
        return query(self._tx, *args, **kwargs)

    def write(self, action: Callable[[Transaction, int], R], *, create: bool = False) -> R:
        return action(self._tx, self._now)

    @property
    def is_writing(self) -> bool:
        return False


def _write_once(database: Database, action: Callable[[Transaction], R]) -> R:
    """If the connection is lost at the commit, find out what came of it before trying again."""
    while True:
        try:
            return database.write(action)
        except OutcomeUnknown as doubt:
            try:
                if doubt.was_committed():
                    return doubt.result  # type: ignore[no-any-return]
            except StoreUnavailable:
                raise doubt from None


# A connection that crosses a fork corrupts SQLite's record of its locks, and web servers do fork after import.
_connections: weakref.WeakSet[_Connection] = weakref.WeakSet()
_held_for_fork: list[_Connection] = []
_forking = threading.RLock()


def _before_fork() -> None:
    _forking.acquire()
    for connection in list(_connections):
        connection.lock.acquire()
        _held_for_fork.append(connection)
        connection.close()


def _after_fork() -> None:
    while _held_for_fork:
        _held_for_fork.pop().lock.release()
    _forking.release()


os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
