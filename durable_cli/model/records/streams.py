"""A run's stream: the items that its steps and its body emit."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from durable_cli.model.formats.documents import loads
from durable_cli.model.times import iso, to_datetime


class Emitted(NamedTuple):
    """An item on its way to the database, where it gets its offset."""

    run: int
    at: int
    # The step's number in the journal.
    operation: int | None
    step: str | None
    attempt: int | None
    # An item with an origin that the run has had is dropped.
    origin: str | None
    data: str


@dataclass(frozen=True, slots=True)
class StreamItem:
    """`operation` is the offset of the step's first item. It, `step` and `attempt` are None for an item of the body."""

    offset: int
    at_ms: int = field(repr=False)
    operation: int | None = field(repr=False)
    step: str | None
    attempt: int | None
    text: str

    @property
    def data(self) -> Any:
        from durable_cli.model.values import untyped  # pydantic, which commands that only read can do without

        return untyped().decode(self.text)

    @property
    def at(self) -> datetime:
        return to_datetime(self.at_ms)

    def to_json(self) -> dict[str, Any]:
        return {
            "offset": self.offset,
            "at": iso(self.at_ms),
            "operation": self.operation,
            "step": self.step,
            "attempt": self.attempt,
            "data": loads(self.text),
        }
