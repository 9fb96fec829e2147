"""Keeps a transactional function from making a write permanent early, or losing one unawares."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, NoReturn

from sqlalchemy import Connection, event
from sqlalchemy.orm import Session, SessionTransaction

from durable_cli.contrib.exactly_once import is_commit
from durable_cli.model.problems import DefinitionError

_WRITE = re.compile(r"\s*(insert|update|delete|merge|replace)\b", re.IGNORECASE)
# The transactional calls that the running code is within.
_CALLS: ContextVar[tuple[object, ...]] = ContextVar("durable_calls", default=())


class CommitGuard:
    def __init__(self, session: Session, refusal: Callable[[], Exception], *, is_recorded: bool) -> None:
        self._session = session
        self._refusal = refusal
        self._is_recorded = is_recorded
        self._undo = contextlib.ExitStack()
        self._refused: Exception | None = None
        # Those that are under way in this session, outermost first.
        self._calls: list[object] = []
        # How many transactions have ended other than by a rollback.
        self._closed = 0

    def __enter__(self) -> None:
        self._undo.enter_context(self._call())
        self._listen(self._session, "before_commit", self._before_commit)
        self._listen(self._session, "after_begin", self._after_begin)
        self._listen(self._session, "after_transaction_end", self._after_end)
        self._listen(self._session, "after_soft_rollback", self._after_rollback)
        self._listen(self._session, "transient_to_pending", self._check_turn)

    def __exit__(self, kind: object, error: BaseException | None, *_: object) -> None:
        self._undo.close()
        if self._refused and self._refused is not error:  # the function has swallowed it
            raise self._refused from None
        if self._closed and error is None:
            raise DefinitionError(
                "a @transactional function closed its session, which threw its writes away",
                "take out `with session:` or close(): it is closed when the function returns. Nothing was written",
            )

    @contextlib.contextmanager
    def savepoint(self) -> Iterator[None]:
        """For a transactional function that another one calls."""
        self._check_turn()
        with self._call(), self._session.begin_nested():
            whole = self._session.get_transaction()
            try:
                yield
            finally:
                if self._session.get_transaction() is not whole:
                    self._refuse(
                        DefinitionError(
                            "a @transactional function rolled back or closed the session of the one that called it",
                            "raise an exception, which takes back only its own writes. Nothing was written",
                        )
                    )

    def check_connection(self, connection: Connection) -> None:
        driver = connection.connection.dbapi_connection
        if connection._is_autocommit_isolation() or getattr(driver, "autocommit", None) is True:
            self._refuse(
                DefinitionError(
                    "@transactional cannot work on a connection that commits each statement",
                    'give it a session whose engine does not have isolation_level="AUTOCOMMIT"',
                )
            )

    @contextlib.contextmanager
    def _call(self) -> Iterator[None]:
        self._calls.append(call := object())
        token = _CALLS.set((*_CALLS.get(), call))
        try:
            yield
        finally:
            _CALLS.reset(token)
            self._calls.remove(call)

    def _listen(self, target: object, name: str, listener: Callable[..., None]) -> None:
        if not event.contains(target, name, listener):
            event.listen(target, name, listener)
            self._undo.callback(event.remove, target, name, listener)

    def _check_turn(self, *_: object) -> None:
        """What one task writes while another has a savepoint open would be rolled back with that."""
        if (within := _CALLS.get()) and self._calls and self._calls[-1] not in within:
            self._refuse(
                DefinitionError(
                    "two tasks used one session at once, while one was in a nested @transactional function",
                    "await such calls one after the other. Nothing was written",
                )
            )

    def _after_end(self, session: Session, transaction: SessionTransaction) -> None:
        self._closed += transaction.parent is None

    def _after_rollback(self, session: Session, transaction: SessionTransaction) -> None:
        self._closed -= transaction.parent is None

    def _before_commit(self, session: Session) -> None:
        if not session.in_nested_transaction():
            self._refuse(self._refusal())

    def _after_begin(self, session: Session, transaction: object, connection: Connection) -> None:
        self._listen(connection, "commit", self._before_connection_commits)
        self._listen(connection, "before_cursor_execute", self._before_statement)
        # SQLite's drivers begin only at the first write, and a savepoint before that would commit.
        driver: Any = connection.connection.driver_connection
        if connection.dialect.name == "sqlite" and not driver.in_transaction and self._is_own(connection):
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self._is_recorded else "BEGIN")

    def _before_connection_commits(self, connection: Connection) -> None:
        # After a commit that raised, SQLAlchemy takes the transaction for ended and does not roll it back.
        connection.connection.rollback()
        self._refuse(self._refusal())

    def _before_statement(
        self, connection: Connection, cursor: object, sql: str, parameters: object, context: Any, many: bool
    ) -> None:
        self._check_turn()
        if is_commit(sql):
            self._refuse(self._refusal())
        if not (
            _WRITE.match(sql) or (context and (context.isinsert or context.isupdate or context.isdelete))
        ):
            return
        self.check_connection(connection)
        if self._is_recorded and not self._is_own(connection):
            self._refuse(
                DefinitionError(
                    f"a transactional step wrote to {connection.engine.url!r}, which is not its session's own bind",
                    "two databases cannot commit together: write to each in a step of its own",
                )
            )

    def _is_own(self, connection: Connection) -> bool:
        return connection.engine is self._session.get_bind().engine

    def _refuse(self, error: Exception) -> NoReturn:
        self._refused = self._refused or error
        raise error
