"""Locks of our own around every transaction and checkpoint.

SQLite's are POSIX locks, and a process loses all of those on a file when any of its code closes that file, as a
step does that archives its folder. A `flock` belongs to one descriptor, so nothing else can drop it.

A write holds `write`, and a read shares `read`. A checkpoint holds both, so it never moves a page under a reader
and never meets a commit, which before SQLite 3.51.3 can lose that commit. Any connection may therefore
checkpoint. Readers pass through `gate`, which a checkpoint shuts so that a stream of them cannot keep it out.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import threading
import time
import weakref
from collections.abc import Iterator
from pathlib import Path

from durable_cli.store.sqlite import files

POLL_SECONDS = 0.0003
_FIRST_POLL_SECONDS = 0.00002
_RENEW_SECONDS = 1.0

# Held while descriptors are opened or closed, so that a forked child knows of each one that it has.
descriptors_lock = threading.RLock()


class Busy(Exception):
    """A lock was not free in time."""

    def __str__(self) -> str:
        return "database is locked"


class Flock:
    def __init__(self, database: Path, suffix: str) -> None:
        self._database, self._path = database, files.beside(database, suffix)
        self._descriptor = -1

    def acquire(self, mode: int, deadline: float) -> None:
        if self._descriptor < 0:
            with descriptors_lock:
                self._descriptor = files.open_or_make(self._path, os.O_RDONLY, self._database)
                _flocks.add(self)
        pause = _FIRST_POLL_SECONDS
        while True:
            try:
                return fcntl.flock(self._descriptor, mode | fcntl.LOCK_NB)
            except BlockingIOError:
                # A flock that waits cannot be given a time limit.
                if time.monotonic() >= deadline:
                    raise Busy from None
                time.sleep(pause)
                pause = min(pause * 1.25, POLL_SECONDS)

    def release(self) -> None:
        if self._descriptor >= 0:
            fcntl.flock(self._descriptor, fcntl.LOCK_UN)

    @contextlib.contextmanager
    def held(self, mode: int, deadline: float) -> Iterator[None]:
        try:
            self.acquire(mode, deadline)
            yield
        finally:
            self.release()

    def close_if_deleted(self) -> None:
        if self._descriptor >= 0 and not files.is_at(self._path, os.fstat(self._descriptor)):
            self.close()

    def close(self) -> None:
        with descriptors_lock:
            descriptor, self._descriptor = self._descriptor, -1
            if descriptor >= 0:
                os.close(descriptor)


class Locks:
    """One connection's. Each has its own descriptors, so threads keep each other out as processes do."""

    def __init__(self, database: Path) -> None:
        self._all = self.write, self.read, self.gate = [Flock(database, name) for name in files.LOCKS]
        self._renewed_at = time.monotonic()

    def begin_write(self, deadline: float) -> None:
        self.write.acquire(fcntl.LOCK_EX, deadline)

    def begin_read(self, deadline: float) -> None:
        try:
            self.gate.acquire(fcntl.LOCK_SH, deadline)
            self.read.acquire(fcntl.LOCK_SH, deadline)
        finally:
            self.gate.release()

    @contextlib.contextmanager
    def without_readers(self, deadline: float) -> Iterator[None]:
        with self.gate.held(fcntl.LOCK_EX, deadline), self.read.held(fcntl.LOCK_EX, deadline):
            yield

    def renew(self, now: float) -> None:
        """Between transactions: a lock file that was deleted keeps no newcomer out, so move to the new one."""
        if now - self._renewed_at > _RENEW_SECONDS:
            self._renewed_at = now
            for lock in self._all:
                lock.close_if_deleted()

    def close(self) -> None:
        for lock in self._all:
            lock.close()


_flocks: weakref.WeakSet[Flock] = weakref.WeakSet()


def _close_in_child() -> None:
    # Closing a copy leaves the parent's lock alone. Keeping it would hold the lock after the parent's death.
    for lock in list(_flocks):
        lock.close()
    descriptors_lock.release()


os.register_at_fork(
    before=descriptors_lock.acquire, after_in_parent=descriptors_lock.release, after_in_child=_close_in_child
)
