"""Applies the load at a fixed pace, checks every result, and samples the daemon."""

import itertools
import statistics
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import expect
from benchmarks.rows.untuned import work
from benchmarks.steady import workflows
from benchmarks.systems.process import Process
from durable_cli import Client

ROUNDS_A_SECOND = 15
# A round's results are checked this many rounds later: long after they are due, and before they are pruned.
CHECK_AFTER_ROUNDS = 10
TIMEOUT = "30s"


@dataclass(frozen=True)
class Sample:
    minute: float
    memory_mb: float
    wal_mb: float
    database_mb: float
    latency_ms: float
    worst_latency_ms: float
    cpu_percent: float


class Load:
    def __init__(self, client: Client, daemon: Process, database: Path) -> None:
        self._client = client
        self._daemon = daemon
        self._database = database
        self._numbers = itertools.count()
        self._unchecked: deque[tuple[int, list[str]]] = deque()
        self._started = time.monotonic()

    def samples(self, count: int, seconds_each: float) -> Iterator[Sample]:
        rounds = max(1, round(seconds_each * ROUNDS_A_SECOND))
        for _ in range(count):
            began, cpu = time.monotonic(), self._daemon.cpu_seconds()
            latencies = [self._round() for _ in range(rounds)]
            yield Sample(
                minute=(time.monotonic() - self._started) / 60,
                memory_mb=self._daemon.memory_mb(),
                wal_mb=Path(f"{self._database}-wal").stat().st_size / 1e6,
                database_mb=self._database.stat().st_size / 1e6,
                latency_ms=statistics.median(latencies),
                worst_latency_ms=max(latencies),
                cpu_percent=(self._daemon.cpu_seconds() - cpu) / (time.monotonic() - began) * 100,
            )
        while self._unchecked:
            self._check(*self._unchecked.popleft())

    def _round(self) -> float:
        """Returns the milliseconds that a one-step run took."""
        number = next(self._numbers)
        time.sleep(max(0, self._started + number / ROUNDS_A_SECOND - time.monotonic()))
        began = time.perf_counter()
        expect(self._client.result(self._client.start(workflows.one_step, number), TIMEOUT), number + 1)
        latency = (time.perf_counter() - began) * 1000
        self._unchecked.append((number, self._start(number)))
        if len(self._unchecked) > CHECK_AFTER_ROUNDS:
            self._check(*self._unchecked.popleft())
        return latency

    def _start(self, number: int) -> list[str]:
        runs = [
            self._client.start(workflows.mix, work.new_order(number, work.SMALL), tags=[f"order-{number}"]),
            self._client.start(workflows.listener, number),
            self._client.start(workflows.doomed, number),
        ]
        self._client.signal(runs[0], "approved", number)
        self._client.publish("shipped", {"number": number})
        return [run.run_id for run in runs]

    def _check(self, number: int, ids: list[str]) -> None:
        mix, listener, doomed = self._client.wait_many(ids, TIMEOUT)
        expect(mix.output, work.mix_result(number))
        expect(listener.output, number + 1)
        expect(doomed.error and doomed.error.code, "doomed")
