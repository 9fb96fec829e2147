"""The crash-loop guard's live side: after repeated crashes, an engine lets the suspects in one at a time.

A suspect has the engine to itself until it is cleared or its time is up. That time grows with each crash
that it was in flight for, so a culprit that is slow to strike is still caught alone, and a healthy step that
merely takes long holds nothing up for long.
"""

from __future__ import annotations

import math
from collections.abc import Callable

from durable_cli.actions.exchange import CommitResult
from durable_cli.actions.membership import SUSPECT_AFTER
from durable_cli.model.names import LARGEST_COUNT
from durable_cli.model.times import MINUTE, SECOND
from durable_cli.store.suspects import CrashedRun

_FIRST_HOLD = 250
_GROWTH = 8
_LONGEST_HOLD = 15 * MINUTE
# A busy engine leaves a likely culprit this long to one that has nothing to lose, such as the dead one's replacement.
_LEFT_TO_OTHERS = 10 * SECOND


class Quarantine:
    def __init__(self, is_suspect: Callable[[int], bool]) -> None:
        self._is_suspect = is_suspect
        self._current: CrashedRun | None = None
        self._until = 0
        # The fewest crashes among those that wait, and since when any have.
        self._next: int | None = None
        self._waiting_since = 0
        # A new engine finds out whether any wait before it takes other work.
        self._has_looked = False

    @property
    def holds_everyone(self) -> bool:
        """At first only the other suspects wait: the many that were bystanders should not stop all work."""
        return not self._has_looked or (self._current is not None and self._current.crashes > SUSPECT_AFTER)

    def next_time(self, *, is_busy: bool) -> float:
        """When it next wants a commit."""
        if self._current is not None:
            return self._until if self._is_suspect(self._current.seq) else 0
        if self._next is None:
            return math.inf
        return self._waiting_since + _LEFT_TO_OTHERS if is_busy and self._next > SUSPECT_AFTER else 0

    def room(self, now: int, *, is_busy: bool) -> int:
        """The most crashes of a suspect that it would let in with this commit."""
        if self._current is not None:
            return LARGEST_COUNT if self.next_time(is_busy=is_busy) <= now else 0
        has_waited = self._next is not None and now >= self._waiting_since + _LEFT_TO_OTHERS
        return SUSPECT_AFTER if is_busy and not has_waited else LARGEST_COUNT

    def note(self, room: int, result: CommitResult) -> None:
        if self._next is None:
            self._waiting_since = result.now
        self._next, self._has_looked = result.next_suspect, True
        if room:
            self._current = suspect = result.suspect
            if suspect:
                hold = _FIRST_HOLD * _GROWTH ** min(max(suspect.crashes - SUSPECT_AFTER, 0), 10)
                self._until = result.now + min(hold, _LONGEST_HOLD)
