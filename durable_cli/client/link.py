"""Which database a client's calls go to. It is settled at each call, so an engine or the test kit can step in."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, TypeVar

from durable_cli.client.framework import Transactions, Write, about_runs, framework_transactions
from durable_cli.client.session import Session
from durable_cli.client.sharing import write_with_others
from durable_cli.client.stand_in import SERVED, STAND_INS, StandIn
from durable_cli.client.waiting import pauses_until_at_rest
from durable_cli.model.locations import ServerUrl
from durable_cli.model.times import Duration
from durable_cli.settings import load_settings
from durable_cli.store.database import Transaction

if TYPE_CHECKING:
    from durable_cli.authoring.tasks import TaskOf
    from durable_cli.authoring.workflows import Workflow
    from durable_cli.client.arguments import StartOptions
    from durable_cli.client.requests import PendingRequest
    from durable_cli.client.targets import Target
    from durable_cli.client.write_line import Outcome
    from durable_cli.model.records.runs import Run

R = TypeVar("R")


class Link:
    def __init__(self, db: str | os.PathLike[str] | ServerUrl | Session | None) -> None:
        self._is_default = db is None
        self.follows_transactions = True
        # For the test kit's own client: what runs the engine while it waits.
        self.kit: StandIn | None = None
        # One that is made during a test or beside an engine reads the settings only if it outlives that.
        self._own: Session | None = None
        if not (self._stand_in or self._served):
            self._own = db if isinstance(db, Session) else Session(load_settings(db=db))

    @property
    def session(self) -> Session:
        if stand_in := self._stand_in:
            return stand_in.session
        if served := self._served:
            return served
        self._own = self._own or Session(load_settings())
        return self._own

    @property
    def transactions(self) -> Transactions | None:
        return framework_transactions() if self.follows_transactions else None

    def write(self, write: Write[R], connection: object = None) -> R:
        # Under the test kit, the application's transaction is not in the test's database.
        if connection is not None and not self._stand_in:
            return self.session.write_within(connection, write.action)
        if transactions := self.transactions:
            return transactions.write(self.session, write)
        return write_with_others(self.session, write.action, create=write.create)

    def start_with_others(
        self, workflow: Any, input: Any, id: str | None, options: StartOptions, outcome: Outcome
    ) -> bool:
        """False for a start that has to be made by itself, or by its caller."""
        if options.get("connection") is not None or self._stand_in:
            return False
        if (transactions := self.transactions) and transactions.is_open():
            return False
        from durable_cli.authoring.tasks import as_workflow  # as in `target`
        from durable_cli.client import group_start, write_line

        if not write_line.can_tell(outcome):
            return False
        if isinstance(tags := options.get("tags"), Iterator):  # the start may have to be made again by itself
            options["tags"] = list(tags)
        start = group_start.Start(as_workflow(workflow), input, id, options)
        # The input's own code may read what is local to its caller's thread. A start by name runs none.
        if isinstance(outcome, SimpleQueue) and not isinstance(workflow, str):
            start.check(self.target(workflow))
        write_line.submit(self.session, start, outcome)
        return True

    def read_run(self, id: str, query: Callable[[Transaction], R]) -> R:
        if transactions := self.transactions:
            return transactions.read(self.session, query, about_runs([id]))
        return self.session.read(query)

    def refuse_endless_wait(self, ids: Sequence[str]) -> None:
        if transactions := self.transactions:
            transactions.refuse_wait(self.session, ids)

    def target(self, workflow: Workflow[Any, Any] | TaskOf[Any] | str) -> Target:
        # This imports pydantic, which commands that only read can do without.
        from durable_cli.authoring.tasks import as_workflow
        from durable_cli.client.targets import find_target

        stand_in, wanted = self._stand_in, as_workflow(workflow)
        return find_target(self.session, stand_in.expect(wanted) if stand_in else wanted)

    @property
    def is_under_test(self) -> bool:
        return bool(self.kit or self._stand_in)

    def before_waiting(self, runs: Sequence[Run[Any] | str], timeout: Duration | None) -> None:
        if stand_in := self.kit or self._stand_in:
            stand_in.see_through(runs, timeout)

    def pauses_until_at_rest(
        self, runs: Sequence[Run[Any] | str], timeout: Duration | None, found: list[Run[Any]]
    ) -> Iterator[float]:
        """Nothing is read until the first is asked for, so an async caller can leave all of it to a thread."""
        self.before_waiting(runs, timeout)
        yield from pauses_until_at_rest(self.session, runs, timeout, found)

    def before_awaiting(self, request: PendingRequest) -> None:
        if stand_in := self.kit or self._stand_in:
            stand_in.await_reply(request)

    def close(self) -> None:
        if self._own:
            self._own.close()

    @property
    def _stand_in(self) -> StandIn | None:
        return STAND_INS[-1] if self._is_default and STAND_INS else None

    @property
    def _served(self) -> Session | None:
        return SERVED[-1] if self._is_default and SERVED else None
