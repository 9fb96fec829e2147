"""Describes the machine, without which no figure can be compared with another."""

import os
import platform
import sqlite3
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Machine:
    processor: str
    cores: int | None
    memory_gb: float
    system: str
    python: str
    sqlite: str
    synced_commits_per_second: float


def describe() -> Machine:
    return Machine(
        processor=_processor(),
        cores=os.cpu_count(),
        memory_gb=os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 1e9,
        system=f"{platform.system()} {platform.release()}",
        python=platform.python_version(),
        sqlite=sqlite3.sqlite_version,
        synced_commits_per_second=synced_commit_rate(),
    )


def _processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    for line in cpuinfo.read_text().splitlines() if cpuinfo.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


def synced_commit_rate(seconds: float = 1.0) -> float:
    """The limit for any work that must be on disk before its next piece starts."""
    with (
        tempfile.TemporaryDirectory(prefix="durable-bench-") as folder,
        closing(sqlite3.connect(Path(folder, "bare.db"), isolation_level=None)) as connection,
    ):
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE t (n)")
        commits, started = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - started) < seconds:
            connection.execute("INSERT INTO t VALUES (?)", (commits,))
            commits += 1
        return commits / elapsed
