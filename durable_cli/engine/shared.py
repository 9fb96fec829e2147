"""The parts of an engine that all of its runs use."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from durable_cli.engine.outbox import Outbox
from durable_cli.model.times import Clock

if TYPE_CHECKING:
    from durable_cli.engine.active_run import ActiveRun
    from durable_cli.engine.steps import StepRunner
    from durable_cli.replay.requests import ReceiveRequest


@dataclass(slots=True)
class Shared:
    clock: Clock
    # Asks for this run to be given its turns soon.
    rouse: Callable[[ActiveRun], None]
    # Asks for a commit soon.
    request_commit: Callable[[], None]
    steps: StepRunner = field(init=False)
    outbox: Outbox = field(default_factory=Outbox)
    # Every message from up to this time has been fetched.
    watermark: int = 0
    awaiting_commit: list[tuple[ActiveRun, ReceiveRequest]] = field(default_factory=list)
