"""Opens the store that a location names. psycopg is imported only for a server."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path

from durable_cli.model.locations import Location
from durable_cli.model.problems import StoreError
from durable_cli.model.times import Clock, wall_clock
from durable_cli.settings import Settings
from durable_cli.store.database import Database
from durable_cli.store.server_clock import clock_of_server
from durable_cli.store.sqlite.opening import open_file


def open_database(settings: Settings, *, create: bool = False, for_engine: bool = False) -> Database:
    """One with an earlier schema raises `Outdated`."""
    if isinstance(settings.db, Path):
        database = open_file(settings.db, create=create, group=settings.group)
        if for_engine:
            database.rows("PRAGMA cache_size = -16000")
            database.check_lasts_seconds = 0.0005
        return database
    require_driver()
    from durable_cli.store.postgres.opening import open_server

    return open_server(settings.db, settings.lease, create=create, for_engine=for_engine)


def require_driver() -> None:
    if not find_spec("psycopg"):
        raise StoreError(
            "PostgreSQL needs a driver that is not installed",
            "install durable with its postgres extra, such as with: pip install '.[postgres]'",
        )


def clock_of(location: Location) -> Clock:
    """All who share a database go by one clock: that of the machine which it is on."""
    return wall_clock if isinstance(location, Path) else clock_of_server(location)
