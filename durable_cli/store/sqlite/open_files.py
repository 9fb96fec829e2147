"""A process's hold on a database, its WAL and the WAL's index: it keeps them in place, and notices if they go.

For as long as a connection is open, SQLite has a read lock on the database and one on the index. Without the
first, the next process to close deletes the live WAL. Without the second, the next to open empties the index.
Both are lost when any code closes those files, so they are doubled here by open file description (OFD) locks,
which are not. The offsets are those of https://sqlite.org/walformat.html and /fileformat.html.

Python has OFD locks only on Linux. On macOS a `flock` counts against POSIX locks, so one on the database does
for the first. One on the index would stop every writer, so there the second is not doubled.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
import struct
import sys
import time
import zlib
from io import FileIO
from pathlib import Path
from typing import NamedTuple

from durable_cli.model.problems import StoreError
from durable_cli.store.sqlite import files
from durable_cli.store.sqlite.locking import POLL_SECONDS, Busy

# Each is a start and a length.
_DATABASE_IS_OPEN = (0x40000002, 510)
_INDEX_IS_OPEN = (128, 1)
# SQLite locks this byte in none of the three files. We do in all, to show that they are in use together.
_IN_USE = (0x40000200, 1)

_FLOCK = struct.Struct("hhqqi4x")
_INDEX = struct.Struct("=12x?xHI12x8s56xI28xI")
_WAL_HEADER, _FRAME_HEADER = 32, 24
# An engine looks at its files each second, and lets go of them if they have changed.
_LET_GO_SECONDS = 3.0


class Replaced(StoreError):
    """The files that a connection has open are no longer the database."""


class Wal(NamedTuple):
    """What the index says of the WAL. The salt changes whenever the WAL starts over."""

    is_indexed: bool = False
    page_size: int = 0
    frames: int = 0
    salt: bytes = b""
    copied: int = 0
    copying: int = 0

    @property
    def size(self) -> int:
        return self.frames and _WAL_HEADER + self.frames * (_FRAME_HEADER + self.page_size)

    @property
    def checkpoints(self) -> bytes:
        """Differs after each checkpoint. It is empty during one, and while the WAL has never been written."""
        is_known = self.is_indexed and self.copied == self.copying and any(self.salt)
        return self.salt + self.copied.to_bytes(4) if is_known else b""


class _File:
    def __init__(self, path: Path, descriptor: int) -> None:
        self.path, self.descriptor, self.identity = str(path), descriptor, os.fstat(descriptor)
        self._link = f"/proc/self/fd/{descriptor}"

    @property
    def is_in_place(self) -> bool:
        return files.is_at(self.path, self.identity)

    def has_its_name(self) -> bool:
        """False also where the system does not say. Unlike `stat`, this does not make the next write a slow one:
        once a file's time has been read, Linux stores a new one with that write."""
        try:
            return os.readlink(self._link) == self.path
        except OSError:
            return False

    def find_loss(self) -> str | None:
        try:
            found = os.stat(self.path)
        except (FileNotFoundError, NotADirectoryError):
            return f"{self.path} was deleted or moved"
        is_same = found.st_ino == self.identity.st_ino and found.st_dev == self.identity.st_dev
        return None if is_same else f"{self.path} was replaced"


class OpenFiles:
    """Shared by a process's connections, because closing these descriptors drops SQLite's locks too.

    The caller holds `descriptors_lock` to make, share or release one.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.connections = 1
        self.loss: str | None = None
        self.is_inherited = False
        self._database = _File(path, os.open(path, os.O_RDWR))
        self._files = [self._database]
        self._seen = b""
        self._is_overwritten = False
        _open.append(self)

    @staticmethod
    def share(path: Path) -> OpenFiles | None:
        """Count one more connection on this process's hold of the files that are at `path` now, if it has one."""
        for each in list(_open):
            if each.path == path and not each.loss and all(file.is_in_place for file in each._files):
                each.connections += 1
                if each in _open:  # the garbage collector may just have closed its last connection
                    return each
        return None

    def header(self) -> bytes:
        return os.pread(self._database.descriptor, 100, 0)

    def wait_until_matched(self) -> None:
        """A database that is paired with the WAL or the index of another is corrupted by the first write."""
        deadline = time.monotonic() + _LET_GO_SECONDS
        while len({_is_in_use(path) for path in files.with_wal(self.path)}) > 1:
            if time.monotonic() > deadline:
                raise Replaced(
                    f"{self.path} or its -wal or -shm file was deleted or replaced, "
                    "and another process still has the old one open",
                    f"stop or restart that process, and try again; `fuser {self.path}*` names it",
                )
            time.sleep(0.01)

    def hold(self, deadline: float) -> None:
        """Before SQLite first reads the files, so that there is no moment with only its own locks."""
        while not _keep_open(self._database.descriptor):
            _pause(deadline)
        for path in files.with_wal(self.path)[1:]:
            self._files.append(_File(path, files.open_or_make(path, os.O_RDWR, self.path)))
        _, self._wal, self._index = self._files
        if sys.platform == "linux":
            # As SQLite does: an index that nobody has open may be left from a crash, and is built again.
            if _lock(self._index.descriptor, fcntl.F_WRLCK, _INDEX_IS_OPEN):
                os.ftruncate(self._index.descriptor, 0)
            while not _lock(self._index.descriptor, fcntl.F_RDLCK, _INDEX_IS_OPEN):
                _pause(deadline)
            self._mark(fcntl.F_RDLCK)

    def wal(self) -> Wal:
        index = os.pread(self._index.descriptor, _INDEX.size, 0)
        return Wal._make(_INDEX.unpack(index)) if len(index) == _INDEX.size else Wal()

    def check(self) -> Wal:
        """Raise unless what is written through these files is what the next process to open them will read."""
        if not self.loss:
            wal = self.wal()
            if not (loss := self._find_loss(wal)):
                return wal
            self.loss = loss
        raise replaced(self.loss)

    @property
    def needs_checkpoint(self) -> bool:
        """After a loss: whether the WAL has been parted from its database, and can still be copied into it."""
        if self._is_overwritten or os.fstat(self._wal.descriptor).st_size < self.wal().size:
            return False
        if not self._database.is_in_place:
            return True
        try:
            return (
                os.stat(self._wal.path).st_size == 0
            )  # or else another has been begun, on the pages as they are
        except FileNotFoundError:
            return True

    def clear_away(self) -> None:
        """After a loss: leave nothing of ours that SQLite would apply to whatever is at the path now."""
        if self._wal.is_in_place and (self._is_overwritten or not self._database.is_in_place):
            if (wal := self.wal()).copied < wal.frames:
                kept = files.beside(self.path, f"wal-{wal.salt.hex()}")
                kept.touch(mode=0o600)
                shutil.copyfile(self._wal.path, kept)
            if self._is_overwritten:
                os.ftruncate(self._wal.descriptor, 0)  # so that no other process checkpoints it
            os.unlink(self._wal.path)
        if self._index.is_in_place:
            os.unlink(self._index.path)
        self._mark(fcntl.F_UNLCK)

    def let_sqlite_tidy(self) -> None:
        """Let the next close fold the WAL into the database and delete it, if no other process has it open."""
        if sys.platform == "linux":
            _lock(self._database.descriptor, fcntl.F_UNLCK, _DATABASE_IS_OPEN)
            # Newer releases of SQLite also look at the index, and would take this lock for another process's.
            _lock(self._index.descriptor, fcntl.F_UNLCK, _INDEX_IS_OPEN)
        else:
            fcntl.flock(self._database.descriptor, fcntl.LOCK_UN)

    def release(self) -> None:
        self.connections -= 1
        if not self.connections:
            self._close()

    def _close(self) -> None:
        _open.remove(self)
        while self._files:
            os.close(self._files.pop().descriptor)

    def _find_loss(self, wal: Wal) -> str | None:
        for file in self._files:
            if not (file is self._wal and file.has_its_name()) and (loss := file.find_loss()):
                return loss
        # The index is read again, here and below, in case another program has just made a checkpoint.
        if os.lseek(self._wal.descriptor, 0, os.SEEK_END) < wal.size and self.wal() == wal:
            return f"{self._wal.path} was cut short"
        if self._sees_overwrite(wal.checkpoints):
            self._is_overwritten = True
            return f"{self.path} was overwritten"
        return None

    def _sees_overwrite(self, checkpoints: bytes) -> bool:
        """`cp` writes into the file that is there. Otherwise its header changes only in a checkpoint.

        What was last seen is also kept in a file, for processes that come later or have been idle.
        """
        now = checkpoints + self.header()
        if not checkpoints or now == self._seen:
            return False
        if not self._seen.startswith(checkpoints):
            self._seen = self._recall()
        if self.wal().checkpoints != checkpoints:
            return False
        if self._seen.startswith(checkpoints):
            return now != self._seen
        self._seen = now
        with contextlib.suppress(OSError), self._open_record() as record:
            record.write(self._seal(now) + now)
        return False

    def _recall(self) -> bytes:
        with contextlib.suppress(OSError), self._open_record() as record:
            seal, seen = record.read(4), record.read()
            if seal == self._seal(seen):
                return seen
        return b""

    def _open_record(self) -> FileIO:
        # Not `open`, which is gone by the time that the interpreter's exit closes a client.
        return FileIO(files.open_or_make(files.beside(self.path, "seen"), os.O_RDWR, self.path), "r+")

    def _seal(self, seen: bytes) -> bytes:
        """Tells a record that is half written, or was copied along with the folder."""
        return zlib.crc32(seen, self._database.identity.st_ino & 0xFFFFFFFF).to_bytes(4)

    def _mark(self, kind: int) -> None:
        if sys.platform == "linux":
            for file in self._files:
                _lock(file.descriptor, kind, _IN_USE)


def replaced(loss: str) -> Replaced:
    return Replaced(
        f"{loss} while the database was in use, so this process has let go of it",
        "stop all that uses the database, put the right file or a backup in its place, and start again",
    )


def _keep_open(database: int) -> bool:
    if sys.platform == "linux":
        return _lock(database, fcntl.F_RDLCK, _DATABASE_IS_OPEN)
    try:
        fcntl.flock(database, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _lock(descriptor: int, kind: int, where: tuple[int, int]) -> bool:
    try:
        fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, _FLOCK.pack(kind, os.SEEK_SET, *where, 0))
    except BlockingIOError:
        return False
    return True


def _is_in_use(path: Path) -> bool:
    if sys.platform == "linux":
        with contextlib.suppress(FileNotFoundError), FileIO(path) as file:
            found = fcntl.fcntl(file, fcntl.F_OFD_GETLK, _FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, *_IN_USE, 0))
            return bool(_FLOCK.unpack(found)[0] != fcntl.F_UNLCK)
    return False


def _pause(deadline: float) -> None:
    if time.monotonic() > deadline:
        raise Busy
    time.sleep(POLL_SECONDS)


_open: list[OpenFiles] = []


def _close_in_child() -> None:
    for each in list(_open):
        each.is_inherited = True
        each._close()


os.register_at_fork(after_in_child=_close_in_child)
