"""An engine's link to the database: a busy, full or absent one holds work back, and no run ever hears of it."""

from __future__ import annotations

import asyncio
import functools
import logging
import math
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from durable_cli.store.database import Transaction
from durable_cli.store.errors import LockedOut, OutcomeUnknown, StoreUnavailable
from durable_cli.store.writer import Writer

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

    async def write(self, action: Callable[[Transaction], R], *, in_place: bool = False) -> R:
        """Try until the database has taken it, once. What another transaction holds raises `LockedOut`.

        `in_place` is for when the loop has nothing else to do: two changes of thread cost more than a small commit.
        """
        while True:
            try:
                if in_place and self.writer.is_free and not self.is_held_back:
                    return self.writer.write_in_place(action)
                return await self._persist(lambda: self.writer.write(action))
            except OutcomeUnknown as doubt:
                if await self._persist(functools.partial(self.writer.call, doubt.was_committed)):
                    return doubt.result  # type: ignore[no-any-return]
            except StoreUnavailable as error:
                if isinstance(error, LockedOut) or time.monotonic() > self.deadline:
                    raise
            finally:
                in_place, self.last_progress = False, time.monotonic()

    async def write_patiently(self, action: Callable[[Transaction], R]) -> R:
        """Like `write`, and it also outwaits other transactions. Commits go on between its tries."""
        pause = _RETRY_SECONDS / 16
        while True:
            try:
                return await self.write(action)
            except LockedOut:
                if time.monotonic() > self.deadline:
                    raise
            await asyncio.sleep(pause)
            pause = min(2 * pause, _RETRY_SECONDS)

    async def _persist(self, attempt: Callable[[], Awaitable[R]]) -> R:
        while True:
            try:
                result = await attempt()
            except StoreUnavailable as error:
                self.last_progress = time.monotonic()
                if isinstance(error, LockedOut) or self.last_progress > self.deadline:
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
