import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from durable_cli import AsyncClient, InputError, InvalidValue, RunEnded, task
from durable_cli.client import write_line
from durable_cli.client.calls import SendSignal
from durable_cli.client.sharing import write_with_others
from tests.support.waiting import wait_for


@task
def double(number: int) -> int:
    return 2 * number


@pytest.fixture
def writes(project, monkeypatch):
    """Counts the client's transactions, and keeps the first open until it is told."""
    session, write = project.client.session, project.client.session.write
    counted, may_commit = [], threading.Event()

    def held(action, **options):
        counted.append(action)
        return write(lambda tx, now: may_commit.wait(30) and action(tx, now), **options)

    monkeypatch.setattr(session, "write", held)
    return counted, may_commit


def test_threads_that_start_during_a_write_share_the_next(project, writes):
    (counted, may_commit), enqueue = writes, double.using(client=project.client).enqueue

    with ThreadPoolExecutor(41) as pool:
        first = pool.submit(enqueue, 0)
        wait_for(lambda: project.client.session.is_writing, "the first write")
        second = pool.submit(enqueue, 1)
        wait_for(lambda: len(counted) == 2, "the second write")
        others, wrong = [pool.submit(enqueue, number) for number in range(2, 40)], pool.submit(enqueue, "two")
        wait_for(lambda: write_line._lines[project.client.session].qsize() == 38, "the others")
        may_commit.set()

    assert [project.client.get(each.result()).input["number"] for each in (first, second, *others)] == list(
        range(40)
    )
    assert len(counted) == 3 and isinstance(wrong.exception(), InvalidValue)


def test_tasks_share_syncs_and_one_that_is_cancelled_in_line_starts_nothing(project, writes):
    (counted, may_commit), enqueue = writes, double.using(client=AsyncClient(project.client)).aenqueue

    async def start_all():
        first = asyncio.create_task(enqueue(0))
        await asyncio.to_thread(wait_for, lambda: counted, "the first write")
        cancelled, *others = [asyncio.create_task(enqueue(number)) for number in range(-1, 100) if number]
        await asyncio.sleep(0)
        cancelled.cancel()
        await asyncio.wait([cancelled])
        may_commit.set()
        return await asyncio.gather(first, *others)

    assert [run.input["number"] for run in asyncio.run(start_all())] == list(range(100))
    assert (len(counted), len(project.client.list(limit=None))) == (2, 100)


def test_starts_with_ids_share_a_sync(project, writes):
    (counted, may_commit), client = writes, AsyncClient(project.client)

    async def start_all():
        first = asyncio.create_task(client.start(double, {"number": 0}, "0"))
        await asyncio.to_thread(wait_for, lambda: counted, "the first write")
        others = [asyncio.create_task(client.start(double, {"number": n}, str(n))) for n in range(50)]
        await asyncio.sleep(0)
        may_commit.set()
        return await asyncio.gather(first, *others)

    runs = asyncio.run(start_all())

    assert [(run.run_id, run.input["number"]) for run in runs] == [(str(n), n) for n in [0, *range(50)]]
    assert (len(counted), len(project.client.list(limit=None))) == (2, 50)


def test_a_contested_id_fails_only_its_own_start(project, writes):
    (counted, may_commit), client = writes, AsyncClient(project.client)
    wanted = [(1, "taken"), (2, "free"), (2, "free"), (3, None)]

    async def start_all():
        first = asyncio.create_task(client.start(double, {"number": 0}, "taken"))
        await asyncio.to_thread(wait_for, lambda: counted, "the first write")
        others = [
            asyncio.create_task(client.start(double, {"number": number}, id, tags=iter(["read once"])))
            for number, id in wanted
        ]
        await asyncio.sleep(0)
        may_commit.set()
        return await asyncio.gather(first, *others, return_exceptions=True)

    _, refused, free, repeated, unnamed = asyncio.run(start_all())

    assert "is taken by a run with another input" in str(refused)
    assert (free.run_id, free.seq, unnamed.input) == ("free", repeated.seq, {"number": 3})
    assert (list(project.client.get("free").tags), len(project.client.list())) == (["read once"], 3)


@pytest.mark.sqlite
@pytest.mark.parametrize("mistake", [InputError("refused"), ZeroDivisionError()])
def test_any_writes_share_a_sync_and_one_that_fails_changes_nothing(project, request, mistake):
    client = project.client
    run, ended = client.start(double, {"number": 1}), client.cancel(client.start(double, {"number": 2}))
    counted, may_commit = request.getfixturevalue("writes")

    def half_done(tx, now):
        SendSignal(run.run_id, "lost", "0", None).make(tx, now)
        raise mistake

    with ThreadPoolExecutor(30) as pool:
        pool.submit(client.publish, "first")
        wait_for(lambda: client.session.is_writing, "the first write")
        pool.submit(client.publish, "second")
        wait_for(lambda: len(counted) == 2, "the second write")
        signals = [pool.submit(client.signal, run, "note", key % 10, str(key % 10)) for key in range(20)]
        late = pool.submit(client.signal, ended, "note")
        wrong = pool.submit(write_with_others, client.session, half_done)
        event = pool.submit(client.publish, "third")
        wait_for(lambda: write_line._lines[client.session].qsize() == 23, "the others")
        may_commit.set()

    assert sorted(each.result() for each in signals) == [False] * 10 + [True] * 10
    assert isinstance(late.exception(), RunEnded) and wrong.exception() is mistake and event.result()
    stored = client.session.read(lambda tx: tx.rows("SELECT name, data FROM inbox WHERE run = ?", run.seq))
    assert sorted(stored) == [("note", str(key)) for key in range(10)]
    assert len(counted) == (3 if isinstance(mistake, InputError) else 3 + 23)
