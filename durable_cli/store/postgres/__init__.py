"""Connecting to a PostgreSQL server, and what only a server needs."""

from __future__ import annotations

from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

# Set by `AsyncClient`, whose calls run on a thread while a caller's async connection belongs to the loop.
CALLERS_LOOP: ContextVar[AbstractEventLoop | None] = ContextVar("callers_loop", default=None)
