"""The crash-loop guard's live side: after repeated crashes, the suspects are let in one at a time.

A suspect has the engine to itself until it is cleared or its time is up. That time grows with each crash
that it was in flight for, so a culprit that is slow to strike is still caught alone, and a healthy step that
merely takes long holds nothing up for long.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterable

from durable_cli.actions.recover import SUSPECT_AFTER
from durable_cli.model.times import MINUTE
from durable_cli.store.claims import CrashedRun

_FIRST_HOLD = 250
_GROWTH = 8
_LONGEST_HOLD = 15 * MINUTE


class Quarantine:
    def __init__(self, suspects: Iterable[CrashedRun] = ()) -> None:
        self._waiting = deque(suspects)
        self._current: CrashedRun | None = None
        self._until = 0

    @property
    def holds_everyone(self) -> bool:
        """At first only the other suspects wait: the many that were bystanders should not stop all work."""
        return self._current is not None and self._current.crashes > SUSPECT_AFTER

    def next_time(self, is_suspect: Callable[[int], bool]) -> float:
        if self._current is None:
            return 0 if self._waiting else math.inf
        return self._until if is_suspect(self._current.seq) else 0

    def next_suspect(self, now: int, is_suspect: Callable[[int], bool]) -> int | None:
        """The run to let in with this commit, if it is time for one."""
        if self.next_time(is_suspect) > now:
            return None
        self._current = suspect = self._waiting.popleft() if self._waiting else None
        if suspect is None:
            return None
        self._until = now + min(_FIRST_HOLD * _GROWTH ** (suspect.crashes - SUSPECT_AFTER), _LONGEST_HOLD)
        return suspect.seq
