"""One schedule for each trigger. Try them with: durable daemon --module durable_examples.schedules"""

import logging

from pydantic import BaseModel

from durable_cli import Context, Job, Retry, cron, current_step, delay, every, step, workflow
from durable_examples import ledger

log = logging.getLogger(__name__)


class Period(BaseModel):
    days: int


@step
def write_report(day: str, days: int) -> None:
    ledger.record(current_step().key, "report", day=day, days=days)


@cron("0 2 * * *", tz="Europe/Berlin", data=Period(days=1))
@workflow
async def nightly_report(ctx: Context, period: Period) -> None:
    """Report on the day of the slot, which is right even when the run is late."""
    await ctx.step(write_report, f"{ctx.scheduled_at or ctx.now():%Y-%m-%d}", period.days)


@every("10s", retry=Retry(attempts=3, backoff="exponential"), timeout="5s")
def count_entries(job: Job[None]) -> int:
    """Count what the ledger holds."""
    count = len(ledger.entries())
    log.info("the ledger has %d entries", count)
    return count


@delay("2s")
def announce(job: Job[None]) -> None:
    """Note each start of the daemon."""
    ledger.record(job.id, "daemon started")
