"""Definitions that cannot work are refused where they are made or loaded."""

import socket

import pytest

from durable_cli import InputError, Queue, Retry, cron, every, step, workflow
from durable_cli.authoring.configured import declare_configured
from durable_cli.authoring.registry import Registry


async def body(ctx): ...


async def too_many(ctx, first, second): ...


def plain(amount): ...


def connected(connection: socket.socket): ...


def unresolved(order: "Missing"): ...  # noqa: F821


@pytest.mark.parametrize(
    ("define", "message"),
    [
        (lambda: [workflow(plain)], "needs an `async def`"),
        (lambda: [workflow(too_many)], r"must take \(ctx\) or \(ctx, input\)"),
        (lambda: [workflow(body), workflow(body)], "two workflows are named 'body'"),
        (lambda: [workflow(timout="1s")(body)], "did you mean 'timeout'"),
        (lambda: [step(retry=3)(plain)], r"use retry=Retry\(attempts=3\)"),
        (lambda: [step(retry=Retry(attempts=0))(plain)], "attempts: 0 cannot be used"),
        (
            lambda: [step(connected)],
            "argument 'connection' of step connected has a type that cannot be stored",
        ),
        (lambda: [step(unresolved)], "cannot be resolved"),
        (lambda: [step(compensate=plain)(plain)], r"def plain\(result, amount\)"),
        (lambda: [step(isolate=True, name="local")(lambda: None)], "a worker process cannot import"),
        (lambda: [Queue("api", 1), Queue("api", 2)], "two queues are named 'api'"),
        (lambda: [every("1m", name="twin")(plain), cron("@daily", name="twin")(body)], "two schedules"),
        (lambda: [every("1m")(too_many)], "put @workflow below the schedule"),
    ],
)
def test_definition_is_refused(define, message):
    with pytest.raises(InputError, match=message):
        Registry(define())


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"command": "true"}, "exactly one trigger"),
        ({"every": "1m"}, "exactly one target"),
        ({"every": "1m", "tz": "UTC", "command": "true"}, "only for cron"),
        ({"evry": "1m", "command": "true"}, "did you mean 'every'"),
        ({"cron": "61 * * * *", "command": "true"}, "minute: '61' is out of range"),
        ({"every": "1m", "command": 7}, "command must be text"),
        ({"every": "1m", "workflow": "bodi"}, "did you mean 'body'"),
        ({"every": "1m", "workflow": "body", "data": 1}, "data does not fit"),
        ({"every": "1m", "command": "true", "retry": {"delay": "1s"}}, "retry has no attempts"),
    ],
)
def test_schedule_in_the_settings_is_refused_by_name_and_field(tmp_path, table, message):
    with pytest.raises(InputError, match=rf"\[schedules.night\].*{message}"):
        declare_configured(Registry([workflow(body)]), {"night": table}, tmp_path)
