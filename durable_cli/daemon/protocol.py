"""What a supervisor and its engines say to each other, as lines of JSON over a socket.

After an upgrade and a reload they are of different releases, so each ignores what it does not know.

    sources   from an engine with --reload: files that it has read, and their times
    loaded    from an engine that is about to join the others: its `Plan`
    join      to an engine: the answer to that. In a deploy it comes once all the new engines have loaded
    ready     from an engine that has joined: how many runs it has resumed
    beat      from an engine that makes progress: its running steps, and its runs in memory
    leaving   from an engine that was itself sent a signal
    error     from an engine that ends on one, whether it `blames_database`, and whether that `may_pass`
    drain     to an engine: the milliseconds that its steps get, and whether this `is_stop` or a deploy
    stay      to an engine that a deploy was to replace: why that has failed
"""

from __future__ import annotations

import json
import math
from typing import NamedTuple

# Holds the `Orders`. Its presence makes `durable daemon` an engine.
ORDERS_VARIABLE = "DURABLE_ENGINE_ORDERS"


class Orders(NamedTuple):
    descriptor: int
    daemon_pid: int
    # The database that the daemon works on. Its first engine is given none, and finds it in the settings.
    database: str | None
    # Whether the daemon has been ready, so that an error at the start belongs in its log.
    is_successor: bool
    watchdog_seconds: float


class Plan(NamedTuple):
    """What the newest engine found in the flags, the settings and the code. `grace` and `drain` are milliseconds."""

    database: str | None = None
    processes: int = 1
    workflows: int = 0
    grace: int = 0
    drain: int = 0
    hang_seconds: float = math.inf
    log_level: str = "info"
    log_format: str = "auto"


def encode(**message: object) -> bytes:
    return json.dumps(message).encode() + b"\n"
