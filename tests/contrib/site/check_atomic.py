"""A client inside `atomic()`, with no test kit. durable is on SQLite, on another database or on Django's own."""

import asyncio
import contextlib
import itertools
import os
import uuid

import pytest
from asgiref.sync import async_to_sync
from django.db import connection, connections, transaction
from library.workflows import double, listen
from pydantic import BaseModel, Field

from durable_cli import AsyncClient, Client, Conflict, InputError, InvalidValue, NotFound, workflow
from durable_cli.client import write_line
from durable_cli.client.session import Session
from durable_cli.contrib.django import at_once, outbox, recovery
from durable_cli.contrib.django.models import WaitingCall
from durable_cli.contrib.django.recovery import Recovery
from durable_cli.model.problems import StoreError
from durable_cli.store import engines

pytestmark = pytest.mark.django_db(transaction=True, databases="__all__")
numbers = itertools.count()


@pytest.fixture(params=["sqlite", "another database", "the same database"])
def client(request, tmp_path):
    server, name = os.environ["APP_DATABASE"].rsplit("/", 1)
    name = connection.settings_dict["NAME"] if request.param == "the same database" else name
    with Client(
        tmp_path / "d.db" if request.param == "sqlite" else f"{server}/{name}?schema=s{next(numbers)}"
    ) as it:
        it.publish("created")
        it.is_shared = request.param == "the same database"
        yield it


def ids(client):
    return sorted(run.run_id for run in client.list())


@contextlib.contextmanager
def rolled_back(using=None):
    with transaction.atomic(using):
        yield
        transaction.set_rollback(True, using)


def test_a_start_follows_its_savepoint_and_its_transaction(client):
    def start(id):
        double.using(client=client, id=id).enqueue(1)

    with rolled_back():
        with transaction.atomic():
            start("dropped with the transaction")
        with at_once():
            start("at once")
    with transaction.atomic():
        run = double.using(client=client).enqueue(1)
        with rolled_back():
            start("dropped with the savepoint")
        assert (ids(client), client.get(run).status) == (["at once"], "pending")
    with rolled_back(), transaction.atomic("other"):
        start("dropped with the outer database")
    with transaction.atomic(), rolled_back("other"):
        start("dropped with the inner database")
    with transaction.atomic(), transaction.atomic("other"):
        start("both")

    assert ids(client) == sorted(["at once", "both", run.run_id])


def recover(client):
    target = client.session.read(engines.identity)
    Recovery(client.session.write, target).look_into(connections)


def left_over():
    return sum(WaitingCall.objects.using(alias).count() for alias in connections)


@contextlib.contextmanager
def dying_at_the_commit(*aliases):
    """The first database is the last to commit."""
    with contextlib.ExitStack() as transactions:
        for alias in aliases or ["default"]:
            transactions.enter_context(transaction.atomic(alias))
        yield
        for each in connections.all():
            each.run_on_commit.clear()


def test_on_the_same_database_it_needs_nothing_after_the_commit(client):
    with dying_at_the_commit():
        client.start(listen, id="a")

    assert (ids(client), left_over()) == ((["a"], 0) if client.is_shared else ([], 1))


def signals_to(client, id):
    sql = "SELECT count(*) FROM inbox JOIN runs ON seq = run WHERE runs.id = ? AND kind = 'signal'"
    return client.session.read(lambda tx: tx.value(sql, id))


def test_every_kind_of_call_outlives_its_process(client):
    failed, old = client.cancel(client.start(listen, id="failed")), client.start(listen, id="old")
    client.schedules.every("gone", "1h", listen)
    client.start(listen, id="repeated")
    with dying_at_the_commit():
        run = double.using(client=client, delay="1h", tags=["t"], priority=2).enqueue(1)
        client.signal_with_start(listen, id="repeated", name="go", data="é\0")
        client.signal("repeated", "go", "y")
        client.publish("paid", key="k")
        client.cancel(old)
        client.retry(failed)
        client.schedules.every("poll", "1h", listen)
        client.schedules.pause("poll")
        client.schedules.remove("gone")
        triggered = client.schedules.trigger("poll")

    recover(client)

    run = client.get(run)
    assert (run.input, run.status, list(run.tags), run.priority) == ({"number": 1}, "suspended", ["t"], 2)
    assert [client.get(each).status for each in (old, failed, triggered)] == [
        "cancelled",
        "pending",
        "pending",
    ]
    assert [(each.name, each.paused) for each in client.schedules.list()] == [("poll", True)]
    assert (signals_to(client, "repeated"), client.publish("paid", key="k"), left_over()) == (2, False, 0)


def test_a_signal_with_start_is_recovered_where_only_the_code_can_tell_that_its_input_is_the_same(client):
    class Cart(BaseModel):
        user: int
        token: uuid.UUID = Field(default_factory=uuid.uuid4)

    @workflow
    async def cart(ctx, cart: Cart) -> None: ...

    client.start(cart, Cart(user=1), id="a")
    with dying_at_the_commit("other"):
        client.signal_with_start(cart, {"user": 1}, id="a", name="add")

    recover(client)

    assert (signals_to(client, "a"), left_over()) == (1, 0)


@pytest.mark.parametrize("first", ["the process", "an engine"])
def test_a_call_is_made_once_whoever_tries(client, monkeypatch, first):
    client.start(listen, id="a")
    with monkeypatch.context() as patch, transaction.atomic("other"):
        patch.setattr(outbox, "remove", lambda entry: None)
        if first == "an engine":
            transaction.on_commit(lambda: recover(client), "other")
        client.signal("a", "go", "x")
    assert left_over() == 1

    recover(client)

    assert (signals_to(client, "a"), left_over()) == (1, 0)


def test_a_call_is_recovered_only_if_all_its_transactions_committed(client, monkeypatch):
    with rolled_back(), transaction.atomic("other"):
        client.start(listen, id="half")
    with dying_at_the_commit("other"):
        client.start(listen, id="whole")
        with transaction.atomic():
            client.signal("whole", "go", "x")

    recover(client)

    assert (ids(client), signals_to(client, "whole"), left_over()) == (["whole"], 1, 1)
    monkeypatch.setattr(recovery, "_REMEMBERED_FOR", -1)
    recover(client)
    remembered = client.session.read(lambda tx: tx.value("SELECT count(*) FROM deliveries"))
    assert (ids(client), left_over(), remembered) == (["whole"], 0, 0)


def test_calls_wait_in_order_while_durables_database_is_away(client, monkeypatch, caplog):
    def fail_once(*_):
        monkeypatch.undo()
        raise StoreError("away")

    with transaction.atomic("other"):
        client.start(listen, id="a")
        client.signal("a", "go", "x")
        monkeypatch.setattr(client.session, "write", fail_once)
    assert (ids(client), left_over()) == ([], 2) and "stays in the outbox" in caplog.text

    with transaction.atomic("other"):  # the site's next call brings them along
        client.start(listen, id="b")

    assert (ids(client), signals_to(client, "a"), left_over()) == (["a", "b"], 1, 0)


def test_a_call_goes_only_to_the_database_that_it_was_for(client, tmp_path):
    with dying_at_the_commit("other"):
        client.start(listen, id="a")

    with Client(tmp_path / "staging.db") as staging:
        staging.publish("created")
        recover(staging)
        assert (ids(staging), left_over()) == ([], 1)


def test_a_read_only_transaction_still_takes_a_call(client):
    with transaction.atomic(), transaction.atomic("other"), connection.cursor() as cursor:
        if not client.is_shared:
            cursor.execute("SET TRANSACTION READ ONLY")
        client.start(listen, id="a")

    assert (ids(client), left_over()) == (["a"], 0)


def test_starts_outside_a_transaction_share_syncs(client, monkeypatch):
    shared, submit = [], write_line.submit
    monkeypatch.setattr(write_line, "submit", lambda *start: shared.append(start) or submit(*start))
    monkeypatch.setattr(Session, "is_writing", True)
    starter = double.using(client=client)

    for around, count in ((rolled_back, 0), (contextlib.nullcontext, 3)):
        with around():
            starter.enqueue(1)
            async_to_sync(starter.aenqueue)(1)
            asyncio.run(starter.aenqueue(1))
        assert len(shared) == len(ids(client)) == count


def test_bad_input_is_refused_at_the_call(client):
    client.start(listen, id="stored")
    with transaction.atomic():
        client.start(listen, id="pending")
        with pytest.raises(InvalidValue):
            double.using(client=client).enqueue("two")
        with pytest.raises(NotFound):
            client.signal("nobody", "go")
        for id in ("stored", "pending"):
            with pytest.raises(Conflict):
                double.using(client=client, id=id).enqueue(1)
        with pytest.raises(InputError, match="wait after the atomic"):
            client.result("pending")
        with pytest.raises(InputError, match="wait after the atomic"):
            client.request("pending", "anything")

    assert ids(client) == ["pending", "stored"]


def test_signals_events_cancels_and_schedules_follow_too(client):
    def steer():
        client.start(listen, id="new")
        assert [client.signal("new", "go", "x", key="k") for _ in range(2)] == [True, False]
        assert [client.publish("paid", key="k") for _ in range(2)] == [True, False]
        assert client.cancel("old").status == "cancelled"
        client.start(listen, id="brief")
        client.cancel("brief")
        client.schedules.every("poll", "1h", listen)
        return client.schedules.trigger("poll").run_id

    client.start(listen, id="old")
    with rolled_back():
        steer()
    assert (ids(client), client.get("old").status, client.schedules.list()) == (["old"], "pending", [])
    with transaction.atomic():
        triggered = steer()

    assert [client.get(id).status for id in ("old", "brief", triggered)] == ["cancelled"] * 2 + ["pending"]
    assert not (client.signal("new", "go", "x", key="k") or client.publish("paid", key="k"))


def test_a_refusal_at_the_commit_does_not_drop_later_calls(client, caplog):
    with transaction.atomic(), transaction.atomic("other"):
        client.start(listen, id="raced")
        client.start(listen, id="later")
        with at_once():
            double.using(client=client, id="raced").enqueue(1)

    assert ids(client) == ["later", "raced"]
    assert "is now refused: the id 'raced' is taken" in caplog.text


@pytest.mark.parametrize(
    "run", [lambda main, id: async_to_sync(main)(id), lambda main, id: asyncio.run(main(id))]
)
def test_async_calls_find_the_transaction(client, run):
    async def main(id):
        await double.using(client=client, id=id).aenqueue(1)
        assert await AsyncClient(client).signal(id, "go")
        if id != "outside":
            with pytest.raises(InputError, match="cannot be waited for"):
                await AsyncClient(client).wait(id)

    with rolled_back():
        run(main, "dropped")
    with transaction.atomic():
        run(main, "kept")
    run(main, "outside")

    assert ids(client) == ["kept", "outside"]
