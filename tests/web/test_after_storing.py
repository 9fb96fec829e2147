"""A request that has been stored is not answered as if it had failed, since its sender would make it again."""

import pytest
from opentelemetry.sdk.trace import TracerProvider
from starlette.testclient import TestClient

from durable_cli import asgi_app
from durable_cli.client.session import Session
from durable_cli.store.errors import StoreUnavailable
from tests.web.server import TOKEN


@pytest.fixture
def app(project, monkeypatch):
    monkeypatch.setenv("DURABLE_WEB_TOKEN", TOKEN)
    monkeypatch.setenv("DURABLE_DB", str(project.db))
    project.client.start("echo", id="there")
    return asgi_app()


def api_of(app):
    return TestClient(app, headers={"authorization": f"Bearer {TOKEN}"})


@pytest.fixture
def api(app, monkeypatch):
    """Its database cannot be read once it has taken a write."""
    write, read, written = Session.write, Session.read, []

    def noted(*args, **options):
        written.append(write(*args, **options))
        return written[-1]

    def failing(*args, **options):
        if written:
            raise StoreUnavailable("the server is down")
        return read(*args, **options)

    with api_of(app) as api:
        api.get("/api/runs").raise_for_status()
        monkeypatch.setattr(Session, "write", noted)
        monkeypatch.setattr(Session, "read", failing)
        yield api


def test_a_start_whose_wait_fails_gives_the_run_as_it_was_stored(api):
    response = api.post("/api/runs", json={"workflow": "echo", "wait": "1m"})
    assert (response.status_code, response.json().get("status")) == (201, "pending")


def test_a_signal_whose_wait_fails_is_answered_as_sent(api):
    sent = api.post("/api/runs/there/signal", json={"name": "go", "wait": "1m"}).raise_for_status().json()
    assert (sent["duplicate"], sent["status"]) == (False, "unread")
    assert "it is stored" in sent["problem"] and "the server is down" in sent["problem"]


def test_a_request_whose_wait_fails_times_out_and_may_apply(api):
    response = api.post("/api/runs/there/request", json={"name": "ask", "timeout": "1ms"})
    assert (response.status_code, response.json()["error"].get("may_apply")) == (504, True)


@pytest.mark.parametrize("headers", [{}, {"idempotency-key": "once"}])
def test_a_run_hangs_from_the_span_of_the_request_that_started_it(project, app, headers):
    tracer, spans = TracerProvider().get_tracer("host"), []

    async def traced(scope, receive, send):
        with tracer.start_as_current_span("request") as span:
            spans.append(span.get_span_context())
            await app(scope, receive, send)

    api_of(traced).post(
        "/api/runs", json={"workflow": "echo", "id": "new"}, headers=headers
    ).raise_for_status()
    trace = project.client.session.read(lambda tx: tx.value("SELECT trace FROM runs WHERE id = 'new'"))
    assert f"{spans[-1].trace_id:032x}-{spans[-1].span_id:016x}" in str(trace)
