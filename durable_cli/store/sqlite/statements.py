"""Runs statements on a SQLite connection."""

from __future__ import annotations

import contextlib
import functools
import itertools
import re
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from json.encoder import encode_basestring_ascii
from pathlib import Path
from typing import Any

from durable_cli.model.problems import DurableError
from durable_cli.store.database import Transaction
from durable_cli.store.sqlite import files

CACHED_STATEMENTS = 256
_MOST_ROWS = 64
_SIZES = {left: next(size for size in (64, 16, 4, 2, 1) if size <= left) for left in range(1, _MOST_ROWS + 1)}
_FROM_VALUES = "FROM (VALUES ...) AS new"


class Statements(sqlite3.Connection, Transaction):
    location: Path
    _changes_before = 0
    _data_version: int | None = None

    def begin(self, statement: str) -> None:
        self.execute(statement)
        self._changes_before, self._data_version = self.total_changes, None

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        # Always read to the end: a half-read cursor would keep the WAL from being reset.
        return self.execute(sql, parameters).fetchall()

    def stream(self, sql: str, *parameters: object) -> Iterable[Any]:
        return self.execute(sql, parameters)

    def rows_within(self, most_bytes: int, column: str, sql: str, *parameters: object) -> list[Any]:
        found = []
        with contextlib.closing(self.execute(sql, parameters)) as rows:
            for row in rows:
                found.append(row)
                if (most_bytes := most_bytes - len(row[-1] or "")) < 0:
                    break
        return found

    def run(self, sql: str, *parameters: object) -> None:
        self.execute(sql, parameters)

    def changed(self, sql: str, *parameters: object) -> int:
        return self.execute(sql, parameters).rowcount

    def run_for(self, sql: str, rows: Sequence[Sequence[object]]) -> None:
        """`executemany` gives up the interpreter lock for each row, and under load waits long to get it back."""
        if (count := len(rows)) < 2:
            for row in rows:
                self.execute(_with_values(sql, 1, len(row)), row)
            return
        values = list(itertools.chain.from_iterable(rows))
        # Binding a None costs several times as much as a number, so a column of nothing else is not bound.
        width, nulls = len(rows[0]), []
        for place in reversed([place for place, value in enumerate(rows[0]) if value is None]):
            if values[place::width].count(None) == count:
                del values[place::width]
                width -= 1
                nulls.append(place)
        start, columns = 0, (len(rows[0]), *nulls)
        while start < count:
            # Few different sizes, so that the prepared statements stay cached.
            size = _SIZES[min(count - start, _MOST_ROWS)]
            self.execute(_with_values(sql, size, *columns), values[start * width : (start + size) * width])
            start += size

    @contextlib.contextmanager
    def savepoint(self) -> Iterator[None]:
        """A part of the transaction that a refusal takes back by itself."""
        self.execute("SAVEPOINT part")
        try:
            yield
        except DurableError:
            self.execute("ROLLBACK TO part")
            raise
        finally:
            if self.in_transaction:
                self.execute("RELEASE part")

    def array(self, values: Collection[int] | Collection[str]) -> str:
        spell: Any = encode_basestring_ascii if isinstance(next(iter(values), 0), str) else repr
        return f"[{','.join(map(spell, values))}]"

    def has_changes(self) -> bool:
        return self.total_changes != self._changes_before

    def edition(self) -> object:
        if self._data_version is None:
            self._data_version = self.value("PRAGMA data_version")
        return self._data_version, self.total_changes

    def number_runs(self, count: int) -> tuple[Sequence[int], int]:
        first, last_event = self.row(
            "SELECT coalesce(max(seq), 0) + 1,"
            " coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'events'), 0) FROM runs"
        )
        return range(first, first + count), last_event

    def continue_numbering(self, latest_event: int) -> None:
        self.run("DELETE FROM sqlite_sequence WHERE name = 'events'")
        self.run("INSERT INTO sqlite_sequence (name, seq) VALUES ('events', ?)", latest_event)

    def size(self) -> int:
        size = 0
        for file in files.with_wal(self.location)[:2]:
            with contextlib.suppress(FileNotFoundError):
                size += file.stat().st_size
        return size

    def give_back_space(self, pages: int) -> bool:
        # Python steps this pragma once for each call, and each step frees one page.
        for _ in range(min(pages, self.value("PRAGMA freelist_count"))):
            self.rows("PRAGMA incremental_vacuum(1)")
        return bool(self.value("PRAGMA freelist_count") and self.value("PRAGMA auto_vacuum"))


@functools.lru_cache(maxsize=CACHED_STATEMENTS)
def _with_values(sql: str, count: int, width: int, *nulls: int) -> str:
    places = itertools.count(1)
    row = ["NULL" if place in nulls else f"?{next(places) if count == 1 else ''}" for place in range(width)]
    if count == 1 and _FROM_VALUES in sql:  # which would build two temporary tables
        return re.sub(
            r"new\.column(\d+)", lambda found: row[int(found[1]) - 1], sql.replace(_FROM_VALUES, "")
        )
    return sql.replace("VALUES ...", "VALUES " + ",".join([f"({','.join(row)})"] * count))
