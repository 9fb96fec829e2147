"""What decides which daemon makes a firing, when several hosts carry the same schedules."""

from __future__ import annotations

from collections.abc import Awaitable
from typing import Protocol, runtime_checkable


@runtime_checkable
class Lock(Protocol):
    """A lock that all the hosts share. Its methods may be `def` or `async def`; `ttl` is in seconds.

    Raise when there is no answer: the firing then waits. Two things are optional. A `ttl` attribute sets the
    length of the lease that a running job holds. `identify(owner)` is called once with a name for this host
    that survives restarts; a lock that grants an owner its own keys again loses no firing to a crash.
    """

    def acquire(self, key: str, ttl: float) -> str | Awaitable[str | None] | None:
        """Take the key for `ttl` and return a token, or None if another has it."""

    def renew(self, key: str, token: str, ttl: float) -> bool | Awaitable[bool]:
        """Hold the key for `ttl` from now. False if the token no longer holds it."""

    def release(self, key: str, token: str) -> object:
        """Give the key up, if the token still holds it."""
