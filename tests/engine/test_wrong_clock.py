"""A clock that was briefly ahead freezes nothing, and makes no slot fire twice."""

from datetime import UTC, datetime, timedelta

import pytest

from durable_cli import Job, Queue, Retry, every, job, workflow
from durable_cli.testing import TestEngine

START = datetime(2030, 1, 1, 0, 0, 1, tzinfo=UTC)
HOUR = timedelta(hours=1)


@pytest.fixture
def durable():
    with TestEngine(now=START) as engine:
        yield engine


@pytest.fixture
def fired():
    return []


@pytest.fixture
def tick(fired):
    @job
    def tick(job: Job) -> None:
        fired.append(job.scheduled_at)

    return tick


def visit(durable, time, *, restart=False):
    if restart:
        durable.stop()
    durable.set_time(time)
    durable.settle()


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("declared", [False, True])
@pytest.mark.parametrize(("hours", "catch_up"), [(24, "latest"), (24, "none"), (24, "all"), (2, "latest")])
def test_every_slot_fires_once(durable, fired, tick, restart, declared, hours, catch_up):
    durable.load(every("1h", catch_up=catch_up)(tick) if declared else tick)
    if not declared:
        durable.schedules.cron("tick", "@hourly", tick, catch_up=catch_up)
    visit(durable, START + hours * HOUR, restart=restart)
    visit(durable, START + timedelta(minutes=1), restart=restart)
    durable.advance("26h")

    assert sorted(fired) == [START.replace(second=0) + n * HOUR for n in range(1, 27)]


def test_early_firing_is_remembered_when_its_run_and_its_record_are_gone(durable, fired, tick):
    durable.load(every("5m")(tick))
    visit(durable, START + 24 * HOUR)
    durable.advance("1s")
    assert durable.client.prune(0) == 1
    visit(durable, START)
    durable.advance("24h10m")

    assert len(fired) == len(set(fired)) == 24 * 12 + 2
    assert "fired already" in durable.schedules.history("tick")[2].reason


def test_schedules_added_or_paused_while_the_clock_was_ahead_come_back(durable, fired, tick):
    durable.load(tick)
    durable.set_time(START + 24 * HOUR)
    durable.schedules.delay("once", "10m", tick)
    durable.schedules.every("paused", "1h", tick)
    durable.schedules.pause("paused")
    visit(durable, START)
    durable.schedules.resume("paused")
    durable.advance("1h")

    assert fired == [START + timedelta(minutes=10), START.replace(hour=1, second=0)]


@pytest.mark.parametrize("restart", [False, True])
def test_queue_keeps_its_rate(durable, world, restart):
    @workflow
    async def call(ctx):
        await ctx.step(world.do.options(queue=Queue("api", rate="1/m")), "call")

    visit(durable, START + 24 * HOUR)
    durable.run(call)
    visit(durable, START, restart=restart)

    assert [durable.wait(durable.start(call)).finished_at - START for _ in range(2)] == [
        timedelta(minutes=1),
        timedelta(minutes=2),
    ]


def test_sleep_time_out_and_back_off_count_from_the_corrected_clock(durable, world):
    @workflow
    async def patient(ctx):
        await ctx.wait_for_signal("go")
        await ctx.sleep("1m")
        with pytest.raises(TimeoutError):
            await ctx.wait_for_signal("never", timeout="1m")
        await ctx.step(world.do.options(retry=Retry(2, "1m")), "call")

    world.fail("call")
    visit(durable, START + 24 * HOUR)
    run = durable.start(patient)
    visit(durable, START)
    durable.signal(run, "go")
    durable.result(run)

    assert durable.now() - START == timedelta(minutes=3)


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("wait", ["sleep", "child", "back-off", "retry"])
def test_run_that_began_to_wait_by_the_wrong_clock_does_not_hold_up_its_schedule(
    durable, world, wait, restart
):
    @workflow
    async def nap(ctx):
        await ctx.sleep("10m")

    @every("1h", retry=Retry(2, "10m"))
    @workflow
    async def sync(ctx):
        await ctx.step(world.do.options(retry=Retry(2 if wait == "back-off" else 1, "10m")), "call")
        await (ctx.child(nap) if wait == "child" else ctx.sleep("10m"))

    world.fail("call", times=wait in ("back-off", "retry"))
    durable.load(sync, nap)
    visit(durable, START + 24 * HOUR)
    visit(durable, START, restart=restart)
    durable.advance("90m")

    runs = durable.client.list(workflow="sync")
    assert [run.finished_at for run in runs] == [
        START.replace(hour=1, minute=10, second=0),
        START + timedelta(minutes=10),
    ]


def test_clock_that_is_years_behind_for_a_moment_cuts_no_sleep_short(durable):
    @every("1h")
    @workflow
    async def trial(ctx):
        await ctx.sleep("30 days")

    durable.load(trial)
    durable.advance("1h")
    visit(durable, START.replace(year=1971), restart=True)
    visit(durable, START + 2 * HOUR)

    assert [run.status for run in durable.client.list()] == ["suspended"]
