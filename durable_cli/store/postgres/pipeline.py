"""A connection that sends many statements in one round trip.

It uses psycopg's `pq` layer, since a cursor costs more than most of our statements take on the server.
"""

from __future__ import annotations

import contextlib
import math
import os
import select
from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg import pq
from psycopg.adapt import Transformer
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq.abc import PGresult
from psycopg.types.numeric import IntLoader

from durable_cli.model.locations import ServerUrl
from durable_cli.store.postgres.failures import ConnectionLost, ServerError, cannot_connect

Statement = tuple[str, Sequence[bytes | None]]

_MOST_PREPARED = 500
_CONNECT_SECONDS = 10
_FAILED, _SYNCED = pq.ExecStatus.FATAL_ERROR, pq.ExecStatus.PIPELINE_SYNC
_SKIPPED = pq.ExecStatus.PIPELINE_ABORTED


class Pipeline:
    """`silence_seconds` is how long the server may say nothing before the connection counts as lost."""

    def __init__(self, url: ServerUrl, silence_seconds: float) -> None:
        self.silence_seconds = silence_seconds
        try:
            options: dict[str, Any] = {"fallback_application_name": "durable"}
            if "PGCONNECT_TIMEOUT" not in os.environ:
                options["connect_timeout"] = _CONNECT_SECONDS
            options |= conninfo_to_dict(url.conninfo) | {"client_encoding": "UTF8"}
            self._connection = psycopg.connect(autocommit=True, **options)
        except psycopg.Error as error:
            raise cannot_connect(error, url) from None
        # Our only decimals are sums of whole numbers.
        self._connection.adapters.register_loader("numeric", IntLoader)
        self._loader = Transformer(self._connection)
        self._link = self._connection.pgconn
        self._link.enter_pipeline_mode()
        self.socket = self._link.socket
        # A pooler makes this up.
        self.announced_pid = self._link.backend_pid
        self.prepares = False
        self._prepared: dict[str, bytes] = {}
        # For each result that is still to come: the statement that it prepares, or None.
        self._awaited: list[tuple[str, bytes] | None] = []
        self._count = 0
        # Stays set if an interrupt has cut a call short, after which no result can be told from another.
        self._is_midway = False

    @property
    def is_in_transaction(self) -> bool:
        return self._link.transaction_status != pq.TransactionStatus.IDLE

    def exchange(self, statements: Sequence[Statement]) -> list[PGresult]:
        """The result of each. After one that fails, the rest are not carried out."""
        self.send(statements)
        return self.receive()

    def send(self, statements: Sequence[Statement]) -> None:
        """The results are dropped if nobody asks for them before the next are sent."""
        if self._is_midway:
            raise self._lost("an exchange with the server was interrupted")
        if self._awaited:
            with contextlib.suppress(ServerError):
                self.receive()
        link, names, self._is_midway = self._link, dict[str, bytes](), True
        try:
            for sql, parameters in statements:
                name = self._prepared.get(sql) or names.get(sql)
                if name is None and self.prepares and len(self._prepared) < _MOST_PREPARED:
                    self._count += 1
                    name = names[sql] = b"durable_%d" % self._count
                    link.send_prepare(name, sql.encode())
                    self._awaited.append((sql, name))
                # As lists, which are all that early releases of psycopg 3.2 take.
                if name:
                    link.send_query_prepared(name, list(parameters))
                else:
                    link.send_query_params(sql.encode(), list(parameters))
                self._awaited.append(None)
            link.pipeline_sync()
            while link.flush():
                self._wait(select.POLLIN | select.POLLOUT)
        except psycopg.Error as error:
            raise self._lost(error) from None
        self._is_midway = False

    def receive(self) -> list[PGresult]:
        self._is_midway = True
        awaited, self._awaited = self._awaited, []
        results, failure = [], None
        try:
            for prepared in awaited:
                result = self._next_result()
                if result.status == _FAILED:
                    failure = failure or _error_of(result)
                elif prepared is None:
                    results.append(result)
                elif result.status != _SKIPPED:
                    self._prepared[prepared[0]] = prepared[1]
            while self._next_result().status != _SYNCED:
                pass
        except psycopg.Error as error:
            raise self._lost(failure or error) from None
        self._is_midway = False
        if failure:
            raise failure
        return results

    def rows_of(self, result: PGresult) -> list[Any]:
        if not (count := result.ntuples):
            return []
        self._loader.set_pgresult(result)
        return self._loader.load_rows(0, count, tuple)

    def take_news(self) -> set[str]:
        """The notifications that have come."""
        try:
            self._link.consume_input()
        except psycopg.Error as error:
            raise self._lost(error) from None
        return {each.extra.decode() for each in iter(self._link.notifies, None)}

    def close(self) -> None:
        with contextlib.suppress(ConnectionLost, ServerError):
            if self._awaited and not (self._is_midway or self._connection.closed):
                self.silence_seconds = 1
                self.receive()
        self._connection.close()

    def _next_result(self) -> PGresult:
        link = self._link
        # Each statement's results end with a None, and a broken connection gives nothing else.
        for _ in range(3):
            while link.is_busy():
                self._wait(select.POLLIN)
            if (result := link.get_result()) is not None:
                if result.status == _FAILED and _ends_session(result):
                    raise self._lost(_error_of(result))
                return result
        raise self._lost("the server closed the connection")

    def _wait(self, events: int) -> None:
        watcher = select.poll()
        watcher.register(self.socket, events)
        if not watcher.poll(None if self.silence_seconds == math.inf else self.silence_seconds * 1000):
            raise self._lost(f"the server has not answered for {self.silence_seconds:g}s")
        self._link.consume_input()

    def _lost(self, reason: object) -> ConnectionLost:
        self._awaited = []
        self._connection.close()
        return ConnectionLost(str(reason).strip().partition("\n")[0].removeprefix("consuming input failed: "))


def _error_of(result: PGresult) -> ServerError:
    """Without its detail, which may quote users' values."""
    state = result.error_field(pq.DiagnosticField.SQLSTATE) or b""
    message = result.error_field(pq.DiagnosticField.MESSAGE_PRIMARY) or result.error_message
    return ServerError(state.decode(), message.decode(errors="replace"))


def _ends_session(result: PGresult) -> bool:
    """So does any error that the server did not send, or that a pooler has made up."""
    state = result.error_field(pq.DiagnosticField.SQLSTATE) or b"08"
    severity = result.error_field(pq.DiagnosticField.SEVERITY_NONLOCALIZED)
    return state.startswith(b"08") or severity in (b"FATAL", b"PANIC")
