"""The values and sums that all systems share."""

from datetime import UTC, datetime
from decimal import Decimal

from pydantic import BaseModel

IO_SECONDS = 0.05
NAP_SECONDS = 0.01
FAN_WIDTH = 5
# In the mix, one run in this many has a step that fails once.
FLAKY_EVERY = 10

# As JSON, an order with this many lines takes 1 KB and 1 MB.
SMALL, LARGE = 10, 10_750


class Line(BaseModel):
    sku: str
    description: str
    quantity: int
    price: Decimal


class Order(BaseModel):
    number: int
    placed_at: datetime
    lines: list[Line]
    revision: int = 0


def new_order(number: int, size: int) -> Order:
    lines = [
        Line(sku=f"SKU-{n:06}", description="A plain cotton shirt, blue", quantity=1 + n % 5, price="19.90")
        for n in range(size)
    ]
    return Order(number=number, placed_at=datetime(2025, 1, 1, tzinfo=UTC), lines=lines)


def new_orders(count: int, size: int) -> list[Order]:
    first = new_order(0, size)
    return [first.model_copy(update={"number": number}) for number in range(count)]


def revised(order: Order, times: int = 1) -> Order:
    return order.model_copy(update={"revision": order.revision + times})


def mix_result(number: int) -> list[int]:
    """The order's revision, then what the call, the retried step, the fan, the child and the signal gave."""
    return [1, number + 1, number, sum(range(1, FAN_WIDTH + 1)), number + 1, number]
