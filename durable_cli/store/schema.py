"""Tells our databases from others, and applies the numbered migrations."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from durable_cli.model.problems import StoreError

if TYPE_CHECKING:
    from durable_cli.store.database import Transaction

APPLICATION_ID = int.from_bytes(b"DURA")
MIGRATIONS = sorted(Path(__file__).with_name("migrations").glob("*.sql"))
NEWEST = len(MIGRATIONS)


class NoDatabase(StoreError):
    """Nothing has been stored at this path yet."""


class Outdated(StoreError):
    """The database has an earlier release's schema."""


def check_header(header: bytes, path: Path) -> None:
    """Refuse another program's file before anything is made beside it. A new one of ours has one page."""
    is_ours_or_new = int.from_bytes(header[68:72]) == APPLICATION_ID or int.from_bytes(header[28:32]) <= 1
    if header and not (header.startswith(b"SQLite format 3\0") and is_ours_or_new):
        raise foreign(path)


def check_unchanged(tx: Transaction) -> None:
    """At the start of each transaction: another release may have migrated the database since the last."""
    if tx.version is not None and (found := tx.value("PRAGMA user_version")) != tx.version:
        raise StoreError(
            f"{tx.path} was migrated while this process had it open (from format {tx.version} to {found})",
            "restart this process with the release of durable that migrated it; nothing was changed",
        )


def version_of(tx: Transaction) -> int:
    """The schema's version, which is 0 for an empty file."""
    application, version = tx.value("PRAGMA application_id"), tx.value("PRAGMA user_version")
    if application != APPLICATION_ID:
        if application or version or tx.value("SELECT count(*) FROM sqlite_master"):
            raise foreign(tx.path)
    elif version > NEWEST:
        raise StoreError(
            f"{tx.path} was written by a newer durable (format {version}; this one reads up to {NEWEST})",
            "upgrade durable; the file was not changed",
        )
    return int(version)


def migrate(tx: Transaction) -> None:
    # Read again under the write lock: another process may have done it meanwhile.
    for number in range(version_of(tx), NEWEST):
        for statement in _statements(MIGRATIONS[number].read_text(encoding="utf-8")):
            tx.run(statement)
        tx.run(f"PRAGMA user_version = {number + 1}")
        tx.run(f"PRAGMA application_id = {APPLICATION_ID}")


def outdated(path: Path, version: int) -> Outdated:
    return Outdated(
        f"{path} was written by an earlier durable (format {version}; this one uses {NEWEST})",
        "bring it up to date with: durable migrate",
    )


def missing(path: Path) -> NoDatabase:
    return NoDatabase(
        f"there is no database at {path}", "start a run or the daemon first, or name another with --db"
    )


def foreign(path: Path) -> StoreError:
    return StoreError(f"{path} is not a durable database", "name another with --db; the file was not changed")


def _statements(script: str) -> Iterator[str]:
    """`executescript` would commit first, and a migration must be all or nothing."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
