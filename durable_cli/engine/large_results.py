"""Spreads the storing of large results over commits.

Hundreds of steps may end at once. Turning all their results into text there and then would keep the loop for
seconds, and hold every text in memory until the next commit.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

_LARGE = 16 * 1024
_BYTES_IN_A_COMMIT = 2 * 2**20


class LargeResults:
    def __init__(self) -> None:
        # A result's size is known only afterwards, so a step is judged by its last one. The others never wait.
        self._steps: set[str] = set()
        self._bytes = 0
        self._waiting: deque[Callable[[], None]] = deque()

    def must_wait(self, step: str) -> bool:
        return step in self._steps and (self._bytes >= _BYTES_IN_A_COMMIT or bool(self._waiting))

    def wait(self, store: Callable[[], None]) -> None:
        self._waiting.append(store)

    def note(self, step: str, size: int) -> None:
        if size >= _LARGE:
            self._steps.add(step)
            self._bytes += size
        elif self._steps and not self._waiting:
            self._steps.discard(step)

    def go_on(self) -> None:
        """Call after each commit."""
        self._bytes = 0
        while self._waiting and self._bytes < _BYTES_IN_A_COMMIT:
            self._waiting.popleft()()
