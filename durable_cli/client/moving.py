"""Copies a database: to a file, as a backup, or for good from a file to a server."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable
from pathlib import Path

from durable_cli.actions import membership
from durable_cli.client.migration import back_up_file, engine_in_the_way, open_current
from durable_cli.model.locations import ServerUrl
from durable_cli.model.problems import InputError, StoreError
from durable_cli.model.times import wall_clock
from durable_cli.settings import Settings
from durable_cli.store import copying, engines, events, holds, listing, schedules
from durable_cli.store.database import Database, Transaction
from durable_cli.store.errors import OutcomeUnknown
from durable_cli.store.sqlite import backups, schema
from durable_cli.store.sqlite.database import SqliteDatabase
from durable_cli.store.sqlite.opening import open_file

# Is told how many rows have been dealt with, and of how many.
Progress = Callable[[int, int], object]


def back_up(settings: Settings, target: Path, *, overwrite: bool = False) -> None:
    """A server's backup is a SQLite file too, which `move` puts back."""
    if isinstance(settings.db, Path):
        back_up_file(settings.db, target, overwrite=overwrite)
        return

    def copy(snapshot: Transaction, file: SqliteDatabase) -> None:
        snapshot.allow_long_transaction()
        file.write(lambda tx: _copy_from_server(snapshot, tx))

    with (
        contextlib.closing(open_current(settings, create=False)) as server,
        backups.drafting(target, overwrite=overwrite) as draft,
        contextlib.closing(open_file(draft, create=True)) as file,
    ):
        server.read(copy, file)


def move(settings: Settings, url: ServerUrl, on_progress: Progress) -> int | None:
    """Returns how many runs were copied, or None if the server had this file's copy already.

    The file is marked first, so whenever this is cut off, no daemon can run both. Running it again finishes it.
    """
    if not isinstance(settings.db, Path):
        raise InputError(
            f"only a SQLite file can be moved, and {settings.db} is on a server",
            "name the file with --db; to change servers, move a file made with: durable backup FILE",
        )
    with contextlib.closing(_open_source(settings, settings.db)) as file:
        destination = file.read(schema.moved_to)
        if destination not in (None, str(url)):
            raise StoreError(f"{settings.db} has been moved to {destination} already", "use that database")
        with contextlib.closing(open_current(dataclasses.replace(settings, db=url), create=True)) as server:
            if destination and server.read(engines.identity) == file.read(engines.identity):
                return None
            server.read(_check_empty)
            _move(file, server, on_progress)
            return sum(count for *_, count in file.read(listing.counts))


def _open_source(settings: Settings, path: Path) -> SqliteDatabase:
    with contextlib.closing(open_file(path, outdated=True, moved=True)) as file:
        is_current = file.version == schema.NEWEST
    if not is_current:
        open_current(settings, create=False).close()
    file = open_file(path, moved=True)
    file.version = None
    return file


def _move(file: SqliteDatabase, server: Database, on_progress: Progress) -> None:
    def copy(target: Transaction, source: Transaction) -> None:
        target.allow_long_transaction()
        holds.everything(target)
        _check_empty(target)
        total, done = 2 * copying.count_rows(source), 0

        def on_rows(count: int) -> None:
            nonlocal done
            on_progress(done := done + count, total)

        copying.copy(source, target, on_rows)

    file.write(_stop_and_mark, str(server.location))
    try:
        file.read(lambda source: server.write(copy, source))
    except OutcomeUnknown as doubt:
        doubt.hint = "run the same command again, which finishes the move"
        raise
    except StoreError:
        file.write(schema.mark_moved, None)
        raise


def _stop_and_mark(tx: SqliteDatabase, destination: str) -> None:
    _check_unused(tx)
    membership.reap(tx, wall_clock(), [engine.id for engine in engines.roster(tx)])
    schema.mark_moved(tx, destination)


def _copy_from_server(snapshot: Transaction, file: Transaction) -> None:
    copying.copy(snapshot, file, lambda count: None)
    # As in a copy of a file that is in use, the first engine to open it finds these dead, and frees their runs.
    engines.stand_in_for_owners(file)


def _check_unused(tx: Transaction) -> None:
    if process := engine_in_the_way(tx):
        raise StoreError(
            f"{tx.location} is in use by process {process[0]} on {process[1]}",
            "stop that process, and try again; nothing was changed",
        )


def _check_empty(tx: Transaction) -> None:
    _check_unused(tx)
    has_own_schedules = any(not schedule.declared for schedule in schedules.everything(tx))
    if listing.counts(tx) or has_own_schedules or events.latest(tx):
        raise StoreError(
            f"{tx.location} has runs, events or schedules of its own already",
            "name another database, or another schema with ?schema=NAME; nothing was changed",
        )
