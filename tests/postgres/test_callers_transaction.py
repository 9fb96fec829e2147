"""`connection=`: a start or a signal commits or rolls back with the application's own rows."""

import asyncio
import contextlib
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
import sqlalchemy
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session

from durable_cli import AsyncClient, Client, DurableError
from tests.postgres import flows
from tests.support.waiting import wait_for
from tests.web.server import Server

AWKWARD = "it's 100% \\ $1 ? %s :name \u2603"


def ids(client):
    return sorted(run.run_id for run in client.list())


@contextlib.contextmanager
def sqlalchemy_session(postgres, driver):
    engine = sqlalchemy.create_engine(postgres.url.replace("://", f"+{driver}://"))
    with Session(engine) as session:
        yield session
    engine.dispose()


@pytest.mark.parametrize("driver", [None, "psycopg", "psycopg2"])
def test_start_and_signal_go_with_the_transaction(postgres, project, driver):
    project.daemon()
    client = project.client
    with sqlalchemy_session(postgres, driver) if driver else postgres.connect() as connection:
        client.start(flows.listen, id="dropped", connection=connection)
        connection.rollback()
        run = client.start(flows.listen, id="kept", connection=connection)
        assert ids(client) == []
        connection.commit()
        client.signal(run, "go", "dropped", connection=connection)
        connection.rollback()
        client.signal(run, "go", AWKWARD, connection=connection)
        connection.commit()

    assert (project.output_of(run), ids(client)) == (["before", AWKWARD], ["kept"])


@pytest.mark.parametrize("driver", [None, "psycopg", "asyncpg"])
def test_async_connections(postgres, url, client, driver):
    async def use(connection):
        async with AsyncClient(url) as starter:
            await starter.start(flows.steps, [AWKWARD], id="dropped", connection=connection)
            await connection.rollback()
            await starter.start(flows.steps, [AWKWARD], id="kept", connection=connection)
            await connection.commit()

    async def main():
        if driver is None:
            async with await psycopg.AsyncConnection.connect(postgres.url) as connection:
                return await use(connection)
        engine = create_async_engine(postgres.url.replace("://", f"+{driver}://"))
        async with AsyncSession(engine) as session:
            await use(session)
        return await engine.dispose()

    asyncio.run(main())
    assert [(run.run_id, client.get(run).input) for run in client.list()] == [("kept", [AWKWARD])]


def test_django(postgres, project, client):
    script = f"""
        import contextlib, django
        from django.conf import settings
        from django.db import connection, transaction
        from durable_cli import Client

        server = dict(NAME="postgres", USER="admin", HOST="127.0.0.1", PORT={postgres.port})
        settings.configure(DATABASES=dict(default=dict(server, ENGINE="django.db.backends.postgresql")))
        django.setup()
        with contextlib.suppress(KeyError), transaction.atomic():
            Client().start("steps", ["100%"], id="dropped", connection=connection)
            raise KeyError
        with transaction.atomic():
            Client().start("steps", ["100%"], id="kept", connection=connection)
        Client().start("steps", ["100%"], id="outside", connection=connection)
    """
    project.run(project.write("app.py", script), program=[sys.executable])

    assert ids(client) == ["kept", "outside"]


def test_an_open_transaction_holds_up_nobody(postgres, project):
    project.daemon()
    client = project.client
    waiting = project.wait_for_status(client.start(flows.listen), "suspended")
    with postgres.connect() as connection:
        late = client.start(flows.steps, ["late"], connection=connection)
        client.signal(waiting, "other", "uncommitted", connection=connection)

        client.signal(waiting, "go", "now")
        assert project.output_of(waiting) == ["before", "now"]
        assert project.output_of(client.start(flows.steps, ["later"])) == ["later"]

    assert project.output_of(late) == ["late"]


def test_an_id_that_an_open_transaction_has_holds_up_no_other_start_over_http(postgres, project):
    project.daemon()
    server, asked = Server(project), {"workflow": flows.steps.name, "input": ["same"], "id": "contested"}
    with ThreadPoolExecutor() as pool, postgres.connect() as connection:
        first = project.client.start(flows.steps, ["same"], "contested", connection=connection)
        repeat = pool.submit(server.api.post, "/api/runs", json=asked)
        wait_for(lambda: is_waited_for(connection), "the repeat to wait")

        other = server.api.post("/api/runs", json=asked | {"id": "other", "wait": 30})
        assert (other.json()["output"], repeat.done()) == (["same"], False)

    assert repeat.result().json()["revision"].startswith(f"{first.seq}.")


def is_waited_for(connection):
    waits = "SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"
    return connection.execute(waits).fetchone()


def test_a_refusal_leaves_the_transaction_usable(postgres, client):
    client.start(flows.steps, ["a"], id="taken")
    with postgres.connect() as connection:
        client.start(flows.steps, ["a"], id="first", connection=connection)
        with pytest.raises(DurableError, match="taken"):
            client.start(flows.steps, ["b"], id="taken", connection=connection)
        client.start(flows.steps, ["a"], id="second", connection=connection)

    assert ids(client) == ["first", "second", "taken"]


def test_other_databases_are_refused(postgres, client, tmp_path):
    with (
        postgres.connect(dbname="template1") as other,
        pytest.raises(DurableError, match="another database"),
    ):
        client.start(flows.listen, connection=other)
    with contextlib.closing(sqlite3.connect(":memory:")) as file, pytest.raises(DurableError, match="SQLite"):
        client.start(flows.listen, connection=file)
    with (
        Client(tmp_path / "durable.db") as local,
        postgres.connect() as connection,
        pytest.raises(DurableError, match="SQLite"),
    ):
        local.start(flows.listen, connection=connection)

    assert ids(client) == []
