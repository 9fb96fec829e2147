"""A server's clock, as far as this process knows it. The clock of this host plays no part, so it may be wrong."""

from __future__ import annotations

import functools
import math
import time

from durable_cli.model.locations import ServerUrl

# A correction of less than this is waited out, so that nobody takes it for the clock being set back.
_SMALL_STEP = 1000


class ServerClock:
    """It never runs ahead of the server's. So what was committed before a time that it has given can be seen."""

    def __init__(self) -> None:
        self._offset = (time.time() - time.monotonic()) * 1000
        self._latest = 0
        self._read_at = -math.inf

    def __call__(self) -> int:
        now = int(time.monotonic() * 1000 + self._offset)
        if not 0 < self._latest - now < _SMALL_STEP:
            self._latest = now
        return self._latest

    @property
    def age(self) -> float:
        """The seconds since the server's was last read."""
        return time.monotonic() - self._read_at

    def note(self, millis: float, asked_at: float) -> None:
        """The server's clock read `millis` at some moment since `asked_at`, which is by `time.monotonic`."""
        now = time.monotonic()
        least, most = millis - now * 1000, millis - asked_at * 1000
        if self._read_at == -math.inf:
            self._offset, self._latest = least, 0
        elif not least <= self._offset <= most:
            self._offset = least
        self._read_at = now


@functools.cache
def clock_of_server(url: ServerUrl) -> ServerClock:
    return ServerClock()
