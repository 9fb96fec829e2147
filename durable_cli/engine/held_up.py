"""The changes that could not be stored because another transaction held what they need.

Their runs start no step meanwhile. All later changes of such a run wait behind the first, and go in with it.
"""

from __future__ import annotations

import math

from durable_cli.actions.changes import Changes, Subject, subjects_of
from durable_cli.actions.exchange import LOOK_AGAIN_AFTER, CommitRequest, CommitResult

# Trying takes the connection from all other runs, so it gets only a share of the time.
_PAUSE_FOR_EACH_MILLISECOND = 5


class HeldUp:
    def __init__(self) -> None:
        self._batches: list[Changes] = []
        self.subjects: set[Subject] = set()
        self.next_try: float = math.inf

    def add_to(self, request: CommitRequest, now: int) -> None:
        if self._batches:
            request.held_up, request.meets_locks = self._batches, True
            request.tries_held_up = now >= self.next_try

    def note(self, request: CommitRequest, result: CommitResult, now: int) -> None:
        self._batches = list(result.held_up)
        self.subjects = subjects_of(self._batches)
        if not self._batches:
            self.next_try = math.inf
        elif request.tries_held_up or self.next_try == math.inf:
            self.next_try = now + LOOK_AGAIN_AFTER + _PAUSE_FOR_EACH_MILLISECOND * max(now - result.now, 0)
