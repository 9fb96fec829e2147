"""An engine's second connection, on a thread of its own: its heartbeat, news from and to others, and upkeep.

Nothing here is in a transaction of more than one round trip, so a freeze can leave nothing held.
"""

from __future__ import annotations

import contextlib
import math
import os
import select
import threading
import time
from collections.abc import Callable, Collection
from typing import Any

from durable_cli.model.locations import ServerUrl
from durable_cli.model.problems import StoreError
from durable_cli.store.database import EVERYONE
from durable_cli.store.postgres import dialect
from durable_cli.store.postgres.failures import ConnectionLost, ServerError, explain
from durable_cli.store.postgres.pipeline import Pipeline, Statement
from durable_cli.store.postgres.sessions import Limits, connect

_UPKEEP_SECONDS = 5.0
_RECONNECT_SECONDS = 0.25
_CLOSE_SECONDS = 2.0
_BEAT = """INSERT INTO heartbeats (token, good_until) VALUES (?, clock_timestamp() + ? * interval '1 millisecond')
           ON CONFLICT (token) DO UPDATE SET good_until = excluded.good_until"""
_BEATS = "SELECT token, CAST(good_until AS text) FROM heartbeats"
_TOTALS = (
    ("run_counts", "workflow, version, status", ["count"]),
    ("endings", "period, status", ["count"]),
    ("attempt_totals", "step, outcome, bucket", ["count", "millis"]),
)
# One engine at a time, since two would only wait for each other's rows.
_MY_TURN = "(SELECT pg_try_advisory_xact_lock(CAST(tableoid AS bigint)) FROM identity)"
_UPKEEP = [
    *(
        f"""WITH parts AS (
                DELETE FROM {table} WHERE {_MY_TURN} AND ctid = ANY(ARRAY(
                    SELECT unnest(array_agg(ctid)) FROM {table} GROUP BY {key} HAVING count(*) > 1))
                RETURNING *)
            INSERT INTO {table} ({key}, {", ".join(sums)})
            SELECT {key}, {", ".join(f"sum({name})" for name in sums)} FROM parts GROUP BY {key}"""
        for table, key, sums in _TOTALS
    ),
    f"DELETE FROM heartbeats WHERE {_MY_TURN} AND good_until < now() - interval '1 hour'",
]
_FORGET_RECEIPTS = "DELETE FROM receipts WHERE at < now() - interval '3 days'"
_FORGET_RECEIPTS_SECONDS = 3600.0


class Channel:
    def __init__(
        self, url: ServerUrl, lease: int, token: str, beat_seconds: float, is_well: Callable[[], bool]
    ) -> None:
        """It beats once before it returns, so that the engine is never on the roster without a heartbeat."""
        self._url = url
        self._limits = Limits.of(lease, for_engine=True)
        self._token = token
        self._beat_seconds = beat_seconds
        self._is_well = is_well
        # Called on the channel's thread.
        self.on_news: Callable[[Collection[str]], None] | None = None
        self.hears_news = False
        self._pipeline: Pipeline | None = None
        self._beats: dict[str, str] = {}
        self._heard_at = -math.inf
        self._to_announce: set[str] = set()
        self._is_closed = False
        try:
            self._connect()
        except (ConnectionLost, ServerError) as error:
            self._disconnect()
            raise explain(error, url) from None
        self._called, self._call = os.pipe()
        self._thread = threading.Thread(target=self._keep_going, name="durable-heartbeat", daemon=True)
        self._thread.start()

    def heartbeat_of(self, token: str) -> object:
        """While this engine cannot hear the server, every other seems to beat. So an outage reaps nobody."""
        is_current = self._pipeline and time.monotonic() - self._heard_at < 3 * self._beat_seconds
        return self._beats.get(token) if is_current else object()

    def announce(self, news: Collection[str]) -> None:
        if not self._to_announce.issuperset(news):
            self._to_announce.update(news)
            os.write(self._call, b"!")

    def close(self) -> None:
        self._is_closed = True
        os.close(self._call)
        self._thread.join(_CLOSE_SECONDS)

    def _keep_going(self) -> None:
        while not self._is_closed or (self._pipeline and self._to_announce):
            try:
                if self._pipeline is None:
                    self._connect()
                    self._tell([EVERYONE])  # news may have been missed
                self._work()
            except (ConnectionLost, ServerError, StoreError):
                self._disconnect()
                time.sleep(_RECONNECT_SECONDS)
        self._disconnect()
        os.close(self._called)

    def _connect(self) -> None:
        pipeline, local_settings = connect(self._url, self._limits._replace(lock_millis=1000))
        self._pipeline = pipeline
        if not local_settings:
            self._exchange((f'LISTEN "{self._url.schema}"',))
        self.hears_news = not local_settings
        self._beat()
        self._upkeep_at = self._forget_at = time.monotonic() + _UPKEEP_SECONDS

    def _disconnect(self) -> None:
        pipeline, self._pipeline, self.hears_news = self._pipeline, None, False
        if pipeline:
            pipeline.close()

    def _work(self) -> None:
        assert self._pipeline is not None
        watcher = select.poll()
        for descriptor in (self._pipeline.socket, self._called):
            watcher.register(descriptor, select.POLLIN)
        while True:
            if news := [self._to_announce.pop() for _ in range(len(self._to_announce))]:
                self._exchange(*(("SELECT pg_notify(?, ?)", self._url.schema, each) for each in news))
            if self._is_closed:
                return
            if time.monotonic() >= self._heard_at + self._beat_seconds:
                self._beat()
                self._keep_up()
            self._tell(self._pipeline.take_news())
            wait = max(self._heard_at + self._beat_seconds - time.monotonic(), 0)
            if self._called in dict(watcher.poll(wait * 1000)):
                os.read(self._called, 4096)

    def _beat(self) -> None:
        beat = [(_BEAT, self._token, self._limits.lease)] if self._is_well() else []
        self._beats = dict(self._exchange(*beat, (_BEATS,)))
        self._heard_at = time.monotonic()

    def _keep_up(self) -> None:
        if (now := time.monotonic()) < self._upkeep_at:
            return
        statements = [*_UPKEEP, *([_FORGET_RECEIPTS] if now >= self._forget_at else [])]
        if now >= self._forget_at:
            self._forget_at = now + _FORGET_RECEIPTS_SECONDS
        with contextlib.suppress(ServerError):  # it is tried again soon
            self._exchange(("SELECT set_config('jit', 'off', true)",), *((sql,) for sql in statements))
        self._upkeep_at = time.monotonic() + _UPKEEP_SECONDS

    def _tell(self, news: Collection[str]) -> None:
        if news and (on_news := self.on_news):
            on_news(news)

    def _exchange(self, *statements: tuple[Any, ...]) -> list[Any]:
        """Each is its text and its parameters. Returns the rows of the last."""
        assert self._pipeline is not None
        sent: list[Statement] = [
            (dialect.translate(sql, self._url.schema), [str(each).encode() for each in parameters])
            for sql, *parameters in statements
        ]
        return self._pipeline.rows_of(self._pipeline.exchange(sent)[-1])
