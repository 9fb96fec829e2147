import contextlib
import json
import stat
from http.client import HTTPConnection

import pytest

from tests.support.project import Project
from tests.web.server import TOKEN, Server


@pytest.mark.sqlite
def test_a_generated_token_is_private_lasts_and_is_never_printed(project: Project) -> None:
    first = Server(project, token="", DURABLE_LOG_LEVEL="debug")
    file = project.db.with_name(".durable.db.token")
    token = file.read_text().strip()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert first.new_client().post("/sign-in", data={"token": token}).status_code == 303
    result = first.process.stop()
    assert result.status == 0
    assert str(file) in result.stderr
    assert token not in result.stdout + result.stderr

    second = Server(project, token="")
    assert second.stranger.get("/metrics", headers={"authorization": f"Bearer {token}"}).status_code == 200


def test_with_no_database_it_says_so_and_makes_one_only_for_a_start(project: Project) -> None:
    server = Server(project)
    for path in ("/", "/runs", "/schedules", "/queues"):
        assert f"no database at <code>{project.db}" in server.api.get(path).raise_for_status().text
    assert server.api.get("/start").status_code == 200
    assert "durable_daemon_up 0.0" in server.api.get("/metrics").text
    assert server.api.get("/api/runs").status_code == 503
    assert not project.has_database

    server.post("/api/runs", workflow="doubling", input=1, id="first")
    assert "no daemon is running" in server.api.get("/").text
    server.process.kill()
    assert project.client.get("first").status == "pending"


def test_a_stop_answers_those_who_wait(project: Project) -> None:
    server = Server(project)
    project.client.start("echo", id="awaited")
    with contextlib.closing(HTTPConnection("127.0.0.1", server.port)) as waiter:
        waiter.request(
            "GET", "/api/runs/awaited/wait?timeout=5m", headers={"authorization": f"Bearer {TOKEN}"}
        )
        server.get("/api/runs")  # sent later, so by its answer the wait has been taken up
        assert "Traceback" not in server.process.stop().stderr
        assert json.load(waiter.getresponse())["status"] == "pending"


def test_a_busy_port_is_a_clear_error(project: Project, server: Server) -> None:
    error = project.refused("web", "--port", server.port, status=1, env={"DURABLE_WEB_TOKEN": TOKEN})
    assert f"port {server.port}: it is in use" in error
    assert "--port" in error


@pytest.mark.sqlite
def test_a_file_that_is_no_database_is_an_error_at_the_start(project: Project) -> None:
    project.write("data/durable.db", "some notes\n" * 100)
    assert str(project.db) in project.refused("web", "--port", 0, status=1)


@pytest.mark.sqlite
def test_an_empty_token_file_lets_nobody_in(project: Project) -> None:
    project.write("data/.durable.db.token", "\n")
    assert "is empty" in project.refused("web", "--port", 0)
