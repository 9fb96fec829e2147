from datetime import date
from decimal import Decimal
from typing import Any

import pytest
from pydantic import BaseModel

from durable_cli import FatalError, workflow


class Refund(BaseModel):
    amount: Decimal


@pytest.mark.parametrize(
    ("hint", "handlers_hint", "result", "expected"),
    [
        (Any, Decimal, Decimal("1.50"), Decimal("1.50")),
        (Any, bytes, b"\xff", b"\xff"),
        (Any, Refund, Refund(amount=2), {"amount": "2"}),
        (dict, dict[str, set[date]], {"on": {date(2030, 1, 1)}}, {"on": {date(2030, 1, 1)}}),
        (Refund, dict, {"amount": "2"}, Refund(amount=2)),
        (int, Refund, Refund(amount=2), Refund(amount=2)),
    ],
)
def test_result_of_a_handler_comes_back_as_if_the_body_had_returned_it(
    durable, hint, handlers_hint, result, expected
):
    @workflow
    async def order(ctx) -> hint:
        raise FatalError("declined")

    @order.on_error()
    async def refunds(ctx, failure) -> handlers_hint:
        return result

    @workflow
    async def parent(ctx) -> bool:
        outcome = await ctx.child(order)
        await ctx.sleep("1h")
        return outcome == expected

    run = durable.start(parent)
    durable.restart()

    assert (durable.run(order), durable.result(run)) == (expected, True)
