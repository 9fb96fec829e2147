"""Tests wait for something to happen, never for time to pass."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Only a failing test ever waits this long, so it can be generous to a loaded machine.
PATIENCE_SECONDS = 30.0


def wait_for(
    condition: Callable[[], T | None], what: str | Callable[[], str], seconds: float = PATIENCE_SECONDS
) -> T:
    """Return the condition's first true value. `what` names it in the failure, and may be worked out late."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {seconds:g}s in vain for {what() if callable(what) else what}")
        time.sleep(0.01)
    return value
