"""Copies a database while it is in use."""

from __future__ import annotations

import contextlib
import os
import sqlite3
from pathlib import Path

from durable_cli.model.problems import InputError, StoreError
from durable_cli.store import files
from durable_cli.store.database import Transaction


def copy(tx: Transaction, target: Path, *, overwrite: bool) -> None:
    """Write one snapshot to `target`, which appears whole or not at all and is as private as the database."""
    source = tx.path.resolve()
    if target.is_dir():
        raise InputError(f"{target} is a folder", f"name a file, such as {target / 'durable-backup.db'}")
    if target.resolve() in files.with_wal(source):
        raise InputError(f"{target} is the database itself", "name another file")
    if os.path.lexists(f"{target}-wal"):
        raise InputError(f"{target} is a database that is in use", "name another file")
    if target.exists() and not overwrite:
        raise InputError(f"{target} exists already", "name another file, or replace it with --force")
    draft = files.beside(target, f"part-{os.urandom(4).hex()}")
    try:
        draft.touch(mode=0o600, exist_ok=False)
        with contextlib.closing(sqlite3.connect(draft)) as destination:
            destination.execute("PRAGMA synchronous = FULL")
            tx.backup(destination)
            _check_whole(destination, tx.path)
        files.match_access(draft, source)
        if draft.stat().st_gid != source.stat().st_gid:
            draft.chmod(0o600)
        draft.replace(target)
        _sync_folder(target.absolute().parent)
    except (OSError, sqlite3.Error) as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise _corrupt(tx.path, error) from None
        reason = getattr(error, "strerror", None) or error
        raise StoreError(
            f"cannot write the backup {target}: {reason}", "check the folder and its free space"
        ) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def _check_whole(copied: sqlite3.Connection, source: Path) -> None:
    """Pages are copied without being understood, so damage is copied too."""
    [(verdict,)] = copied.execute("PRAGMA integrity_check(1)").fetchall()
    if verdict != "ok":
        raise _corrupt(source, verdict.splitlines()[-1])


def _corrupt(path: Path, reason: object) -> StoreError:
    return StoreError(
        f"the database {path} is corrupt, so no backup was written: {reason}",
        "keep your earlier backups, and restore the newest of them",
    )


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
