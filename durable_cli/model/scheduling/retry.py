"""When a failed step is tried again."""

from __future__ import annotations

import random
from dataclasses import dataclass
from typing import Literal

from durable_cli.model.names import check_choice, check_count
from durable_cli.model.times import Duration, field_millis, to_millis


@dataclass(frozen=True)
class Retry:
    """A step's retry policy. `attempts` is the total, and `None` is no end."""

    attempts: int | None
    delay: Duration = "1s"
    backoff: Literal["fixed", "exponential"] = "fixed"
    max_delay: Duration = "1h"
    jitter: bool = False
    exhausted: Literal["fail", "block"] = "fail"

    def __post_init__(self) -> None:
        if self.attempts is not None:
            check_count(self.attempts, "attempts")
        check_choice(self.backoff, ("fixed", "exponential"), "backoff")
        check_choice(self.exhausted, ("fail", "block"), "exhausted")
        field_millis(self.delay, "delay")
        field_millis(self.max_delay, "max_delay")

    def allows_another(self, failures: int) -> bool:
        return self.attempts is None or failures < self.attempts

    def wait_after(self, failures: int) -> int:
        """Milliseconds to wait after failure number `failures`."""
        wait = delay = to_millis(self.delay)
        if self.backoff == "exponential":
            wait = max(delay, min(delay << min(failures - 1, 64), to_millis(self.max_delay)))
        return random.randint(wait // 2, wait) if self.jitter else wait
