import asyncio
import contextlib
import fcntl
import threading

import pytest

from durable_cli.client.group_start import Start
from durable_cli.client.in_place import InPlace
from durable_cli.client.watch import at_rest
from durable_cli.model.problems import InvalidValue
from durable_cli.store.sqlite.locking import Flock
from tests.daemon.flows import common

pytestmark = pytest.mark.sqlite


@pytest.fixture
def in_place(project):
    project.client.start(common.quick, "first", id="first")
    with contextlib.closing(InPlace(project.client.session)) as in_place:
        yield in_place


def submit(in_place, input, id=None):
    outcome = asyncio.get_running_loop().create_future()
    in_place.submit(Start(common.quick, input, id, {}), outcome)
    return outcome


def held(project, name):
    return Flock(project.db, name).held(fcntl.LOCK_EX, 0)


def test_the_starts_of_one_round_share_a_commit_and_need_no_thread(project, in_place):
    async def main():
        outcomes = [submit(in_place, input) for input in ("a", 7, "b", "unwanted")]
        outcomes.pop().cancel()
        return await asyncio.gather(*outcomes, return_exceptions=True)

    threads = set(threading.enumerate())
    a, refusal, b = asyncio.run(main())

    assert set(threading.enumerate()) <= threads
    assert isinstance(refusal, InvalidValue)
    assert a.created_ms == b.created_ms
    assert [project.client.get(run).input for run in project.client.list()] == ["b", "a", "first"]


def test_a_start_outwaits_a_busy_database_while_the_loop_goes_on(project, in_place):
    async def main():
        with held(project, "write"):
            outcomes = [submit(in_place, "a", "named"), submit(in_place, "b")]
            while in_place.session:
                await asyncio.sleep(0)
            assert not any(each.done() for each in outcomes)
        return await asyncio.gather(*outcomes)

    assert [run.input for run in asyncio.run(main())] == ["a", "b"]
    assert len(project.client.list()) == 3


def test_a_wait_outwaits_a_busy_database_while_the_loop_goes_on(project, in_place):
    project.client.cancel("first")

    async def main():
        await at_rest(project.client.session, "first", None, in_place=in_place)
        with held(project, "gate"):
            outcome = at_rest(project.client.session, "first", None, in_place=in_place)
            while in_place.session:
                await asyncio.sleep(0)
            assert not outcome.done()
        return await outcome

    assert asyncio.run(main()).status == "cancelled"
