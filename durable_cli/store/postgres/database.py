"""Our own connection to a server: its transactions, and what is done when one fails or the connection is lost."""

from __future__ import annotations

import contextlib
import functools
import math
import os
import random
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Concatenate, ParamSpec, TypeVar

from psycopg.pq.abc import PGresult

from durable_cli.model.locations import ServerUrl
from durable_cli.model.problems import StoreError
from durable_cli.store import errors
from durable_cli.store.database import Database
from durable_cli.store.errors import OutcomeUnknown, StoreUnavailable
from durable_cli.store.postgres import dialect
from durable_cli.store.postgres.failures import (
    CROSSINGS,
    LOCK_NOT_AVAILABLE,
    UNIQUE_VIOLATION,
    ConnectionLost,
    ServerError,
    explain,
)
from durable_cli.store.postgres.pipeline import Pipeline, Statement
from durable_cli.store.postgres.sessions import Limits, connect
from durable_cli.store.postgres.statements import Statements
from durable_cli.store.server_clock import clock_of_server

P = ParamSpec("P")
R = TypeVar("R")

BUSY_SECONDS = 30.0
# A receipt is kept for several times as long.
_LONGEST_DOUBT_SECONDS = 24 * 3600
_CLOCK_SECONDS = 2.0
# A plan that was made for a small table must not outlive the table's growth by much.
_PLANS_SECONDS = 2.0
_MOST_UNSENT_BYTES = 8 * 2**20
_MOST_CLASHES = 10
_NOW = "CAST(extract(epoch FROM clock_timestamp()) * 1000 AS double precision)"
_RECEIPT = "INSERT INTO receipts (writer, number) VALUES (?1, ?2)"
_OF_A_WRITE = (b"INSERT", b"UPDATE", b"DELETE")


class ServerDatabase(Statements, Database):
    busy_seconds = BUSY_SECONDS
    # Of the schema, which every transaction checks. None while it is being found out or changed.
    version: int | None = None

    def __init__(self, url: ServerUrl, limits: Limits) -> None:
        self.location = url
        self._limits = limits
        self._clock = clock_of_server(url)
        self._pipeline: Pipeline | None = None
        self._unsent: list[Statement] = []
        self._unsent_bytes = 0
        # By their places among the unsent, those whose rows somebody wants.
        self._readers: dict[int, Callable[[list[Any]], None]] = {}
        self._is_checked = False
        self._has_changes = False
        self._planned_at = 0.0
        self._writer = int.from_bytes(os.urandom(7))
        # The number of the latest commit that was tried, and of the latest that is known to be stored.
        self._tried = self._stored = 0
        self._connect()

    def write(self, action: Callable[Concatenate[Any, P], R], *args: P.args, **kwargs: P.kwargs) -> R:
        return self._keep_trying(lambda: self._write_once(lambda: action(self, *args, **kwargs)))

    def read(self, query: Callable[Concatenate[Any, P], R], *args: P.args, **kwargs: P.kwargs) -> R:
        return self._keep_trying(lambda: self._read_once(lambda: query(self, *args, **kwargs)))

    def change_stamp(self) -> object:
        def look() -> object:
            return self.value("SELECT CAST(pg_current_snapshot() AS text)")

        return self._keep_trying(look)

    def announce(self, news: str) -> None:
        """In a transaction of its own, since NOTIFY has the whole server wait while its commit is synced."""
        with contextlib.suppress(ConnectionLost):
            if self._pipeline:
                self._pipeline.send(
                    [("SELECT pg_notify($1, $2)", [self.location.schema.encode(), news.encode()])]
                )

    def close(self) -> None:
        pipeline, self._pipeline = self._pipeline, None
        if pipeline:
            pipeline.close()

    # Statements.

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        self._add(sql, parameters)
        return self._link.rows_of(self._exchange())

    def later(self, sql: str, *parameters: object) -> Callable[[], list[Any]]:
        answers: list[list[Any]] = []
        self._readers[len(self._unsent)] = answers.append
        self._add(sql, parameters)

        def answer() -> list[Any]:
            if not answers:
                self._exchange()
            return answers[0]

        return answer

    def run(self, sql: str, *parameters: object) -> None:
        self._add(sql, parameters)
        if self._unsent_bytes > _MOST_UNSENT_BYTES:
            self._exchange()

    def changed(self, sql: str, *parameters: object) -> int:
        self._add(sql, parameters)
        return self._exchange().command_tuples or 0

    def flush(self) -> None:
        if self._unsent:
            self._exchange()

    def has_changes(self) -> bool:
        if not self._has_changes:
            self.flush()
        return self._has_changes

    def stop_waiting_for_locks(self) -> None:
        self._set({"lock_timeout": 2})

    def allow_long_transaction(self) -> None:
        self._set({"idle_in_transaction_session_timeout": 0, "statement_timeout": 0})
        self._link.silence_seconds = math.inf

    def _set(self, settings: Mapping[str, object]) -> None:
        self.run(
            "SELECT "
            + ", ".join(f"set_config('{name}', '{value}', true)" for name, value in settings.items())
        )

    def _add(self, sql: str, parameters: tuple[object, ...]) -> None:
        texts = [None if text is None else text.encode() for text in map(dialect.as_text, parameters)]
        self._unsent.append((dialect.translate(sql, self.location.schema), texts))
        self._unsent_bytes += sum(map(len, filter(None, texts)))

    def _drop_unsent(self) -> None:
        self._unsent, self._unsent_bytes, self._readers = [], 0, {}

    def _exchange(self) -> PGresult:
        """Send all that is unsent, and return the result of the last."""
        statements, readers = self._unsent, self._readers
        self._drop_unsent()
        try:
            results = self._link.exchange(statements)
        except ServerError as error:
            if error.state == LOCK_NOT_AVAILABLE:
                raise explain(error, self.location) from None
            raise
        for place, reader in readers.items():
            reader(self._link.rows_of(results[place]))
        self._has_changes = self._has_changes or any(
            each.command_tuples and (each.command_status or b"").startswith(_OF_A_WRITE) for each in results
        )
        return results[-1]

    def _note_opening(self, asked_at: float, rows: list[Any]) -> None:
        [row], self._is_checked = rows, True
        self._clock.note(row[0], asked_at)
        if self.version is not None and row[1] != self.version:
            raise errors.migrated_meanwhile(self.location, self.version, row[1])

    # Transactions.

    @property
    def _link(self) -> Pipeline:
        if self._pipeline is None:
            raise ConnectionLost("the connection is closed")
        return self._pipeline

    def _connect(self) -> None:
        self._pipeline, self._local_settings = connect(self.location, self._limits)

    def _keep_trying(self, attempt: Callable[[], R]) -> R:
        deadline, pause, clashes = time.monotonic() + self.busy_seconds, 0.002, 0
        while True:
            try:
                if self._pipeline is None:
                    self._connect()
                return attempt()
            except ServerError as error:
                clashes += error.state == UNIQUE_VIOLATION
                # A deadlock takes a second to be found, so one try is all that may have fitted.
                if error.state not in CROSSINGS or clashes > _MOST_CLASHES or time.monotonic() > deadline + 2:
                    if error.state == "25006":  # after a failover, another of the URL's hosts may take writes
                        self.close()
                    raise explain(error, self.location) from None
            except ConnectionLost as loss:
                self.close()
                if time.monotonic() > deadline:
                    raise explain(loss, self.location) from None
            except StoreUnavailable:
                if self._pipeline or time.monotonic() > deadline:
                    raise
            time.sleep(random.uniform(0, pause))
            pause = min(2 * pause, 0.5)

    def _read_once(self, query: Callable[[], R]) -> R:
        with self._transaction("REPEATABLE READ READ ONLY"):
            result = query()
            self.flush()
            with contextlib.suppress(ConnectionLost):
                self._link.send([("COMMIT", ())])
        return result

    def _write_once(self, action: Callable[[], R]) -> R:
        with self._transaction("READ COMMITTED"):
            result = action()
            if not self._is_checked:
                self.flush()  # nothing is committed before the schema's version has been seen
            if is_noted := self.version is not None and (self._has_changes or bool(self._unsent)):
                self._tried += 1
                forget = "WITH forgotten AS (DELETE FROM receipts WHERE writer = ?1 AND number = ?3)"
                self.run(f"{forget} {_RECEIPT}", self._writer, self._tried, self._stored)
            self.run("COMMIT")
            try:
                self._exchange()
            except ConnectionLost as loss:
                if not is_noted:
                    raise
                self.close()
                raise self._doubt(loss, result) from None
        if is_noted:
            self._stored = self._tried
        return result

    @contextlib.contextmanager
    def _transaction(self, level: str) -> Iterator[None]:
        self._link.silence_seconds = self._limits.silence_seconds
        self._has_changes = self._is_checked = False
        self._drop_unsent()  # an interrupt may have left some
        try:
            self.run(f"BEGIN ISOLATION LEVEL {level}")
            if self._local_settings:
                self._set(self._local_settings)
            elif (now := time.monotonic()) - self._planned_at > _PLANS_SECONDS:
                self._planned_at = now
                self.run("DISCARD PLANS")
            self._readers[len(self._unsent)] = functools.partial(self._note_opening, time.monotonic())
            self.run(
                f"SELECT {_NOW}" if self.version is None else f"SELECT {_NOW}, (SELECT version FROM identity)"
            )
            if self._clock.age > _CLOCK_SECONDS:
                self.flush()
            yield
        except BaseException as error:
            self._roll_back(is_orderly=isinstance(error, Exception))
            raise

    def _roll_back(self, *, is_orderly: bool) -> None:
        """An interrupt may have come in the middle of an exchange."""
        self._drop_unsent()
        try:
            if is_orderly and self._link.is_in_transaction:
                self._link.exchange([("ROLLBACK", ())])
        except (ConnectionLost, ServerError):
            is_orderly = False
        if not is_orderly:
            self.close()

    def _doubt(self, loss: ConnectionLost, result: object) -> OutcomeUnknown:
        doubt = OutcomeUnknown(
            f"the connection to {self.location} was lost during a commit, which may or may not be stored: {loss}",
            "look once the server is back; a start with an id, or a signal with a key, is safe to repeat",
        )
        doubt.result = result
        doubt.was_committed = functools.partial(
            self._was_committed, self._tried, time.monotonic(), doubt.message
        )
        return doubt

    def _was_committed(self, number: int, lost_at: float, doubt: str) -> bool:
        """Taking the receipt's place also keeps the lost transaction from committing later.

        It is marked as taken in vain, in case the answer to this is lost too.
        """
        if time.monotonic() - lost_at > _LONGEST_DOUBT_SECONDS:
            raise StoreError(doubt)

        def look() -> bool:
            with self._transaction("READ COMMITTED"):
                sql = "INSERT INTO receipts (writer, number, is_void) VALUES (?, ?, true) ON CONFLICT DO NOTHING"
                self.run(sql, self._writer, number)
                is_void = self.value(
                    "SELECT is_void FROM receipts WHERE writer = ? AND number = ?", self._writer, number
                )
                self.rows("COMMIT")
            return not is_void

        return self._keep_trying(look)
