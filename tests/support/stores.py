"""Which store the behaviour tests run on: SQLite, or with `pytest --store postgres`, a server."""

import contextlib

from durable_cli.settings import Settings
from durable_cli.store.opening import open_database

# Set for a run on PostgreSQL.
server = None
_emptied = []


def new_location(file):
    """`file`, or a new schema in its place. Nothing is there yet."""
    return server.new_location() if server else file


@contextlib.contextmanager
def temporary_schema():
    """For the test kit. Emptying the tables of an earlier test is quicker than making new ones."""
    location = _emptied.pop() if _emptied else server.new_location()
    with contextlib.closing(open_database(Settings(location), create=True)) as database:
        yield location
        database.write(_empty)
    _emptied.append(location)


def _empty(tx):
    tables = tx.column("SELECT tablename FROM pg_tables WHERE schemaname = ?", tx.location.schema)
    for table in sorted(set(tables) - {"identity", "receipts"}, key=lambda name: name == "run_counts"):
        tx.run(f"DELETE FROM {table}")
