"""Decides when the garbage collector goes through the whole heap, which holds up every run for as long as it takes.

Python does that each time the heap has grown by a quarter. Beside a body that gathers large results, each pass then
takes longer, up to seconds, and finds nothing. So a long pass is put off while the last one found little, though
only for so much time and growth. Young objects, among which most cycles die, are collected as usual.
"""

from __future__ import annotations

import gc
import sys
import time
from collections.abc import Callable

_NEVER = 2**31 - 1
# The heap is measured in the allocator's blocks. A million are about 100 MB, and take a pass about 0.1 seconds.
_QUICK_BLOCKS = 250_000
_MOST_PUT_OFF_BLOCKS = 10_000_000
_MOST_PUT_OFF_SECONDS = 60


class Collector:
    """Takes over from Python when it is made. Call `look` often."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        # What is loaded by now stays for good, so the collector need not walk it again and again.
        gc.collect()
        gc.freeze()
        gc.set_threshold(100_000, 1, _NEVER)
        self._frozen = sys.getallocatedblocks()
        # As of the last pass.
        self._kept, self._passed_at, self._was_worthwhile = 0, clock(), False
        self._aged = 0

    def look(self, *_: object) -> None:
        # Measuring the heap takes a while, and it has hardly grown unless more objects have become old.
        aged, is_overdue = gc.get_count()[2], self._clock() - self._passed_at >= _MOST_PUT_OFF_SECONDS
        if aged == self._aged and not is_overdue:
            return
        self._aged, size = aged, self._size()
        growth = size - self._kept
        if growth <= self._kept // 4:
            self._passed_at = self._clock()
        elif is_overdue or self._was_worthwhile or size < _QUICK_BLOCKS or growth > _MOST_PUT_OFF_BLOCKS:
            gc.collect()
            self._kept, self._passed_at, self._aged = self._size(), self._clock(), 0
            self._was_worthwhile = size - self._kept > growth // 4

    def _size(self) -> int:
        return max(sys.getallocatedblocks() - self._frozen, 0)
