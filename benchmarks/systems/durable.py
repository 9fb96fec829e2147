"""Our side: a real daemon with default settings, and a client in the trial's process."""

import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from benchmarks.harness import Trial
from benchmarks.systems.process import Process, background
from durable_cli import Client


def database_of(trial: Trial) -> Path | str:
    return trial.server or trial.folder / "durable.db"


def log_of(trial: Trial) -> Path:
    return trial.folder / "daemon.log"


def command(database: Path | str, *words: str, workflows: ModuleType | None = None) -> list[str]:
    module = ["--module", str(workflows.__file__)] if workflows else []
    return [sys.executable, "-m", "durable_cli", *words, "--db", str(database), *module]


def output_of(command: list[str]) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(command)} exited with code {done.returncode}:\n{done.stderr}")
    return done.stdout


@contextmanager
def running(
    trial: Trial, workflows: ModuleType, database: Path | None = None, *, processes: int = 1, **settings: str
) -> Iterator[tuple[Client, Process]]:
    database, log = database or database_of(trial), log_of(trial)
    with (
        background(
            command(database, "daemon", "--processes", str(processes), workflows=workflows),
            log=log,
            is_ready=lambda: re.search(rb"\bready\b", log.read_bytes()) is not None,
            env={f"DURABLE_{name.upper()}": value for name, value in settings.items()},
        ) as daemon,
        Client(database) as client,
    ):
        yield client, daemon


def wait_for_count(client: Client, status: str, count: int) -> None:
    while client.status().runs.get(status, 0) < count:
        time.sleep(0.1)
