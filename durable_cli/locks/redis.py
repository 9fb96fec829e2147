"""The Redis lock. Each call is one script, so a call that is repeated after a lost answer does no harm."""

from __future__ import annotations

import inspect
import math
import os
from collections.abc import Callable
from typing import Any

from durable_cli.model.problems import InputError
from durable_cli.model.times import Duration, positive_millis

_TIMEOUT_SECONDS = 2
_ACQUIRE = """
if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return 1
"""
_RENEW = "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('PEXPIRE', KEYS[1], ARGV[2]) or 0"
_RELEASE = "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1]) or 0"


class RedisLock:
    """A `Lock` on Redis, by URL or on a client of yours. `ttl` is the lease that a running job holds."""

    def __init__(
        self, url: str | None = None, *, client: Any = None, ttl: Duration = "30s", prefix: str = "durable:"
    ) -> None:
        if (url is None) == (client is None):
            raise InputError(
                "RedisLock needs either a URL or a client", "use RedisLock(url) or RedisLock(client=...)"
            )
        self.ttl = positive_millis(ttl, "the lock's ttl") / 1000
        self.prefix = prefix
        self._client = _connect(url) if url is not None else client
        self._owner = os.urandom(16).hex()

    def __repr__(self) -> str:
        return f"RedisLock(prefix={self.prefix!r})"

    def identify(self, owner: str) -> None:
        self._owner = owner

    def acquire(self, key: str, ttl: float) -> Any:
        return self._run(_ACQUIRE, key, self._owner, ttl, lambda taken: self._owner if taken else None)

    def renew(self, key: str, token: str, ttl: float) -> Any:
        return self._run(_RENEW, key, token, ttl, bool)

    def release(self, key: str, token: str) -> Any:
        return self._run(_RELEASE, key, token, 0, bool)

    def _run(self, script: str, key: str, token: str, ttl: float, read: Callable[[Any], object]) -> object:
        answer = self._client.eval(script, 1, self.prefix + key, token, max(math.ceil(ttl * 1000), 1))

        async def later() -> object:
            return read(await answer)

        return later() if inspect.isawaitable(answer) else read(answer)


def _connect(url: str) -> Any:
    try:
        import redis
    except ImportError:
        raise InputError(
            "the Redis lock needs the redis package", "install durable with its extra [redis]"
        ) from None
    try:
        return redis.Redis.from_url(
            url, socket_timeout=_TIMEOUT_SECONDS, socket_connect_timeout=_TIMEOUT_SECONDS
        )
    except ValueError:
        # Its own message may quote a part of the password.
        raise InputError(
            "the lock's URL cannot be read",
            "write redis://[:password@]host[:port][/db], with special characters in the password %-encoded",
        ) from None
