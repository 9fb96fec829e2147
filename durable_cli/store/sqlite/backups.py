"""Copies a database while it is in use."""

from __future__ import annotations

import contextlib
import os
import sqlite3
import tempfile
from collections.abc import Iterator
from pathlib import Path

from durable_cli.model.problems import InputError, StoreError
from durable_cli.store.sqlite import files
from durable_cli.store.sqlite.database import SqliteDatabase
from durable_cli.store.sqlite.failures import code_of


def copy(tx: SqliteDatabase, target: Path, *, overwrite: bool) -> None:
    """Write one snapshot to `target`, which is as private as the database."""
    source = tx.location.resolve()
    if target.resolve() in files.with_wal(source):
        raise InputError(f"{target} is the database itself", "name another file")
    with drafting(target, overwrite=overwrite) as draft:
        try:
            with contextlib.closing(sqlite3.connect(draft)) as destination:
                destination.execute("PRAGMA synchronous = FULL")
                tx.backup(destination)
                _check_whole(destination, tx.location)
        except sqlite3.Error as error:
            if code_of(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise _corrupt(tx.location, error) from None
            raise
        files.match_access(draft, source)
        if draft.stat().st_gid != source.stat().st_gid:
            draft.chmod(0o600)


@contextlib.contextmanager
def drafting(target: Path, *, overwrite: bool) -> Iterator[Path]:
    """An empty, private file, which then appears at `target` whole or not at all."""
    if target.is_dir():
        raise InputError(f"{target} is a folder", f"name a file, such as {target / 'durable-backup.db'}")
    if os.path.lexists(f"{target}-wal"):
        raise InputError(f"{target} is a database that is in use", "name another file")
    if target.exists() and not overwrite:
        raise InputError(f"{target} exists already", "name another file, or replace it with --force")
    try:
        with tempfile.TemporaryDirectory(
            prefix=f".{target.name}.part-", dir=target.absolute().parent
        ) as folder:
            (draft := Path(folder, "draft.db")).touch(mode=0o600)
            yield draft
            draft.replace(target)
        _sync_folder(target.absolute().parent)
    except (OSError, sqlite3.Error) as error:
        reason = getattr(error, "strerror", None) or error
        raise StoreError(
            f"cannot write the backup {target}: {reason}", "check the folder and its free space"
        ) from None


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
