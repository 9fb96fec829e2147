"""The pace and the arithmetic that all systems share.

The sender numbers its signals and notes when it sent each. For each signal the run takes one step, which
returns that number and the time. Both read the monotonic clock, which a machine's processes share.
"""

import random
import statistics
import time
from collections.abc import Sequence

from benchmarks.harness import expect

Stamp = tuple[int, float]


def stamp(number: int) -> Stamp:
    return number, time.monotonic()


def pauses(count: int) -> list[float]:
    """Long enough for the run to be waiting again, and uneven so as not to fall in step with a poll."""
    generator = random.Random(0)
    return [generator.uniform(0.03, 0.05) for _ in range(count)]


def median_delay_ms(sent: Sequence[Stamp], received: Sequence[Stamp]) -> float:
    expect([number for number, _ in received], [number for number, _ in sent])
    return statistics.median(end - start for (_, start), (_, end) in zip(sent, received, strict=True)) * 1000
