"""What every request handler works with."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import Any

from starlette.requests import Request

from durable_cli.client import start_line
from durable_cli.client.client import Client
from durable_cli.client.group_start import Start
from durable_cli.client.session import Session
from durable_cli.model.records.runs import Run


class Site:
    """The client stays its giver's to close."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.session = session = client.session
        self.settings = session.settings
        # So that a start never waits for a page to be read.
        self._for_starts = Session(self.settings, session.clock, beside=session)
        self.is_stopping: Callable[[], bool] = lambda: False

    async def start(self, wanted: Start) -> Run[Any] | None:
        """None if it has to be made by itself."""
        start_line.submit(self._for_starts, wanted, outcome := asyncio.get_running_loop().create_future())
        run: Run[Any] | None = await outcome
        return run

    def close(self) -> None:
        self._for_starts.close()


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site
