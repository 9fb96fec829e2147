"""Our side: a real daemon with default settings, and a client in the trial's process."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from benchmarks.harness import Trial
from benchmarks.systems.process import Process, background
from durable_cli import Client


@contextmanager
def running(trial: Trial, workflows: ModuleType) -> Iterator[tuple[Client, Process]]:
    database, log = trial.folder / "durable.db", trial.folder / "daemon.log"
    options = ["--db", str(database), "--module", str(workflows.__file__)]
    with (
        background(
            [sys.executable, "-m", "durable_cli", "daemon", *options],
            log=log,
            is_ready=lambda: re.search(rb"\bready\b", log.read_bytes()) is not None,
        ) as daemon,
        Client(database) as client,
    ):
        yield client, daemon
