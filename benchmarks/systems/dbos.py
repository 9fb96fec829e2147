"""DBOS. It is a library, so it runs inside the trial's process and pays for no hand-over."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from dbos import DBOS
from sqlalchemy import Connection, Engine, event

from benchmarks.harness import Trial, expect

SYNCHRONOUS_FULL = 2


@contextmanager
def running(trial: Trial, *, threads: int | None = None, polling_seconds: float = 1.0) -> Iterator[None]:
    """`threads` caps the executor. SQLite has one writer, and DBOS is faster when few compete for it."""
    database = trial.folder / "dbos.db"
    # DBOS leaves the slower rollback journal on. WAL is a property of the file, so it can be set first.
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA journal_mode=WAL")
    checked: list[tuple[str, int]] = []

    def read_durability(connection: Connection) -> None:
        raw = connection.connection.cursor()
        journal = raw.execute("PRAGMA journal_mode").fetchone()[0]
        checked.append((journal, raw.execute("PRAGMA synchronous").fetchone()[0]))

    if not trial.server:
        event.listen(Engine, "engine_connect", read_durability, once=True)
    DBOS(
        config={
            "name": "benchmark",
            "system_database_url": trial.server or f"sqlite:///{database}",
            "max_executor_threads": threads,
            "notification_listener_polling_interval_sec": polling_seconds,
            "enable_otlp": False,
            "log_level": "WARNING",
        }
    )
    DBOS.launch()
    try:
        expect(checked, [] if trial.server else [("wal", SYNCHRONOUS_FULL)])
        yield
    finally:
        DBOS.destroy()
