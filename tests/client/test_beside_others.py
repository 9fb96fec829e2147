"""A write that meets other threads' does what it would do by itself."""

import asyncio
import contextvars
import subprocess
import sys
import threading

import pytest
from pydantic import BaseModel, Field, field_validator

from durable_cli import AsyncClient, InputError, workflow
from durable_cli.client.calls import Publish
from durable_cli.client.sharing import write_with_others

TENANT = contextvars.ContextVar("tenant", default="nobody")


class Order(BaseModel):
    tenant: str = Field(default_factory=TENANT.get)
    amount: int

    @field_validator("amount")
    @classmethod
    def only_for_a_tenant(cls, amount):
        if TENANT.get() == "nobody":
            raise ValueError("whose is it?")
        return amount


@workflow
async def order(ctx, order: Order) -> None: ...


@pytest.fixture
def crowded(project):
    """A client whose latest commit had several writes."""
    project.client.publish("first")
    project.client.session.has_crowd = True
    return project.client


def events(client):
    return client.session.read(lambda tx: tx.column("SELECT name FROM events ORDER BY id"))


def as_tenant(name, call):
    context = contextvars.copy_context()
    context.run(TENANT.set, name)
    return context.run(call)


def test_an_input_is_checked_in_its_callers_context(crowded):
    run = as_tenant("acme", lambda: crowded.start(order, {"amount": 1}))
    assert crowded.get(run).input == {"tenant": "acme", "amount": 1}


def test_an_input_is_checked_on_its_callers_thread(crowded):
    local = threading.local()

    class Visit(BaseModel):
        language: str = Field(default_factory=lambda: getattr(local, "language", "en"))

    @workflow
    async def greet(ctx, visit: Visit) -> None: ...

    local.language = "de"
    assert crowded.get(crowded.start(greet, {})).input == {"language": "de"}


def test_each_task_keeps_its_context_in_a_shared_commit(project):
    async def start(name):
        TENANT.set(name)
        return await AsyncClient(project.client).start(order, {"amount": 1})

    async def start_all():
        return await asyncio.gather(*map(start, "abc"))

    assert [project.client.get(run).input["tenant"] for run in asyncio.run(start_all())] == list("abc")


def test_an_action_keeps_its_callers_context(crowded):
    assert as_tenant("acme", lambda: write_with_others(crowded.session, lambda *_: TENANT.get())) == "acme"


def test_writes_are_made_where_no_thread_can_be_started(crowded, monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't create new thread at interpreter shutdown")

    async def start():
        return await AsyncClient(crowded).start("any", 1)

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert crowded.publish("second") and crowded.start("any", 0) and asyncio.run(start())
    assert (events(crowded), len(crowded.list())) == (["first", "second"], 2)


@pytest.mark.sqlite
def test_a_write_as_the_interpreter_ends_does_not_wait_for_a_dead_thread(project):
    program = """if True:
        import gc, sys
        from durable_cli import Client

        class Farewell:
            def __del__(self):
                client.session.has_crowd = True
                client.publish("last")

        gc.set_threshold(10**9)
        client = Client(sys.argv[1])
        client.publish("first")
        client.session.has_crowd = True
        client.publish("shared")
        garbage = Farewell()
        garbage.itself = garbage
        del garbage
    """
    subprocess.run([sys.executable, "-c", program, project.db], check=True, timeout=10)
    assert events(project.client) == ["first", "shared", "last"]


@pytest.mark.parametrize("has_crowd", [False, True])
def test_a_write_that_interrupts_its_own_thread_is_refused_and_spoils_nothing(crowded, has_crowd):
    """As from a signal's handler or a finalizer."""

    def interrupted(tx, now):
        Publish("before", "null", None).make(tx, now)
        crowded.session.has_crowd = has_crowd
        for call in (lambda: crowded.publish("inner"), lambda: crowded.start("inner")):
            with pytest.raises(InputError, match="in the middle of another"):
                call()
        Publish("after", "null", None).make(tx, now)

    writer = threading.Thread(target=write_with_others, args=[crowded.session, interrupted], daemon=True)
    writer.start()
    writer.join(10)
    assert not writer.is_alive() and events(crowded) == ["first", "before", "after"]
