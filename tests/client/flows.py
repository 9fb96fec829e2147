from dataclasses import dataclass
from decimal import Decimal

from durable_cli import Context, workflow


@dataclass
class Line:
    price: Decimal
    quantity: int = 1


@workflow
async def reorder(ctx: Context, line: Line) -> Line:
    return Line(line.price, line.quantity + 1)
