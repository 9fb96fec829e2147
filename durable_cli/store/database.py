"""What the queries and actions see of a store.

Every query is written once, in the SQL that SQLite and PostgreSQL both speak. Where they differ it has SQLite's
spelling, which `postgres/dialect.py` turns into the other's:

    ? and ?1                     parameters
    AMONG, json_each(?)          a list, given by `array`
    VALUES ...                   all the rows given to `run_for`
    INDEXED BY, CROSS JOIN, +x   hints to the planner, and BY_INDEX with its like
    FROM_THE_FRONT and its like  where a scan can begin, by `postgres/migrations/0002_fronts.sql`
    _rowid_                      where a row is, within one statement

SQLite has one writer at a time. On PostgreSQL writers run side by side, and each statement sees what has been
committed by then, so an action first takes from `holds` whatever it is about to decide on.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence, Set
from contextlib import AbstractContextManager
from typing import Any, Concatenate, ParamSpec, TypeVar

from durable_cli.model.locations import Location

P = ParamSpec("P")
R = TypeVar("R")

AMONG = "IN (SELECT value FROM json_each(?))"
# A run's number as the last column of the index that a query names, so that the planner does not go by the key.
BY_INDEX = "seq /* by index */"
# The same for a run's priority, a message's id and a fresh event's.
PRIORITY_BY_INDEX, MESSAGE_BY_INDEX, EVENT_BY_INDEX = (
    f"{column} /* by index */" for column in ("priority", "inbox.id", "events.id")
)
STEP_PRIORITY_BY_INDEX = "operations.priority /* by index */"
# Before `= ?`. An index may hold only the start of a code.
CODE_BY_INDEX = "error_code /* by index */"
# Follows a condition that picks what waits: fresh messages or events, sleeping runs, schedules that are not paused,
# the runs of a lane, or the steps of the queue ?1.
FROM_THE_FRONT = "/* from the front */"
# Around a query for the first ?2 runs of a lane, which may have a front for each priority.
FROM_EACH_FRONT = "/* each front */ {} /* end of each front */"
# Around an expression that lists the lanes, one that tells whether any step waits in a queue, and a query for the
# names of those queues. The last rests on the second.
KNOWN_LANES = "/* lanes */ {} /* end of lanes */"
ANY_QUEUED = "/* any queued */ {} /* end of any queued */"
KNOWN_QUEUES = "/* queues */ {} /* end of queues */"
# Follows the assignments of every statement that may make a stored step wait in its queue, or else it is not found.
MAY_BE_QUEUED = "/* may be queued */"
NO_LIMIT = 2**62
# News for engines: there is work, or there will be once a transaction that is still open commits.
EVERYONE, SOON = "everyone", "soon"


def among(parameter: int) -> str:
    return AMONG.replace("?", f"?{parameter}")


def beginning_with(prefix: str) -> tuple[str, str]:
    """The texts that begin so lie between these two."""
    return prefix, prefix + chr(0x10FFFF)


class Transaction:
    location: Location
    # Whether other writers run beside this one.
    is_concurrent = False
    # Ends a SELECT, which then holds the rows that it gives, and passes over those that others hold.
    unless_held = ""

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        raise NotImplementedError

    def stream(self, sql: str, *parameters: object) -> Iterable[Any]:
        """Like `rows`, for many that need not all be in memory at once. Read them to the end."""
        return self.rows(sql, *parameters)

    def row(self, sql: str, *parameters: object) -> Any:
        rows = self.rows(sql, *parameters)
        return rows[0] if rows else None

    def value(self, sql: str, *parameters: object) -> Any:
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def column(self, sql: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *parameters)]

    def later(self, sql: str, *parameters: object) -> Callable[[], list[Any]]:
        """Like `rows`, but it shares a round trip with whatever is asked before the result is called."""
        rows = self.rows(sql, *parameters)
        return lambda: rows

    def rows_within(self, most_bytes: int, column: str, sql: str, *parameters: object) -> list[Any]:
        """The first rows, up to the one with which the texts of `column`, the last, come to more than that."""
        raise NotImplementedError

    def run(self, sql: str, *parameters: object) -> None:
        """It may go to the server only with the next statement whose result is needed."""
        raise NotImplementedError

    def flush(self) -> None:
        """Have every statement so far carried out, so that any error comes now."""

    def changed(self, sql: str, *parameters: object) -> int:
        """Like `run`, and returns the number of rows that were changed."""
        raise NotImplementedError

    def run_for(self, sql: str, rows: Sequence[Sequence[object]]) -> None:
        """Run a statement whose `VALUES ...` stands for all of `rows`."""
        raise NotImplementedError

    def array(self, values: Collection[int] | Collection[str]) -> str:
        raise NotImplementedError

    def savepoint(self) -> AbstractContextManager[None]:
        """A part of the transaction that a `DurableError` takes back by itself."""
        raise NotImplementedError

    def stop_waiting_for_locks(self) -> None:
        """For the rest of the transaction, what another holds raises `LockedOut` almost at once."""

    def allow_long_transaction(self) -> None:
        """This one may take as long as it needs, where others would be taken for frozen."""

    def move_fronts(self) -> None:
        """The fronts of lanes, sleeping runs and schedules then take in all that is stored by now."""

    def has_changes(self) -> bool:
        raise NotImplementedError

    def edition(self) -> object:
        """Equals an earlier one of this connection only if nothing has been written since, by it or by any other."""
        return object()

    def number_runs(self, count: int) -> tuple[Sequence[int], int]:
        """Rising numbers for new runs, and the id of the latest event."""
        raise NotImplementedError

    def continue_numbering(self, latest_event: int) -> None:
        """After rows have been copied in with their numbers."""
        raise NotImplementedError

    def silent_engines(self) -> Set[str]:
        """The tokens of engines that the database itself has not heard from for their lease."""
        return frozenset()

    def size(self) -> int:
        """In bytes."""
        raise NotImplementedError

    def give_back_space(self, pages: int) -> bool:
        """True if there is more."""
        return False


class Database(Transaction):
    """A connection. Inside `read` or `write` it is the transaction that store functions take."""

    # How long a transaction keeps trying while the database is busy or away.
    busy_seconds: float

    def write(self, action: Callable[Concatenate[Any, P], R], *args: P.args, **kwargs: P.kwargs) -> R:
        """Run `action` as one transaction, which is on disk when this returns. It may take several tries."""
        raise NotImplementedError

    def read(self, query: Callable[Concatenate[Any, P], R], *args: P.args, **kwargs: P.kwargs) -> R:
        """Run `query` on one snapshot."""
        raise NotImplementedError

    def change_stamp(self) -> object:
        """Differs after any commit, and may without one."""
        return object()

    def announce(self, news: str) -> None:
        """Tell the engines, where the database can."""

    def close(self) -> None:
        raise NotImplementedError
