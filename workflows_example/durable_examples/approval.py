"""An expense that waits for a person, with a reminder after a day and a deadline after three."""

import asyncio
from decimal import Decimal
from typing import Literal

from pydantic import BaseModel

from durable_cli import Context, Queue, current_step, step, workflow
from durable_examples import ledger

mail = Queue("mail", concurrency=2, rate="10/s")


class Expense(BaseModel):
    amount: Decimal
    approver: str = "approver@example.com"


class Decision(BaseModel):
    approved: bool


@step(queue=mail)
def notify(to: str, text: str) -> None:
    ledger.record(current_step().key, "email", to=to, text=text)


@step
def pay_out(amount: Decimal) -> None:
    ledger.record(current_step().key, "pay out", amount=amount)


@workflow
async def expense(ctx: Context, claim: Expense) -> Literal["paid", "rejected", "expired"]:
    """Ask for approval, remind once, and pay if it comes in time."""
    how = f"""durable signal {ctx.run_id} decision --data '{{"approved": true}}'"""

    async def remind() -> None:
        await ctx.sleep("1 day")
        await ctx.step(notify, claim.approver, f"Still waiting for your decision: {how}")

    await ctx.step(notify, claim.approver, f"Please decide on an expense of {claim.amount}: {how}")
    ctx.set_state("waiting_for", claim.approver)
    reminder = asyncio.create_task(remind())
    try:
        decision = await ctx.wait_for_signal("decision", Decision, timeout="3 days")
    except TimeoutError:
        return "expired"
    finally:
        reminder.cancel()
        ctx.set_state("waiting_for", None)
    if not decision.approved:
        return "rejected"
    await ctx.step(pay_out, claim.amount)
    return "paid"
