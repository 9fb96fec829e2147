"""A lock that an engine holds for as long as it lives."""

from __future__ import annotations

from pathlib import Path

from filelock import FileLock, Timeout

from durable_cli.model.problems import StoreError


class EngineLock:
    """The system releases it when its process dies, so there is never a lease to wait out."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = FileLock(path, thread_local=False, fallback_to_soft=False, preserve_lock_file=True)

    def try_acquire(self, seconds: float = 0) -> bool:
        try:
            self._lock.acquire(timeout=seconds)
        except Timeout:
            return False
        except (OSError, NotImplementedError) as error:
            raise StoreError(
                f"cannot lock {self.path}: {error}",
                "keep the database on a local disk, in a folder that this user can write to",
            ) from None
        return True

    def release(self) -> None:
        self._lock.release()
