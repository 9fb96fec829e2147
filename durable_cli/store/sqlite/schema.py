"""Tells our databases from others, and applies the numbered migrations."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from durable_cli.model.problems import StoreError
from durable_cli.store import errors

if TYPE_CHECKING:
    from durable_cli.store.sqlite.database import SqliteDatabase

APPLICATION_ID = int.from_bytes(b"DURA")
MIGRATIONS = sorted(Path(__file__).parent.with_name("migrations").glob("*.sql"))
NEWEST = len(MIGRATIONS)
# Added to the version of a database that has been moved, so that every release refuses it.
_MOVED = 1_000_000


def check_header(header: bytes, path: Path) -> None:
    """Refuse another program's file before anything is made beside it. A new one of ours has one page."""
    is_ours_or_new = int.from_bytes(header[68:72]) == APPLICATION_ID or int.from_bytes(header[28:32]) <= 1
    if header and not (header.startswith(b"SQLite format 3\0") and is_ours_or_new):
        raise foreign(path)


def check_unchanged(tx: SqliteDatabase) -> None:
    """At the start of each transaction: another release may have migrated the database since the last."""
    if tx.version is not None and (found := tx.value("PRAGMA user_version")) != tx.version:
        raise _moved(tx) if found > _MOVED else errors.migrated_meanwhile(tx.location, tx.version, found)


def version_of(tx: SqliteDatabase) -> int:
    """The schema's version, which is 0 for an empty file."""
    application, version = tx.value("PRAGMA application_id"), tx.value("PRAGMA user_version")
    if application != APPLICATION_ID:
        if application or version or tx.value("SELECT count(*) FROM sqlite_master"):
            raise foreign(tx.location)
    elif version > _MOVED and not tx.takes_moved:
        raise _moved(tx)
    elif version % _MOVED > NEWEST:
        raise errors.too_new(tx.location, version % _MOVED, NEWEST)
    return int(version % _MOVED)


def moved_to(tx: SqliteDatabase) -> str | None:
    return tx.value("SELECT moved_to FROM identity")  # type: ignore[no-any-return]


def mark_moved(tx: SqliteDatabase, destination: str | None) -> None:
    """With no destination, take the mark off."""
    tx.run("UPDATE identity SET moved_to = ?", destination)
    tx.run(f"PRAGMA user_version = {NEWEST + _MOVED * bool(destination)}")


def _moved(tx: SqliteDatabase) -> StoreError:
    return StoreError(
        f"{tx.location} has been moved to {moved_to(tx)}",
        "set db to that URL; if the move was cut off, run the same `durable migrate --to` again",
    )


def migrate(tx: SqliteDatabase) -> None:
    # Read again under the write lock: another process may have done it meanwhile.
    for number in range(version_of(tx), NEWEST):
        for statement in _statements(MIGRATIONS[number].read_text(encoding="utf-8")):
            tx.run(statement)
        tx.run(f"PRAGMA user_version = {number + 1}")
        tx.run(f"PRAGMA application_id = {APPLICATION_ID}")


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
