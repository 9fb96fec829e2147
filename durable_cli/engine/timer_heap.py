"""A time for each of a changing set of things."""

from __future__ import annotations

import heapq
import itertools
import math
from typing import Generic, TypeVar

T = TypeVar("T")


class TimerHeap(Generic[T]):
    """A heap whose entries can be moved and dropped. Equal times keep the order in which they were set."""

    __slots__ = ("times", "_heap", "_order")

    def __init__(self) -> None:
        self.times: dict[T, float] = {}
        self._heap: list[tuple[float, int, T]] = []
        self._order = itertools.count()

    def __len__(self) -> int:
        return len(self.times)

    def items(self) -> list[T]:
        return list(self.times)

    def set(self, item: T, time: float) -> None:
        if self.times.get(item) != time:
            self.times[item] = time
            heapq.heappush(self._heap, (time, next(self._order), item))
            self._compact()

    def drop(self, item: T) -> None:
        if self.times.pop(item, None) is not None:
            self._compact()

    def first_time(self) -> float:
        """Infinity if there is nothing."""
        heap = self._heap
        while heap and self.times.get(heap[0][2]) != heap[0][0]:
            heapq.heappop(heap)
        return heap[0][0] if heap else math.inf

    def pop(self) -> T:
        self.first_time()
        item = heapq.heappop(self._heap)[2]
        del self.times[item]
        return item

    def _compact(self) -> None:
        if len(self._heap) > 2 * len(self.times) + 16:
            self._heap = [entry for entry in self._heap if self.times.get(entry[2]) == entry[0]]
            heapq.heapify(self._heap)
