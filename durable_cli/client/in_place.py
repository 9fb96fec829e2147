"""Writes and reads on an event loop that serves nothing but durable, with no change of thread.

A thread needs the interpreter back after each statement. Beside a busy loop it therefore holds SQLite's write lock many
times longer than its work takes, and the engines wait too. What cannot be done here at once is still left to a thread.
"""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from durable_cli.client import write_line
from durable_cli.client.session import Session
from durable_cli.client.write_line import Job
from durable_cli.store.errors import StoreUnavailable

R = TypeVar("R")

# Longer than an engine's commit takes.
_BUSY_SECONDS = 0.05
_REST_SECONDS = 1.0


class InPlace:
    """The writes that arrive in one round of the loop share a commit."""

    def __init__(self, for_threads: Session) -> None:
        self._for_threads = for_threads
        self._session = Session(
            for_threads.settings, for_threads.clock, beside=for_threads, busy_seconds=_BUSY_SECONDS
        )
        self._group: list[tuple[Job, asyncio.Future[Any]]] = []
        self._rests_until = -math.inf

    @property
    def session(self) -> Session | None:
        """None while a call may take long: the database is yet to be made or migrated, or was busy just now."""
        return self._session if self._session.can_share and time.monotonic() >= self._rests_until else None

    def read(self, look: Callable[[Session], R], otherwise: Session) -> asyncio.Future[R]:
        """`look` is quick. If it cannot be done here and now, it is done on a thread with the other session."""
        loop = asyncio.get_running_loop()
        if session := self.session:
            try:
                (found := loop.create_future()).set_result(look(session))
                return found
            except StoreUnavailable:
                self._rest()
        return loop.run_in_executor(None, look, otherwise)

    def submit(self, job: Job, outcome: asyncio.Future[Any]) -> None:
        if not self._group:
            outcome.get_loop().call_soon(self._write)
        self._group.append((job, outcome))

    def close(self) -> None:
        self._session.close()

    def _write(self) -> None:
        group, self._group = self._group, []
        if not (session := self.session):
            self._leave_to_thread(group)
            return
        made = write_line.make(session, group)
        if put_off := [(job, outcome) for job, outcome, result in made if _can_wait(result)]:
            self._rest()
            self._leave_to_thread(put_off)
        write_line.settle([(outcome, result) for _, outcome, result in made if not _can_wait(result)])

    def _rest(self) -> None:
        self._rests_until = time.monotonic() + _REST_SECONDS

    def _leave_to_thread(self, group: Sequence[tuple[Job, asyncio.Future[Any]]]) -> None:
        for job, outcome in group:
            write_line.submit(self._for_threads, job, outcome)


def _can_wait(result: object) -> bool:
    return isinstance(result, StoreUnavailable)
