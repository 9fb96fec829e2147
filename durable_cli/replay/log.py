"""`ctx.log`."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Any

from durable_cli.model.records.runs import Claim


class RunLog(logging.LoggerAdapter[logging.Logger]):
    def __init__(self, run: Claim, is_silent: Callable[[], bool]) -> None:
        logger = logging.getLogger(f"durable.workflow.{run.workflow}")
        super().__init__(logger, {"run_id": run.id, "workflow": run.workflow})
        self._is_silent = is_silent

    def isEnabledFor(self, level: int) -> bool:
        return not self._is_silent() and super().isEnabledFor(level)

    def process(self, msg: Any, kwargs: Any) -> Any:
        return msg, {**kwargs, "extra": {**(self.extra or {}), **kwargs.get("extra", {})}}
