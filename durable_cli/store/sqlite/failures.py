"""Puts SQLite's errors into our words. Nothing outside this package sees one of them."""

from __future__ import annotations

import errno
import sqlite3
from pathlib import Path

from durable_cli.model.problems import StoreError
from durable_cli.store.errors import StoreUnavailable
from durable_cli.store.sqlite import schema
from durable_cli.store.sqlite.locking import Busy

_PASSING = {
    sqlite3.SQLITE_BUSY: "another process has held its write lock for too long; find it with fuser, or try again",
    sqlite3.SQLITE_FULL: "free some disk space and try again",
    sqlite3.SQLITE_IOERR: "check the disk and its free space, and try again",
    sqlite3.SQLITE_CANTOPEN: "check the path, its owner and the limit on open files",
    sqlite3.SQLITE_READONLY: "check the owner and mode of the database, its folder and the files beside it",
    sqlite3.SQLITE_PROTOCOL: "try again",
}


def code_of(error: Exception) -> int:
    if isinstance(error, Busy):
        return sqlite3.SQLITE_BUSY
    if isinstance(error, OSError):
        return sqlite3.SQLITE_FULL if error.errno == errno.ENOSPC else sqlite3.SQLITE_CANTOPEN
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def explain(error: Exception, path: Path) -> StoreError:
    code = code_of(error)
    if code == sqlite3.SQLITE_NOTADB:
        return schema.foreign(path)
    if code in _PASSING:
        return StoreUnavailable(f"cannot use the database {path}: {error}", _PASSING[code])
    hint = "restore it from a backup" if code == sqlite3.SQLITE_CORRUPT else ""
    return StoreError(f"cannot use the database {path}: {error}", hint)
