"""The values that all systems share. A step moves the first item of its list to the end."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple
from uuid import UUID

from pydantic import BaseModel
from pydantic_core import to_json

from benchmarks.harness import Trial
from benchmarks.rows.untuned.work import Line
from benchmarks.rows.values import SIZES


class Stamp(BaseModel):
    id: UUID
    at: datetime


class Change(BaseModel):
    id: int
    name: str | None = None
    city: str | None = None
    active: bool = True


class Shape(NamedTuple):
    hint: Any
    item: Callable[[int], Any]


_START = datetime(2025, 1, 1, tzinfo=UTC)

SHAPES = {
    "orders": Shape(
        list[Line],
        lambda n: Line(sku=f"SKU-{n:06}", description="A plain shirt", quantity=n % 5, price="19.90"),
    ),
    "decimals": Shape(list[Decimal], lambda n: Decimal(100_000 + n) / 100),
    "stamps": Shape(list[Stamp], lambda n: Stamp(id=UUID(int=n), at=_START + timedelta(seconds=n))),
    "strings": Shape(list[str], lambda n: f"{n:06} " + "some words " * 90),
    "dicts": Shape(Any, lambda n: {"id": n, "name": f"name {n}", "score": n / 4, "tags": ["a", "b"]}),
    "unset": Shape(
        list[Change], lambda n: Change(id=n, name=f"name {n}") if n % 3 else Change(id=n, city="Oslo")
    ),
}


def new_value(shape: str, size: int) -> list[Any]:
    item = SHAPES[shape].item
    return [item(n) for n in range(max(1, round(size / len(to_json(item(1001))))))]


def rotated(items: list[Any], times: int = 1) -> list[Any]:
    cut = times % len(items)
    return items[cut:] + items[:cut]


def probes(measure: Callable[[str, list[Any], Trial], float]) -> dict[str, Callable[[Trial], float]]:
    """A function for each row, by the name that its `Probe` gives."""

    def probe(shape: str, size: int, trial: Trial) -> float:
        return measure(shape, new_value(shape, size), trial)

    return {f"{shape}_{name}": partial(probe, shape, size) for shape in SHAPES for name, size, *_ in SIZES}
