"""Lets clients write first while they keep doing so, where the database takes one writer at a time.

An engine that keeps up with a stream of starts makes three commits for each, and every start has to wait for those.
By pausing until the stream does, or for a few milliseconds, it serves many starts with each commit.
"""

from __future__ import annotations

import asyncio

_PAUSE_SECONDS = 0.001
_MOST_PAUSES = 4
# With this many runs at work, its commits are shared already.
_FEW_RUNS = 64


class GivingWay:
    def __init__(self) -> None:
        self._has_met_client = False

    def note_write(self, *, is_busy: bool) -> None:
        """A write that finds the engine idle is no sign of a stream: its client may be waiting for the outcome."""
        self._has_met_client |= is_busy

    def is_called_for(self, load: int) -> bool:
        self._has_met_client &= load < _FEW_RUNS
        return self._has_met_client

    async def pause(self) -> None:
        for _ in range(_MOST_PAUSES):
            if self._has_met_client:
                self._has_met_client = False
                await asyncio.sleep(_PAUSE_SECONDS)
