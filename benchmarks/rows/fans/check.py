"""Each parent checks its own results, so that no system is timed on shipping a huge output."""

from collections.abc import Iterable


def count_correct(results: Iterable[int]) -> int:
    """How many results are their position plus one."""
    return sum(result == position + 1 for position, result in enumerate(results))
