"""A named pipe beside the database, which other processes ring after they write.

The ring only saves time: the engine's slow poll finds the same work. A pipe, unlike a Unix socket, takes a
path of any length, and opening it tells at once whether anybody listens.
"""

from __future__ import annotations

import contextlib
import os
from pathlib import Path


def ring(path: Path | str) -> bool:
    """True if an engine listens."""
    try:
        pipe = os.open(path, os.O_WRONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    except OSError:
        return False
    with contextlib.suppress(OSError):  # a full pipe has been rung enough
        os.write(pipe, b"!")
    os.close(pipe)
    return True


class Bell:
    """The listening end. Only the holder of the engine's lock makes one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.unlink(missing_ok=True)
        os.mkfifo(path, 0o600)
        # Open for writing too, or it would read as ended whenever no ringer has it open.
        self.descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK)

    @property
    def is_open(self) -> bool:
        return self.descriptor >= 0

    def hush(self) -> None:
        with contextlib.suppress(BlockingIOError):
            os.read(self.descriptor, 65536)

    def remove(self) -> None:
        with contextlib.suppress(OSError):
            if os.path.samestat(os.fstat(self.descriptor), self.path.stat()):  # not a successor's
                self.path.unlink()
        self.close()

    def close(self) -> None:
        if self.is_open:
            os.close(self.descriptor)
            self.descriptor = -1
