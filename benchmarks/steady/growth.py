"""Decides from the samples whether a figure grows."""

import statistics
from dataclasses import dataclass

from benchmarks.steady.load import Sample

# How many times its early level a figure may reach. Latency is the noisiest.
ALLOWANCES = {"memory_mb": 1.05, "wal_mb": 1.25, "database_mb": 1.25, "latency_ms": 1.5}


@dataclass(frozen=True)
class Trend:
    name: str
    early: float
    late: float
    grows: bool


def trends(samples: list[Sample]) -> list[Trend]:
    """The last quarter against the second. In the first, caches fill and nothing is old enough to prune."""
    quarter = len(samples) // 4
    found = []
    for name, allowance in ALLOWANCES.items():
        series = [getattr(sample, name) for sample in samples]
        early, late = statistics.median(series[quarter : 2 * quarter]), statistics.median(series[-quarter:])
        found.append(Trend(name, early, late, grows=late > early * allowance))
    return found
