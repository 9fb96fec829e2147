"""A client's connections to the database."""

from __future__ import annotations

import os
import threading
import time
import weakref
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from durable_cli.client.migration import open_current
from durable_cli.locks.presence import Presences
from durable_cli.model.times import Clock, wall_clock
from durable_cli.settings import Settings
from durable_cli.store.database import Database, Transaction
from durable_cli.store.open_files import Replaced, replaced

P = ParamSpec("P")
R = TypeVar("R")


class _Connection:
    """Opened on first use, and again after a fork or `close`."""

    def __init__(self, settings: Settings, has_opened: threading.Event) -> None:
        self._settings = settings
        self._has_opened = has_opened
        self._database: Database | None = None
        self.lock = threading.RLock()
        with _forking:
            _connections.add(self)

    def get(self, *, create: bool = False) -> Database:
        if self._database is None:
            if create and self._has_opened.is_set() and not os.path.exists(self._settings.db):
                raise replaced(f"{self._settings.db} was deleted or moved")
            self._database = open_current(self._settings, create=create)
            self._has_opened.set()
        return self._database

    def close(self) -> None:
        with self.lock:
            database, self._database = self._database, None
            if database:
                database.close()


class Session:
    """Reads have a connection of their own, so they never wait behind a write that waits for the lock."""

    def __init__(
        self, settings: Settings, clock: Clock = wall_clock, *, beside: Session | None = None
    ) -> None:
        self.settings = settings
        self.clock = clock
        self.presences = Presences(settings.db)
        # Once a database has been opened, no empty one is made in its place, which would hide its loss.
        self._has_opened: threading.Event = beside._has_opened if beside else threading.Event()
        self._reader = _Connection(settings, self._has_opened)
        self._writer = _Connection(settings, self._has_opened)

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
            with self._writer.lock:
                database = self._writer.get(create=create)
                result = database.write(lambda tx: action(tx, self.clock()))
        except Replaced:
            self._let_go()
            raise
        self.wake_engines()
        return result

    def change_stamp(self) -> object:
        """Differs from an earlier one if anybody has committed since, and anyway after a second."""
        with self._reader.lock:
            return self._reader.get().change_stamp(), int(time.monotonic())

    def wake_engines(self) -> bool:
        """True if an engine is running on the database."""
        return self.presences.wake_all()

    def close(self) -> None:
        self._let_go()
        self._has_opened.clear()

    def _let_go(self) -> None:
        """The next call opens whatever is at the path then."""
        self._reader.close()
        self._writer.close()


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
