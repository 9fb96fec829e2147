import asyncio
import gc
import logging
import signal
import sys
import threading

import pytest

from durable_cli import (
    Client,
    DefinitionError,
    InputError,
    current_step,
    every,
    lifespan,
    serve,
    task,
    workflow,
)
from durable_cli.model.locations import with_password
from tests.support.waiting import wait_for


@pytest.fixture
def db(project):
    return with_password(project.db)


@task
async def where() -> int:
    return id(asyncio.get_running_loop())


@workflow
async def spins(ctx):
    while True:
        pass


def hosts_own():
    handlers = {number: signal.getsignal(number) for number in signal.valid_signals()}
    logs = logging.root.handlers.copy(), logging.root.level, logging.getLogRecordFactory(), logging.lastResort
    return handlers, logs, gc.get_threshold(), gc.get_freeze_count(), gc.isenabled(), sys.getswitchinterval()


def test_async_steps_run_on_the_hosts_loop_and_nothing_of_the_hosts_is_taken_over(db):
    async def host():
        before = hosts_own()
        async with serve(where, db=db) as client:
            assert await client.result(await where.aenqueue(), "30s") == id(asyncio.get_running_loop())
            assert hosts_own() == before
        assert asyncio.all_tasks() == {asyncio.current_task()}

    asyncio.run(host())


def test_clients_that_name_no_database_follow_the_engine_while_it_runs(db):
    made_at_import = Client()
    own = made_at_import.session

    with serve(where, db=db) as client:
        assert client.result(made_at_import.start(where), "30s")

    assert made_at_import.session is own


def test_leaving_lets_a_running_step_end_and_closes_the_lifespans(db, project):
    began, seen = threading.Event(), []

    @lifespan
    async def pool():
        yield "open"
        seen.append("closed")

    @task
    def slow() -> None:
        began.set()
        wait_for(lambda: project.client.status().engines[0].state == "draining", "the drain")
        seen.append(current_step().resources)

    with serve(slow, pool, db=db):
        run = slow.enqueue()
        assert began.wait(30)

    assert seen == ["open", "closed"]
    assert (project.client.get(run).status, project.client.status().engines) == ("completed", [])


def test_a_step_that_outlasts_the_grace_runs_again_in_the_next_host(db):
    began = threading.Event()

    @task
    async def endless() -> int:
        if current_step().attempt == 1:
            began.set()
            await asyncio.Event().wait()
        return current_step().attempt

    with serve(endless, db=db, grace="10ms"):
        run = endless.enqueue()
        assert began.wait(30)

    with serve(endless, db=db) as client:
        assert client.result(run, "30s") == 2


@pytest.mark.sqlite
def test_a_body_that_spins_on_the_engines_thread_is_blocked_and_others_go_on(db):
    with serve(spins, where, db=db, turn_timeout="1s") as client:
        stuck = client.wait(client.start(spins), "30s")

        assert (stuck.status, stuck.error.code) == ("blocked", "stuck")
        assert client.result(where.enqueue(), "30s")


def test_what_keeps_the_engine_from_starting_is_raised_to_the_host(db):
    @lifespan
    async def broken():
        raise OSError("no pool")
        yield

    async def host():
        async with serve(broken, db=db):
            raise AssertionError

    with pytest.raises(DefinitionError, match="lifespan broken: OSError: no pool"):
        asyncio.run(host())
    with pytest.raises(DefinitionError, match="no pool"), serve(broken, db=db):
        raise AssertionError
    with pytest.raises(InputError, match="did you mean"):
        serve(where, thread=3)


@pytest.mark.sqlite
def test_an_engine_that_loses_its_database_says_so_and_goes_on_once_it_is_back(db, project, caplog):
    with serve(where, db=db):
        (away := project.folder / "away").mkdir()
        with Client(db) as other:
            other.backup(away / "durable.db")
        project.db.unlink()
        wait_for(lambda: "the engine has stopped" in caplog.text, "the error")
        assert not project.db.exists()

        (away / "durable.db").rename(project.db)

        assert project.output_of(where.using(client=project.client).enqueue())


def test_an_application_is_known_by_the_module_that_serves(db, project):
    def schedules_after(module, *definitions):
        with eval(
            "serve(*given, db=db)", {"__file__": module, "serve": serve, "given": definitions, "db": db}
        ):
            return [each.name for each in project.client.schedules.list()]

    assert schedules_after("shop.py", where, every("1h", name="bill")(lambda: None)) == ["bill"]
    assert schedules_after("admin.py", where) == ["bill"]
    assert schedules_after("shop.py", where) == []


def test_under_the_test_kit_no_second_engine_starts(durable, tmp_path):
    with serve(where, db=tmp_path / "real.db") as client:
        assert client.result(client.start("where"))

    assert len(durable.client.list()) == 1 and not (tmp_path / "real.db").exists()
