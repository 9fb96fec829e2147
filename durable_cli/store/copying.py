"""Copies every table from one store to another, and checks the copy."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from durable_cli.model.problems import StoreError
from durable_cli.store.database import Transaction

_ROWS_AT_ONCE = 2000
_BYTES_AT_ONCE = 16 * 2**20


class Table(NamedTuple):
    name: str
    key: str
    # The others. The last is where a large text would be.
    columns: str


# Those that are left out belong to engines, or as `run_counts` does, follow from these.
TABLES = (
    Table(
        "workflows",
        "name version",
        "summary source input_schema output_schema is_alarm on_event gathers input_type",
    ),
    Table(
        "runs",
        "seq",
        "id workflow version status priority owner ready wake_at ready_at parent detached seed created_at schedule "
        "scheduled_at policy began_at timed_from finished_at events_after singleton crashes strikes retries handled "
        "pruned trace location error_step error_code error cut state not_undone held_for covered_by covers "
        "delayed_until unread_signals continued_at output",
    ),
    Table("inputs", "run", "is_raw fingerprint input"),
    Table("tags", "tag run", ""),
    Table(
        "operations",
        "run number",
        "rowid kind name asked_at turn role parent item status position seen_at attempts failures started_at ended_at "
        "wake_at queue queue_key priority undoable topic superseded refusals branch answer progress error "
        "message defaults first_input input output",
    ),
    Table("attempts", "run number attempt", "started_at ended_at error"),
    Table("payloads", "run id", "base weight size pieces data"),
    Table("checkpoints", "run number", "data"),
    Table("stream_items", "run place", "at operation step attempt origin data"),
    Table("inbox", "id", "run at kind name operation key fresh state problem data"),
    Table("events", "id", "name key at fresh data"),
    Table("event_shapes", "name shape", ""),
    Table("event_topics", "topic event", ""),
    Table("event_cursors", "topic run", "event"),
    Table(
        "queues",
        "name",
        "concurrency paused next_at rate key_concurrency key_rate last_turn keyless_turn used_at",
    ),
    Table("queue_keys", "queue_key queue", "state priority place turn next_at"),
    Table("key_changes", "queue id", "queue_key"),
    Table("uncounted_starts", "queue queue_key at", ""),
    Table("singletons", "run key", "holds"),
    Table("windows", "run", "key covers opened_at due_at is_open starts bytes input_from"),
    Table("renewals", "run", "id carried delay is_raw fingerprint input"),
    Table("deliveries", "token", "outbox at"),
    Table("former_keys", "id key", "run"),
    Table(
        "schedules", "name", "trigger workflow policy declared paused next_slot due_at records last_run data"
    ),
    Table("schedule_history", "schedule place", "number at event slot run reason"),
    Table("outcomes", "key", "at fingerprint data"),
    Table("ended_sessions", "id", "expires_at"),
    Table("declarers", "kind name", "application"),
    Table("message_types", "workflow kind name", "json_schema"),
)
# A server may have several rows for each total.
_TOTALS = (
    Table("endings", "period status", "count"),
    Table("attempt_totals", "step outcome bucket", "count millis"),
)


def count_rows(tx: Transaction) -> int:
    return sum(tx.value(f"SELECT count(*) FROM {table.name}") for table in TABLES)


def copy(source: Transaction, target: Transaction, on_rows: Callable[[int], object]) -> None:
    """Replace what the target has. `on_rows` is told of each row twice: as it is copied, and as it is read back."""
    for table in (*TABLES, *_TOTALS):
        target.run(f"DELETE FROM {table.name}")
    for table in TABLES:
        written = _digest(table, source, on_rows, lambda rows, table=table: _insert(target, table, rows))  # type: ignore[misc]
        if _digest(table, target, on_rows, len) != written:
            raise StoreError(
                f"the copy of the table {table.name} differs from the original", "nothing was changed"
            )
    for table in _TOTALS:
        key, sums = ", ".join(table.key.split()), ", ".join(f"sum({name})" for name in table.columns.split())
        _insert(target, table, source.rows(f"SELECT {key}, {sums} FROM {table.name} GROUP BY {key}"))
    target.run("UPDATE identity SET identity = ?", source.value("SELECT identity FROM identity"))
    # Runs remember the ids of events that may have been pruned, so no id may be given out again.
    target.continue_numbering(source.number_runs(0)[1])


def _insert(tx: Transaction, table: Table, rows: Sequence[Any]) -> None:
    tx.run_for(f"INSERT INTO {table.name} ({', '.join(_names(table))}) VALUES ...", rows)


def _digest(
    table: Table, tx: Transaction, on_rows: Callable[[int], object], use: Callable[[Sequence[Any]], object]
) -> bytes:
    digest = hashlib.blake2b()
    for rows in _pages(table, tx):
        use(rows)
        # A server cannot hold NUL in a text, and is given a stand-in.
        digest.update("".join(map(repr, rows)).replace("\\x00", "\N{REPLACEMENT CHARACTER}").encode())
        on_rows(len(rows))
    return digest.digest()


def _pages(table: Table, tx: Transaction) -> Iterator[list[Any]]:
    names, width = _names(table), len(table.key.split())
    key, after = ", ".join(names[:width]), ()
    select = f"SELECT {', '.join(names)} FROM {table.name}"
    is_large = names[-1] in ("input", "output", "data")
    while True:
        where = f"WHERE ({key}) > ({', '.join('?' * width)})" if after else ""
        sql = f"{select} {where} ORDER BY {key} LIMIT {_ROWS_AT_ONCE}"
        rows = tx.rows_within(_BYTES_AT_ONCE, names[-1], sql, *after) if is_large else tx.rows(sql, *after)
        if not rows:
            return
        yield rows
        after = rows[-1][:width]


def _names(table: Table) -> list[str]:
    return f"{table.key} {table.columns}".split()
