"""An engine's link to the database: a busy or full one holds work back, and no run ever hears of it."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from durable_cli.store.database import StoreUnavailable, Transaction
from durable_cli.store.writer import Writer

P = ParamSpec("P")
R = TypeVar("R")

log = logging.getLogger("durable.engine")

_RETRY_SECONDS = 0.25


class Link:
    writer: Writer

    def __init__(self) -> None:
        self.is_held_back = False
        # Both by `time.monotonic`: when the engine last came round, whether or not the database answered, and
        # when it is to stop trying.
        self.last_progress = time.monotonic()
        self.deadline = math.inf

    async def write_in_place(
        self, action: Callable[Concatenate[Transaction, P], R], *args: P.args, **kwargs: P.kwargs
    ) -> R:
        """For when the loop has nothing else to do. Two changes of thread cost more than a small commit does."""
        if self.writer.is_free and not self.is_held_back:
            with contextlib.suppress(StoreUnavailable):
                result = self.writer.write_in_place(action, *args, **kwargs)
                self.last_progress = time.monotonic()
                return result
        return await self.write(action, *args, **kwargs)

    async def write(
        self, action: Callable[Concatenate[Transaction, P], R], *args: P.args, **kwargs: P.kwargs
    ) -> R:
        while True:
            try:
                result = await self.writer.write(action, *args, **kwargs)
            except StoreUnavailable as error:
                if time.monotonic() > self.deadline:
                    raise
                if not self.is_held_back:
                    log.error(
                        "work is held back until the database can be written: %s; %s",
                        error.message,
                        error.hint,
                    )
                self.is_held_back = True
                await asyncio.sleep(_RETRY_SECONDS)
            else:
                if self.is_held_back:
                    log.warning("the database can be written again")
                self.is_held_back = False
                return result
            finally:
                self.last_progress = time.monotonic()
