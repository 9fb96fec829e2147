"""A new, empty database for each test."""

from __future__ import annotations

import contextlib
import functools
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from durable_cli.client.client import Client
from durable_cli.client.session import Session
from durable_cli.model.locations import Location
from durable_cli.settings import Settings


@contextlib.contextmanager
def temporary_database() -> Iterator[Location]:
    # In memory where there is such a folder, because a sync there costs nothing.
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="durable-", dir=memory) as folder:
        (path := Path(folder, "durable.db")).write_bytes(_empty_database())
        yield path


@functools.cache
def _empty_database() -> bytes:
    """Made once, because the migrations take longer than a short test."""
    with tempfile.TemporaryDirectory(prefix="durable-") as folder:
        path = Path(folder) / "durable.db"
        with Client(Session(Settings(path))) as client:
            client.session.write(lambda tx, now: None, create=True)
        return path.read_bytes()
