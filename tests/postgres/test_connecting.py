"""What a user is told when the server cannot be used, and the ways to it: TLS and a pooler."""

import contextlib
import os
import shutil
import subprocess

import psycopg
import pytest

from durable_cli import Client, DurableError
from durable_cli.model.locations import read_location
from durable_cli.store.postgres import sessions
from tests.postgres import flows
from tests.support.parts import missing, require
from tests.support.postgres import PostgresServer, as_ordinary_user, free_port
from tests.support.project import Project
from tests.support.waiting import wait_for

PASSWORD = "hunter2secret"


@pytest.fixture
def user(postgres, url):
    """With a password, and no privileges."""
    postgres.sql(f"CREATE ROLE {url.schema} LOGIN PASSWORD '{PASSWORD}'")
    return url.schema


@pytest.mark.parametrize(
    ("address", "status", "advice"),
    [
        ("postgresql://{user}:{password}x@127.0.0.1:{port}/postgres", 1, "check the user and the password"),
        ("postgresql://{user}:{password}@127.0.0.1:{port}/nowhere", 1, "createdb"),
        ("postgresql://{user}:{password}@127.0.0.1:{port}/postgres?schema={user}", 1, "CREATE SCHEMA"),
        ("postgresql://{user}:{password}@127.0.0.1:{port}/postgres?sslmode=require", 1, "sslmode"),
        ("postgresql://{user}:{password}@127.0.0.1:{closed}/postgres", 1, "server is running"),
        ("postgresql://{user}:{password}@x@127.0.0.1:{port}/postgres", 2, "%40"),
        ("postgresql:/{user}:{password}@127.0.0.1:{port}/postgres", 2, "not a valid PostgreSQL URL"),
        ("mysql://{user}:{password}@127.0.0.1:{port}/postgres", 2, "neither a file nor"),
    ],
)
def test_a_wrong_url_gets_the_next_step_without_its_password(
    postgres, project, user, address, status, advice
):
    address = address.format(user=user, password=PASSWORD, port=postgres.port, closed=free_port())

    error = project.refused("publish", "hello", "--db", address, status=status)

    assert advice in " ".join(error.split()) and PASSWORD not in error
    assert list(project.folder.iterdir()) == []


def test_the_owner_of_a_schema_needs_nothing_more_and_the_password_is_never_shown(postgres, project, user):
    postgres.sql(f"CREATE SCHEMA {user} AUTHORIZATION {user}")
    db = ("--db", f"postgresql://{user}:{PASSWORD}@127.0.0.1:{postgres.port}/postgres?schema={user}")
    daemon = project.daemon(*db)
    assert project.json("start", "steps", "--data", '["a"]', "--wait", *db)["output"] == ["a"]

    commands = [("start", "listen", "--id", "one"), ("runs", "inspect", "one"), ("status",), ("systemd",)]
    results = [project.spawn(*command, *db).wait() for command in commands]

    shown = daemon.log + "".join(each.stdout + each.stderr for each in results)
    assert f"{user}@127.0.0.1" in shown and PASSWORD not in shown


def test_an_old_server_is_refused(url, monkeypatch):
    monkeypatch.setattr(sessions, "OLDEST_SERVER", 99)

    with Client(url) as client, pytest.raises(DurableError, match="99"):
        client.publish("hello")


def test_another_programs_schema_is_left_alone(postgres, project, url):
    postgres.sql(f"CREATE SCHEMA {url.schema}; CREATE TABLE {url.schema}.runs (distance int)")

    assert "not durable's" in " ".join(project.refused("publish", "hello", status=1).split())


def test_an_engine_has_at_most_three_connections(project, proxy, proxied):
    project.daemon("--db", proxied)

    project.client.wait_many(project.client.start_many(flows.steps, [["a", "b"]] * 50), "30s")

    assert 0 < proxy.connections <= 3


def test_tls(postgres, tmp_path):
    with PostgresServer() as server:
        key, certificate = server.data / "server.key", server.data / "server.crt"
        names = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
        command = [require("openssl"), "req", "-x509", "-nodes", "-newkey", "rsa:2048", *names]
        subprocess.run([*command, "-keyout", key, "-out", certificate], check=True, capture_output=True)
        server.give(key)
        server.stop()
        server.start(ssl="on")
        url = read_location(f"{server.url}?sslmode=verify-full&sslrootcert={certificate}", "the URL")
        with Project(tmp_path, db=url) as project:
            project.use(flows)
            project.daemon()

            assert project.output_of(project.client.start(flows.steps, ["a" * 300_000])) == ["a" * 300_000]


@pytest.fixture
def pooled(postgres, url):
    """The schema behind PgBouncer in transaction mode, with fewer connections than clients."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    port, folder = free_port(), postgres.folder
    (folder / "users").write_text('"admin" ""\n')
    (folder / "pooler.ini").write_text(
        f"[databases]\npostgres = host=127.0.0.1 port={postgres.port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
        f"listen_port = {port}\nunix_socket_dir =\nauth_type = trust\nauth_file = users\n"
        "pool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n"
    )
    command = [program or missing("PgBouncer is not installed"), "-q", "pooler.ini"]

    def answers():
        with contextlib.suppress(psycopg.OperationalError), postgres.connect(port=port):
            return True

    with subprocess.Popen(command, cwd=folder, **as_ordinary_user()) as pooler:
        try:
            wait_for(answers, "the pooler")
            yield read_location(url.whole.replace(f":{postgres.port}/", f":{port}/"), "the pooler")
        finally:
            pooler.kill()


def test_behind_a_pooler(pooled, project):
    project.daemon("--db", pooled, "--processes", 2)
    with Client(pooled) as client:
        runs = client.start_many(flows.listen, [None] * 20)
        for run in runs:
            client.signal(run, "go", run.run_id)

        assert [run.output[1] for run in client.wait_many(runs, "30s")] == [run.run_id for run in runs]
    assert len(project.notes()) == 20
