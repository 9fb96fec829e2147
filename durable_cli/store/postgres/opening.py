"""Opens our schema on a server, and makes or migrates it."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable
from pathlib import Path

from durable_cli.model.locations import ServerUrl
from durable_cli.model.problems import StoreError
from durable_cli.store import errors, holds
from durable_cli.store.database import Transaction
from durable_cli.store.postgres.database import ServerDatabase
from durable_cli.store.postgres.sessions import Limits

MIGRATIONS = sorted(Path(__file__).with_name("migrations").glob("*.sql"))

# Is given the transaction and the versions before and after, and raises if an engine is in the way.
Guard = Callable[[Transaction, int, int], None]


def open_server(url: ServerUrl, lease: int, *, create: bool, for_engine: bool) -> ServerDatabase:
    database = ServerDatabase(url, Limits.of(lease, for_engine=for_engine))
    with contextlib.ExitStack() as on_failure:
        on_failure.callback(database.close)
        version = database.read(_version_of)
        if not version:
            if not create:
                raise errors.missing(url)
            version = database.write(_make)
        if version < len(MIGRATIONS):
            raise errors.outdated(url, version, len(MIGRATIONS))
        on_failure.pop_all()
    database.version = version
    return database


def migrate_server(url: ServerUrl, lease: int, guard: Guard) -> tuple[int, int]:
    """Returns the schema's version before and after."""

    def migrate(tx: ServerDatabase) -> int:
        if 0 < (version := _held_version(tx)) < len(MIGRATIONS):
            holds.everything(tx)
            guard(tx, version, len(MIGRATIONS))
        _apply_from(tx, version)
        return version

    with contextlib.closing(ServerDatabase(url, Limits.of(lease, for_engine=False))) as database:
        return database.write(migrate), len(MIGRATIONS)


def _make(tx: ServerDatabase) -> int:
    if version := _held_version(tx):  # another process, perhaps of another release, was quicker
        return version
    _apply_from(tx, 0)
    return len(MIGRATIONS)


def _held_version(tx: ServerDatabase) -> int:
    tx.run("SELECT pg_advisory_xact_lock(hashtextextended(?, 0))", f"durable schema {tx.location.schema}")
    return _version_of(tx)


def _version_of(tx: ServerDatabase) -> int:
    """0 if the schema is empty, or there is none."""
    url = tx.location
    tables = tx.column(
        "SELECT relname FROM pg_class WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = ?)",
        url.schema,
    )
    if not tables:
        return 0
    if not {"identity", "runs", "receipts"}.issubset(tables):
        raise StoreError(
            f"the schema {url.schema} in {url} has tables that are not durable's",
            "add ?schema=NAME to the URL to use another; nothing was changed",
        )
    version: int = tx.value("SELECT version FROM identity")
    if version > len(MIGRATIONS):
        raise errors.too_new(url, version, len(MIGRATIONS))
    return version


def _apply_from(tx: ServerDatabase, version: int) -> None:
    tx.allow_long_transaction()
    # Even with IF NOT EXISTS it would take a privilege that the owner of a schema need not have.
    if not tx.value("SELECT 1 FROM pg_namespace WHERE nspname = ?", tx.location.schema):
        tx.run(f'CREATE SCHEMA "{tx.location.schema}"')
    for number, path in enumerate(MIGRATIONS[version:], version + 1):
        script = re.sub(r"\bTEXT\b", 'text COLLATE "C"', path.read_text(encoding="utf-8"))
        tx.run(f"DO $migration$ BEGIN {script} END $migration$")
        tx.run("UPDATE identity SET version = ?", number)
