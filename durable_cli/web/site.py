"""What every request handler works with."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, TypeVar

from starlette.requests import Request

from durable_cli.client import write_line
from durable_cli.client.async_client import until_at_rest
from durable_cli.client.client import Client
from durable_cli.client.in_place import InPlace
from durable_cli.client.session import Session
from durable_cli.client.watch import at_rest
from durable_cli.model.records.runs import Run
from durable_cli.model.times import Duration
from durable_cli.store.database import Transaction

R = TypeVar("R")


class Site:
    """The client stays its giver's to close."""

    def __init__(self, client: Client, *, has_own_loop: bool = False) -> None:
        self.client = client
        self.session = session = client.session
        self.settings = session.settings
        # So that a write never waits for a page to be read.
        self._for_writes = Session(self.settings, session.clock, beside=session)
        is_local = has_own_loop and isinstance(self.settings.db, Path)
        self._in_place = InPlace(self._for_writes) if is_local else None
        self.is_stopping: Callable[[], bool] = lambda: False

    async def write(self, job: write_line.Job, *, is_large: bool = False) -> Any:
        """With other requests' jobs. A start gives None if it has to be made by itself."""
        outcome = asyncio.get_running_loop().create_future()
        if self._in_place and not is_large:
            self._in_place.submit(job, outcome)
        else:
            write_line.submit(self._for_writes, job, outcome)
        return await outcome

    async def read(self, query: Callable[[Transaction], R]) -> R:
        """For a query that is always quick."""
        if self._in_place:
            return await self._in_place.read(lambda session: session.read(query), self.session)
        return await asyncio.to_thread(self.session.read, query)

    def at_rest(self, id: str, timeout: Duration) -> Awaitable[Run[Any]]:
        """`TimeoutError` if the time is up first, or the server stops."""
        if self._in_place:
            return at_rest(self.session, id, timeout, self.is_stopping, self._in_place)
        return until_at_rest(self.client, id, timeout, self.is_stopping)

    def close(self) -> None:
        if self._in_place:
            self._in_place.close()
        self._for_writes.close()


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site
