"""Brings an earlier release's database up to date, but never under that release's engine."""

from __future__ import annotations

import contextlib
import dataclasses
import time
from collections.abc import Iterator
from pathlib import Path

from durable_cli.locks.wakeup import ring
from durable_cli.model.problems import StoreError
from durable_cli.settings import Settings
from durable_cli.store import backups, engines, files, schema
from durable_cli.store.database import Database, Transaction, open_database

# An engine that has the lock but no bell is starting or stopping, and the stored pid may not be its own.
_PATIENCE_SECONDS = 1.5
# Another process may be migrating a large database.
_BUSY_SECONDS = 600.0


class EngineInTheWay(StoreError):
    """An engine is running that cannot use the new schema."""


def open_current(settings: Settings, *, create: bool) -> Database:
    with contextlib.suppress(schema.Outdated):
        return open_database(settings.db, create=create, group=settings.group)
    migrate(settings.db)
    return open_database(settings.db)


def migrate(path: Path) -> tuple[int, int]:
    """Returns the schema's version before and after."""
    with contextlib.closing(open_database(path, outdated=True, busy_seconds=_BUSY_SECONDS)) as database:
        database.version = None
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                with contextlib.ExitStack() as until_committed:
                    return database.write(_migrate_alone, until_committed), schema.NEWEST
            except EngineInTheWay:
                if ring(files.beside(path, "bell")) or time.monotonic() > deadline:
                    raise
                time.sleep(0.05)


def back_up(path: Path, target: Path, *, overwrite: bool = False) -> None:
    """Copy the database in the format that it has, so that the release that wrote it can restore it."""
    with contextlib.closing(open_database(path, outdated=True)) as database:
        database.read(backups.copy, target, overwrite=overwrite)


@contextlib.contextmanager
def current_or_copy(settings: Settings) -> Iterator[Settings]:
    """Settings whose database can be read without this one being migrated."""
    if not _is_outdated(settings.db):
        yield settings
        return
    import tempfile

    with tempfile.TemporaryDirectory(prefix="durable-") as folder:
        copy = Path(folder, settings.db.name)
        back_up(settings.db, copy)
        yield dataclasses.replace(settings, db=copy)


def _is_outdated(path: Path) -> bool:
    try:
        with contextlib.closing(open_database(path, outdated=True)) as database:
            return database.version != schema.NEWEST
    except schema.NoDatabase:
        return False


def _migrate_alone(tx: Transaction, until_committed: contextlib.ExitStack) -> int:
    """The engine's lock is taken inside the transaction, so no migration mistakes another for an engine."""
    from durable_cli.locks.engine import EngineLock

    version = schema.version_of(tx)
    if version < schema.NEWEST:
        lock = EngineLock(files.beside(tx.path, "lock"))
        if not lock.try_acquire():
            raise _in_the_way(tx, version)
        until_committed.callback(lock.release)
        files.match_access(lock.path, tx.path)
        if ring(files.beside(tx.path, "bell")):  # it lives on although its lock file was deleted
            raise _in_the_way(tx, version)
        engines.shut_out(tx)  # even one that has lost its bell too
        schema.migrate(tx)
    return version


def _in_the_way(tx: Transaction, version: int) -> EngineInTheWay:
    engine = engines.read(tx)
    what = "a `durable ... --wait` command" if engine.temporary else "the daemon"
    return EngineInTheWay(
        f"{tx.path} must be migrated (from format {version} to {schema.NEWEST}), but {what} of an earlier "
        f"durable is using it: process {engine.pid} on {engine.host}",
        f"stop process {engine.pid}{' or let it finish' * bool(engine.temporary)}, and try again; "
        "the database was not changed",
    )
