"""Brings an earlier release's database up to date, but never under that release's engine."""

from __future__ import annotations

import contextlib
import dataclasses
import platform
import time
from collections.abc import Iterator
from pathlib import Path

from durable_cli.locks.presence import presences_of
from durable_cli.locks.wakeup import notify
from durable_cli.model.problems import StoreError
from durable_cli.settings import Settings
from durable_cli.store import engines
from durable_cli.store.database import Database, Transaction
from durable_cli.store.errors import NoDatabase, Outdated
from durable_cli.store.opening import open_database, require_driver
from durable_cli.store.sqlite import backups, files, schema
from durable_cli.store.sqlite.database import SqliteDatabase
from durable_cli.store.sqlite.opening import open_file

_FIRST_FORMAT_FOR_MANY_ENGINES = 5
# An engine that does not listen for wake-ups is starting or stopping, and may soon be gone.
_PATIENCE_SECONDS = 1.5
# Another process may be migrating a large database.
_BUSY_SECONDS = 600.0


class EngineInTheWay(StoreError):
    """An engine is running that cannot use the new schema."""


def open_current(settings: Settings, *, create: bool) -> Database:
    with contextlib.suppress(Outdated):
        return open_database(settings, create=create)
    migrate(settings)
    return open_database(settings)


def migrate(settings: Settings) -> tuple[int, int]:
    """Returns the schema's version before and after. On a server, it is made if there is none."""
    if isinstance(settings.db, Path):
        return _migrate_file(settings.db)
    require_driver()
    from durable_cli.store.postgres.opening import migrate_server

    return migrate_server(settings.db, settings.lease, check_that_no_engine_lives)


@contextlib.contextmanager
def current_or_copy(settings: Settings) -> Iterator[Settings]:
    """Settings whose database can be read without this one being migrated."""
    if not isinstance(settings.db, Path) or not _is_outdated(settings.db):
        yield settings
        return
    import tempfile

    with tempfile.TemporaryDirectory(prefix="durable-") as folder:
        copy = Path(folder, settings.db.name)
        back_up_file(settings.db, copy)
        yield dataclasses.replace(settings, db=copy)


def back_up_file(path: Path, target: Path, *, overwrite: bool = False) -> None:
    """Copy the database in the format that it has, so that the release that wrote it can restore it."""
    with contextlib.closing(open_file(path, outdated=True)) as database:
        database.read(backups.copy, target, overwrite=overwrite)


def engine_in_the_way(tx: Transaction) -> tuple[int, str, bool] | None:
    """The process to stop, its host, and whether it is a waiting command."""
    presences, silent = presences_of(tx.location), tx.silent_engines()
    for engine in engines.roster(tx):
        if engine.token not in silent and presences.is_alive(engine):
            # The daemon's process, which would only replace an engine that was stopped.
            return engine.daemon_pid, engine.host, engine.temporary
    # One that is starting, or is frozen and was taken off the roster.
    return next(((pid, platform.node(), False) for pid in presences.live_pids()), None)


def check_that_no_engine_lives(tx: Transaction, version: int, newest: int) -> None:
    if process := engine_in_the_way(tx):
        raise _in_the_way(tx, version, newest, *process)


def _migrate_file(path: Path) -> tuple[int, int]:
    with contextlib.closing(open_file(path, outdated=True, busy_seconds=_BUSY_SECONDS)) as database:
        database.version = None
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                with contextlib.ExitStack() as until_committed:
                    return database.write(_migrate_alone, until_committed), schema.NEWEST
            except EngineInTheWay:
                is_at_work = presences_of(path).wake_all() or notify(files.beside(path, "bell"))
                if is_at_work or time.monotonic() > deadline:
                    raise
                time.sleep(0.05)


def _is_outdated(path: Path) -> bool:
    try:
        with contextlib.closing(open_file(path, outdated=True)) as database:
            return database.version != schema.NEWEST
    except NoDatabase:
        return False


def _migrate_alone(tx: SqliteDatabase, until_committed: contextlib.ExitStack) -> int:
    """Engines are looked for inside the transaction: one that joins later finds the new schema, and stops."""
    version = schema.version_of(tx)
    if version < schema.NEWEST:
        if version < _FIRST_FORMAT_FOR_MANY_ENGINES:
            _shut_out_the_only_engine(tx, version, until_committed)
        else:
            check_that_no_engine_lives(tx, version, schema.NEWEST)
        schema.migrate(tx)
    return version


def _shut_out_the_only_engine(
    tx: SqliteDatabase, version: int, until_committed: contextlib.ExitStack
) -> None:
    """Early formats have one engine, which holds one lock. Its wake-up file tells of it if the lock is gone."""
    from durable_cli.locks.engine import EngineLock

    lock = EngineLock(files.beside(tx.location, "lock"))
    if is_free := lock.try_acquire():
        until_committed.callback(lock.release)
        files.match_access(lock.path, tx.location)
    if not is_free or notify(files.beside(tx.location, "bell")):
        raise _in_the_way(tx, version, schema.NEWEST, *engines.only_one_of_format_1(tx))


def _in_the_way(
    tx: Transaction, version: int, newest: int, pid: int | None, host: str | None, is_temporary: bool
) -> EngineInTheWay:
    what = "a `durable ... --wait` command" if is_temporary else "the daemon"
    return EngineInTheWay(
        f"{tx.location} must be migrated (from format {version} to {newest}), but {what} of an earlier "
        f"durable is using it: process {pid} on {host}",
        f"stop process {pid}{' or let it finish' * is_temporary}, and try again; the database was not changed",
    )
