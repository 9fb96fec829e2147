"""Several hosts, each with its own database, carrying the same schedule."""

import contextlib
import logging
from datetime import UTC, datetime

import pytest
import redis
import redis.asyncio

from durable_cli import Job, RedisLock, cron, every, workflow
from durable_cli.testing import TestEngine
from tests.support.waiting import wait_for

START = datetime(2030, 1, 1, 0, 0, 1, tzinfo=UTC)


@pytest.fixture
def fired():
    return []


@pytest.fixture
def host(redis_server, fired):
    """Makes a host, with the given definitions or else a job for each minute."""

    def tick(job: Job) -> None:
        fired.append(job.scheduled_at.strftime("%d %H:%M"))

    with contextlib.ExitStack() as hosts:

        def make(*definitions, lock=None, declare=None):
            definitions = definitions or [(declare or every("1m", overlap="allow"))(tick)]
            return hosts.enter_context(
                TestEngine(*definitions, now=START, lock=lock or RedisLock(redis_server.url))
            )

        yield make


def reasons(engine, name="tick"):
    return [record.reason for record in reversed(engine.schedules.history(name))]


def test_each_slot_fires_on_one_host(host, fired, redis_server):
    first, second = host(), host(lock=RedisLock(client=redis.asyncio.Redis.from_url(redis_server.url)))
    for ahead, behind in ((first, second), (second, first), (first, second)):
        ahead.advance("1m")
        behind.advance("1m")

    assert fired == ["01 00:01", "01 00:02", "01 00:03"]
    assert reasons(second) == ["another host fired it", None, "another host fired it"]


def test_host_that_returns_after_a_day_repeats_nothing(host, fired, redis_server):
    steady, away = (host(declare=cron("0 */6 * * *", catch_up="all", overlap="allow")) for _ in range(2))
    away.stop()
    steady.advance("1 day")
    away.advance("1 day")
    away.settle()

    assert fired == ["01 06:00", "01 12:00", "01 18:00", "02 00:00"]
    with redis.Redis.from_url(redis_server.url) as client:
        assert min(map(client.ttl, client.keys("durable:slot:*"))) > 100 * 6 * 3600


def test_firings_wait_while_redis_is_away_runs_go_on_and_the_log_says_so_once(
    host, fired, redis_server, caplog
):
    @workflow
    async def other(ctx):
        return "ran"

    engine = host()
    redis_server.stop()
    with caplog.at_level(logging.WARNING):
        engine.advance("1m10s")
        assert (engine.run(other), fired) == ("ran", [])
        redis_server.start()
        engine.advance("1s")

    assert fired == ["01 00:01"]
    assert [record.message.split(" (")[0] for record in caplog.records] == [
        "the lock does not answer",
        "the lock answers again",
    ]
    assert redis_server.password not in caplog.text


def test_claim_whose_answer_was_lost_is_still_this_hosts_even_after_a_restart(host, fired, redis_server):
    class Dropping(redis.Redis):
        drops = True

        def eval(self, *arguments):
            answer = super().eval(*arguments)
            if self.drops:
                raise redis.ConnectionError
            return answer

    client = Dropping.from_url(redis_server.url)
    unlucky, other = host(lock=RedisLock(client=client)), host()
    unlucky.advance("1m")
    other.advance("1m")
    assert fired == []
    client.drops = False
    unlucky.restart(crash=True)

    assert fired == ["01 00:01"]


def test_job_that_outlasts_the_lease_stays_exclusive_until_it_ends(host, redis_server):
    @every("1m")
    @workflow
    async def slow(ctx):
        await ctx.wait_for_signal("done")

    class Counting(RedisLock):
        renewals = 0

        def renew(self, *arguments):
            self.renewals += 1
            return super().renew(*arguments)

    lock = Counting(redis_server.url, ttl="1s")
    busy, other = host(slow, lock=lock), host(slow)
    busy.advance("1m")
    busy.until(lambda: lock.renewals > 5)
    other.advance("2m")
    assert reasons(other, "slow") == ["another host is running it"] * 2

    busy.signal(busy.client.list()[0], "done")
    with redis.Redis.from_url(redis_server.url) as client:
        busy.until(lambda: not client.exists("durable:running:slow"))
    other.advance("1m")

    assert [run.status for run in other.client.list()] == ["suspended"]


def test_custom_lock_needs_only_the_three_methods(host, fired):
    class InMemory:
        def __init__(self):
            self.keys = set()

        async def acquire(self, key, ttl):
            return None if key in self.keys else self.keys.add(key) or "token"

        async def renew(self, key, token, ttl):
            return True

        async def release(self, key, token):
            self.keys.remove(key)

    lock = InMemory()
    for engine in [host(lock=lock, declare=every("1m")) for _ in range(2)]:
        engine.advance("2m")

    assert fired == ["01 00:01", "01 00:02"]


def test_two_real_daemons_share_the_firings_and_never_print_the_password(project, redis_server):
    project.write_module(
        """
        from durable_cli import every
        from tests.support.probes import note

        @every("100ms")
        def tick(job):
            note(job.scheduled_at)
        """
    )
    daemons = [
        project.daemon("--lock", redis_server.url, "--db", name, "--log-level", "debug") for name in "ab"
    ]
    wait_for(
        lambda: (
            "another host"
            in "".join(project.run("schedules", "inspect", "tick", "--db", db).stdout for db in "ab")
        ),
        "a skip",
    )
    project.wait_for_note("", 15)
    redis_server.stop()
    daemons[0].wait_for_log("the lock does not answer")
    logs = "".join(daemon.stop().stderr for daemon in daemons)
    logs += project.refused("daemon", "--lock", redis_server.url.replace("redis:", "reddis:"))
    logs += project.refused("daemon", "--lock", f"redis://:{redis_server.password}/x@127.0.0.1:port")

    assert len(project.notes()) == len(set(project.notes()))
    assert redis_server.password not in logs
