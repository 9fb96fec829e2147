"""The outcomes of a fan's items."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Fulfilled(Generic[T]):
    """An item that succeeded."""

    value: T
    status: Literal["fulfilled"] = "fulfilled"


@dataclass(frozen=True, slots=True)
class Rejected:
    """An item that failed. `id` is the child's run id, or the step's idempotency key."""

    index: int
    id: str
    error: str
    code: str | None = None
    details: Any = None
    status: Literal["rejected"] = "rejected"
