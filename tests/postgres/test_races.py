"""Each race is forced by holding one side's transaction open. It must come out right, and wrong without its lock."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from durable_cli import Client, workflow
from durable_cli.actions import membership, send
from durable_cli.actions.cancel import cancel
from durable_cli.actions.find import find_run
from durable_cli.store import holds
from tests.engine.fleet import Fleet
from tests.support.waiting import wait_for


@pytest.fixture
def fleet(url):
    fleet = Fleet(None, db=url)
    yield fleet
    fleet.close()


@contextlib.contextmanager
def uncommitted(fleet, action):
    """Another process has done this, and commits when the block ends."""
    is_done, may_commit = threading.Event(), threading.Event()

    def stay_open(tx, _):
        action(tx, fleet.now)
        tx.flush()
        is_done.set()
        may_commit.wait()

    with Client(fleet.settings.db) as other, ThreadPoolExecutor() as pool:
        written = pool.submit(other.session.write, stay_open)
        try:
            wait_for(lambda: is_done.is_set() or written.done(), "the other transaction")
            yield
        finally:
            may_commit.set()
            written.result()


def meanwhile(postgres, open_transaction, call):
    """Makes the call while that is open, and lets it commit once the call has ended or has to wait."""
    with ThreadPoolExecutor() as pool, open_transaction:
        answer = pool.submit(call)
        wait_for(
            lambda: answer.done() or postgres.sql("SELECT 1 FROM pg_locks WHERE NOT granted"), "the call"
        )
    return answer.result()


def publish_and_wait(postgres, fleet):
    @workflow
    async def waits(ctx):
        return await ctx.wait_for_event("paid")

    fleet.add(waits)
    run = fleet.client.start(waits)
    with uncommitted(fleet, lambda tx, now: send.publish(tx, now, "paid", "1", None)):
        fleet.work()
    fleet.advance("1s")
    return fleet.status_of(run) == "completed"


def join_and_end(postgres, fleet):
    @workflow
    async def child(ctx):
        pass

    @workflow
    async def parent(ctx):
        await ctx.child(child, id="child")

    fleet.client.start(child, id="child", delay="1h")
    fleet.add(parent, child)
    run = fleet.client.start(parent)
    with uncommitted(fleet, lambda tx, now: cancel(tx, now, find_run(tx, "child"))):
        fleet.work()
    fleet.advance("1s")
    return fleet.status_of(run) == "failed"


def cancel_and_end(postgres, fleet):
    @workflow
    async def waits(ctx):
        await ctx.wait_for_signal("never")

    fleet.add(waits)
    run = fleet.client.start(waits)
    fleet.work()
    ending = uncommitted(fleet, lambda tx, now: cancel(tx, now, find_run(tx, run.run_id), force=True))
    meanwhile(postgres, ending, lambda: fleet.client.cancel(run))
    cancels = fleet.value("SELECT count(*) FROM inbox WHERE kind = 'cancel'")
    return (fleet.status_of(run), cancels) == ("cancelled", 0)


def commit_and_reaping(postgres, fleet):
    engine = fleet.add().engine.id
    committing = uncommitted(fleet, lambda tx, now: holds.own_engine(tx, engine))
    return not meanwhile(
        postgres,
        committing,
        lambda: fleet.client.session.write(lambda tx, now: membership.reap(tx, now, [engine])),
    )


RACES = [
    (publish_and_wait, "awaited_events"),
    (join_and_end, "awaited_runs"),
    (cancel_and_end, "runs"),
    (commit_and_reaping, "own_engine"),
]


@pytest.mark.parametrize("has_lock", [True, False])
@pytest.mark.parametrize(("race", "lock"), RACES)
def test_race(postgres, fleet, monkeypatch, race, lock, has_lock):
    if not has_lock:
        monkeypatch.setattr(holds, lock, lambda tx, wanted: None)

    assert race(postgres, fleet) == has_lock


def test_two_starts_with_one_id_make_one_run(postgres, fleet):
    @contextlib.contextmanager
    def starting():
        with postgres.connect() as connection, Client(fleet.settings.db) as other:
            other.start("job", 1, id="same", connection=connection)
            yield

    run = meanwhile(postgres, starting(), lambda: fleet.client.start("job", 1, id="same"))

    assert [each.run_id for each in fleet.client.list()] == [run.run_id] == ["same"]
