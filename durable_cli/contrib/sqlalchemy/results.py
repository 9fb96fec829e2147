"""The table of step results, by way of a session. An async session is used through `run_sync`."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql
from sqlalchemy.exc import DBAPIError, UnboundExecutionError
from sqlalchemy.orm import Session

from durable_cli.contrib.sqlalchemy.commit_guard import CommitGuard
from durable_cli.contrib.step_results import TABLE, Record
from durable_cli.model.problems import DefinitionError

step_results = sa.Table(
    TABLE,
    sa.MetaData(),
    sa.Column("step_key", sa.String(64), primary_key=True),
    sa.Column("run_id", sa.Text, nullable=False),
    sa.Column("result", sa.Text().with_variant(mysql.LONGTEXT(), "mysql", "mariadb")),
    sa.Column("created_ms", sa.BigInteger, nullable=False),
)
_columns = step_results.c
_IN_USE = "durable_in_use"


def is_in_use(session: Any) -> bool:
    """Whether a transactional function has this session now."""
    return _IN_USE in session.info


class SessionResults:
    def __init__(self, session: Session, given: Any, refusal: Callable[[], Exception] | None = None) -> None:
        self.session = session
        # The same session, as the step gets it.
        self.given = given
        self._refusal = refusal

    @contextlib.contextmanager
    def transaction(self, *, is_recorded: bool) -> Iterator[None]:
        assert self._refusal
        if is_in_use(self.session):  # that of a transactional function further up
            with self.session.info[_IN_USE].savepoint():
                yield
            return
        guard = self.session.info[_IN_USE] = CommitGuard(self.session, self._refusal, is_recorded=is_recorded)
        try:
            with guard:
                guard.check_connection(self._connection())
                yield
                self.session.flush()
            self.session.commit()
        except BaseException:
            self._roll_back()
            raise
        finally:
            del self.session.info[_IN_USE]

    def add(self, record: Record) -> None:
        self._connection().execute(step_results.insert(), record._asdict())

    def find(self, key: str) -> Record | None:
        rows = self._read(step_results.select().where(_columns.step_key == key))
        return Record(*rows[0]) if rows else None

    def older(self, than_ms: int, after_key: str, limit: int) -> list[tuple[str, str, int]]:
        query = (
            sa.select(_columns.step_key, _columns.run_id, _columns.created_ms)
            .order_by(_columns.step_key)
            .limit(limit)
        )
        return self._read(query.where(_columns.created_ms <= than_ms, _columns.step_key > after_key))

    def delete(self, keys: Sequence[str]) -> None:
        self._connection().execute(step_results.delete().where(_columns.step_key.in_(keys)))
        self.session.commit()

    def _read(self, query: Any) -> list[Any]:
        """The second try also gets past a pooled connection that the server has dropped."""
        try:
            return list(self._connection().execute(query))
        except DBAPIError:
            self._create_table()
            return list(self._connection().execute(query))
        finally:
            self.session.reset()  # unlike a rollback, this leaves alone a test's transaction that the session is in

    def _create_table(self) -> None:
        self._roll_back()
        try:
            step_results.create(self._connection(), checkfirst=True)
            self.session.commit()
        except DBAPIError as error:
            self._roll_back()
            # Other steps may have been making it too.
            if not sa.inspect(self._connection()).has_table(TABLE):
                raise DefinitionError(
                    f"@transactional cannot create the table {TABLE}: {str(error.orig).splitlines()[0]}",
                    "create it in a migration, from durable_cli.contrib.sqlalchemy.step_results",
                ) from error

    def _connection(self) -> sa.Connection:
        try:
            return self.session.connection()
        except UnboundExecutionError:
            raise DefinitionError(
                "@transactional got a session that is bound to no database",
                "give it an engine, as in sessionmaker(engine)",
            ) from None

    def _roll_back(self) -> None:
        with contextlib.suppress(DBAPIError):  # the connection is gone, and the transaction with it
            self.session.rollback()
