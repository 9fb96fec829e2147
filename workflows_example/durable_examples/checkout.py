"""A checkout that survives a crash at any point, and undoes itself if it cannot finish.

An order's `card` chooses what the payment provider does: `flaky` (the default) fails the first attempt,
`good` pays at once and `declined` refuses. An item with the SKU `piano` cannot be shipped.
"""

from decimal import Decimal
from typing import Literal

from pydantic import BaseModel, Field

from durable_cli import Context, Failure, FatalError, Retry, current_step, step, workflow
from durable_examples import ledger


class Item(BaseModel):
    sku: str
    quantity: int = Field(gt=0)
    price: Decimal = Field(ge=0)


class Order(BaseModel, extra="forbid"):
    order_id: str
    email: str
    items: list[Item] = Field(min_length=1)
    card: Literal["good", "flaky", "declined"] = "flaky"

    @property
    def total(self) -> Decimal:
        return sum((item.price * item.quantity for item in self.items), Decimal(0))


class Receipt(BaseModel):
    payment_id: str
    amount: Decimal


class Outcome(BaseModel):
    order_id: str
    status: Literal["shipped", "declined"]
    paid: Decimal = Decimal(0)
    tracking: str | None = None


class Declined(FatalError):
    code = "card_declined"


@step
def release(_: None, order: Order) -> None:
    ledger.record(current_step().key, "release", order=order.order_id)


@step(compensate=release)
def reserve(order: Order) -> None:
    items = {item.sku: item.quantity for item in order.items}
    ledger.record(current_step().key, "reserve", order=order.order_id, items=items)


@step(retry=Retry(attempts=5, delay="200ms"))
def refund(_: Receipt | None, order: Order) -> None:
    # With no receipt it is not known whether the charge went through, so the provider is asked by its key.
    if any(entry["key"] == current_step().undoes for entry in ledger.entries()):
        ledger.record(current_step().key, "refund", order=order.order_id, amount=order.total)


@step(retry=Retry(attempts=5, delay="200ms", backoff="exponential"), timeout="30s", compensate=refund)
def charge(order: Order) -> Receipt:
    attempt = current_step()
    if order.card == "declined":
        raise Declined("the card was declined")
    if order.card == "flaky" and attempt.attempt == 1:
        raise ConnectionError("the payment provider did not answer")
    ledger.record(attempt.key, "charge", order=order.order_id, amount=order.total)
    return Receipt(payment_id=f"pay-{attempt.key}", amount=order.total)


@step
def ship(order: Order, receipt: Receipt) -> Outcome:
    if any(item.sku == "piano" for item in order.items):
        raise FatalError("no carrier takes a piano", code="unshippable")
    ledger.record(current_step().key, "ship", order=order.order_id)
    return Outcome(
        order_id=order.order_id, status="shipped", paid=receipt.amount, tracking=f"T-{order.order_id}"
    )


@step
def send_email(to: str, text: str) -> None:
    ledger.record(current_step().key, "email", to=to, text=text)


@workflow
async def checkout(ctx: Context, order: Order) -> Outcome:
    """Reserve the stock, charge the card, wait a moment and ship."""
    await ctx.step(reserve, order)
    receipt = await ctx.step(charge, order)
    await ctx.sleep("1s")  # time to change one's mind; "2 days" works the same way
    return await ctx.step(ship, order, receipt)


@checkout.on_error(Declined)
async def declined(ctx: Context, failure: Failure[Order]) -> Outcome:
    """Ask the buyer for another card. The stock has been released by now."""
    order = failure.input
    await ctx.step(send_email, order.email, f"Please try another card for order {order.order_id}.")
    return Outcome(order_id=order.order_id, status="declined")
