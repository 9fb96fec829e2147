"""A local PostgreSQL server with its default settings, and so with `fsync` on."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from benchmarks.harness import Trial, expect
from benchmarks.systems.process import Process
from tests.support.postgres import PostgresServer

ADDED_SECONDS = 0.001


@contextmanager
def running(trial: Trial) -> Iterator[PostgresServer]:
    with PostgresServer(settings={}) as server:
        expect(
            server.sql("SELECT current_setting('fsync'), current_setting('synchronous_commit')"),
            [("on", "on")],
        )
        trial.server = server.url
        yield server


def on_server(probe: Callable[[Trial], Any], *, is_far: bool = False) -> Callable[[Trial], Any]:
    """The same probe on a server, which if it `is_far` is behind a proxy that lengthens each round trip."""

    def measure(trial: Trial) -> Any:
        with running(trial) as server:
            if not is_far:
                return probe(trial)
            command = [sys.executable, "-m", "tests.support.proxy", str(server.port), str(ADDED_SECONDS)]
            with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as proxy:
                trial.server = server.url.replace(f":{server.port}/", f":{proxy.stdout.readline().strip()}/")
                return probe(trial)

    return measure


def cpu_seconds(server: PostgresServer) -> float:
    """Of its processes that are alive."""
    return Process(server.process.pid).cpu_seconds()
