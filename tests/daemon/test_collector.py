"""Long passes of the garbage collector are put off, and garbage stays bounded."""

import gc
import sys
import weakref

import pytest

from durable_cli.daemon import collector

pytestmark = pytest.mark.skipif(
    (3, 14) <= sys.version_info < (3, 14, 5), reason="these releases go through the heap in increments"
)


class Knot:
    def __init__(self):
        self.itself, self.load = self, [[] for _ in range(60_000)]


class Heap:
    def __init__(self):
        self.now = 0
        self.collector = collector.Collector(lambda: self.now)

    def old_knot(self):
        knot = Knot()
        gc.collect(1)
        self.collector.look()
        return knot

    def garbage_left(self, count):
        references = [weakref.ref(self.old_knot()) for _ in range(count)]
        return sum(each() is not None for each in references)


@pytest.fixture
def heap(monkeypatch):
    monkeypatch.setattr(collector, "_QUICK_BLOCKS", 200_000)
    thresholds = gc.get_threshold()
    yield Heap()
    gc.unfreeze()
    gc.set_threshold(*thresholds)


def passes():
    return gc.get_stats()[2]["collections"]


def test_heap_that_grows_with_live_objects_is_left_alone_for_a_minute(heap):
    kept = [heap.old_knot() for _ in range(4)]
    before = passes()
    kept += [heap.old_knot() for _ in range(8)]
    assert passes() == before

    dropped = weakref.ref(kept.pop())
    heap.now += 60
    heap.collector.look()
    assert dropped() is None


def test_steady_garbage_is_collected_at_once(heap):
    assert heap.garbage_left(20) <= 3


def test_garbage_beside_a_large_heap_is_bounded(heap, monkeypatch):
    monkeypatch.setattr(collector, "_MOST_PUT_OFF_BLOCKS", 400_000)
    kept = [heap.old_knot() for _ in range(5)]

    assert heap.garbage_left(20) <= len(kept)
