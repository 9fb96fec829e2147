"""A commit looks for work only if something has been written since the last one did."""

import contextlib

import pytest

from durable_cli import step, workflow
from durable_cli.actions.start import start
from durable_cli.model.records.runs import NewRun
from durable_cli.store import outlook
from tests.engine.fleet import Fleet


@step
async def increment(value: int) -> int:
    return value + 1


@workflow
async def count_to(ctx, limit: int) -> int:
    value = 0
    while value < limit:
        value = await ctx.step(increment, value)
    return value


@pytest.fixture
def fleet(tmp_path):
    with contextlib.closing(Fleet(tmp_path)) as fleet:
        yield fleet


@pytest.mark.sqlite
def test_a_lone_runs_steps_need_no_look_each(fleet, monkeypatch):
    fleet.add(count_to)
    looks, look = [], outlook.with_roster
    monkeypatch.setattr(outlook, "with_roster", lambda tx: looks.append(1) or look(tx))

    run = fleet.client.start(count_to, 100)
    fleet.until(lambda: fleet.status_of(run) == "completed")

    assert 1 <= len(looks) < 10


def test_a_write_on_the_engines_own_connection_is_found(fleet):
    rig = fleet.add(count_to)
    fleet.work()

    rig._loop.run_until_complete(rig.engine.transact(start, [NewRun("own", "count_to", "3")]))
    fleet.work()

    assert fleet.client.get("own").output == 3
