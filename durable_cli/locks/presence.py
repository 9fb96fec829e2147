"""How engines on one host know of each other: each has a lock and a wake-up file in one folder.

The system releases the lock when its process dies, so a death is known at once. An engine that lives touches
its lock file as a heartbeat, so one that is frozen is known after a lease.
"""

from __future__ import annotations

import contextlib
import os
import platform
import zlib
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from durable_cli.locks.probe import is_locked
from durable_cli.locks.wakeup import notify
from durable_cli.model.locations import Location, ServerUrl, state_folder
from durable_cli.model.problems import StoreError
from durable_cli.model.records.engines import EngineRecord

if TYPE_CHECKING:
    from durable_cli.locks.engine import EngineLock

_LOCK, _WAKEUP = ".lock", ".wake"
_PATIENCE_SECONDS = 5.0


class Presences:
    """The folder, as anybody sees it."""

    folder: Path

    def new_token(self) -> str:
        return f"{os.getpid()}-{os.urandom(8).hex()}"

    def lock_of(self, token: str) -> Path:
        return self.folder / f"{token}{_LOCK}"

    def wakeup_of(self, token: str) -> Path:
        return self.folder / f"{token}{_WAKEUP}"

    def wake(self, token: str) -> None:
        notify(self.wakeup_of(token))

    def wake_all(self) -> bool:
        """True if any engine listens."""
        return sum(notify(f"{self.folder}/{token}{_WAKEUP}") for token in self._tokens(_WAKEUP)) > 0

    def live_pids(self) -> list[int]:
        """Of every engine that holds its lock, whatever the database says and whichever its format."""
        return [int(token.partition("-")[0]) for token in self._tokens(_LOCK) if self._is_held(token)]

    def is_alive(self, engine: EngineRecord) -> bool:
        """As far as this host can tell. A frozen engine is alive."""
        return self._is_held(engine.token) is not False

    def heartbeat_of(self, token: str) -> int | None:
        try:
            return self.lock_of(token).stat().st_mtime_ns
        except OSError:
            return None

    def sweep(self, registered: Collection[str]) -> None:
        """Delete what engines that have died and been reaped left behind."""
        for token in self._tokens(_LOCK):
            if (
                token not in registered
                and self._is_held(token) is False
                and not _exists(int(token.partition("-")[0]))
            ):
                self.clear(token)

    def clear(self, token: str) -> None:
        for path in (self.wakeup_of(token), self.lock_of(token)):
            with contextlib.suppress(OSError):
                path.unlink()

    def _tokens(self, suffix: str) -> Iterator[str]:
        with contextlib.suppress(OSError):
            for name in os.listdir(self.folder):
                if name.endswith(suffix) and name.partition("-")[0].isdigit():
                    yield name.removesuffix(suffix)

    def _is_held(self, token: str) -> bool | None:
        """None if there is no such file."""
        try:
            descriptor = os.open(self.lock_of(token), os.O_RDONLY | os.O_NOFOLLOW)
        except OSError:
            return None
        try:
            return is_locked(descriptor)
        finally:
            os.close(descriptor)


class FilePresences(Presences):
    def __init__(self, database: Path) -> None:
        self._database = real = database.resolve()
        self.folder = real.with_name(f".{real.name}.engines")

    def new_token(self) -> str:
        return f"{os.getpid()}-{self._database.stat().st_ino}-{os.urandom(4).hex()}"

    def is_alive(self, engine: EngineRecord) -> bool:
        if (is_held := self._is_held(engine.token)) is not None:
            return is_held
        # Its file was deleted, which it will soon mend, or this is a copy of the database that it had.
        if f"-{self._database.stat().st_ino}-" not in engine.token:
            return False
        return engine.host != platform.node() or _exists(engine.pid)


class ServerPresences(Presences):
    """Only of this user's engines on this host. They are woken through the server."""

    def __init__(self, url: ServerUrl) -> None:
        self.folder = state_folder() / f"engines-{zlib.crc32(str(url).encode()):08x}"

    def wake_all(self) -> bool:
        return False


def presences_of(location: Location) -> Presences:
    return FilePresences(location) if isinstance(location, Path) else ServerPresences(location)


class Presence:
    """One engine's own lock. `share` gives a file or folder the database's owner and mode."""

    def __init__(self, presences: Presences, token: str, share: Callable[[Path], None]) -> None:
        self._presences = presences
        self._share = share
        self.token = token
        self._lock = self._take()

    def beat(self) -> None:
        try:
            os.utime(self._lock.path)
        except FileNotFoundError:
            with contextlib.suppress(StoreError):
                old, self._lock = self._lock, self._take()
                old.release()

    def close(self, *, keep_file: bool) -> None:
        """An engine that is still on the roster keeps its file, by which the others know at once that it is dead."""
        if not keep_file:
            self._presences.clear(self.token)
        self._lock.release()

    def _take(self) -> EngineLock:
        from durable_cli.locks.engine import EngineLock  # filelock, which clients can do without

        lock = EngineLock(self._presences.lock_of(self.token))
        with contextlib.suppress(OSError):  # the lock says what is wrong
            self._presences.folder.mkdir(
                mode=0o700, parents=isinstance(self._presences, ServerPresences), exist_ok=True
            )
            self._share(self._presences.folder)
        # Somebody may be looking at it just now.
        if not lock.try_acquire(_PATIENCE_SECONDS):
            raise StoreError(f"cannot lock {lock.path}", "try again")
        self._share(lock.path)
        return lock


def _exists(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True
