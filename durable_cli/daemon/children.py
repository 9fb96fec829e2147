"""An engine's process, seen from the supervisor. Its own side is `link`.

It is started with the daemon's own command line, so it reads the flags, the settings and the code for itself. It
stays in the daemon's process group, and so shares its terminal.
"""

from __future__ import annotations

import contextlib
import json
import math
import os
import signal
import socket
import sys
import time
from typing import Any

from durable_cli.daemon.protocol import ORDERS_VARIABLE, Plan, encode

# For one that is to end at once. It takes up to three to unwind its steps and exit.
EXIT_SECONDS = 5
# An order is sent without waiting, so it has to fit the socket's buffer.
_LONGEST_FAILURE = 500


class Child:
    def __init__(self, **orders: object) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            theirs.set_inheritable(True)
            orders |= {"descriptor": theirs.fileno(), "daemon_pid": os.getpid()}
            self.pid = os.posix_spawn(
                sys.executable,
                [sys.executable, *sys.orig_argv[1:]],
                {**os.environ, ORDERS_VARIABLE: json.dumps(orders)},
                # One that is sent to the whole group would kill it before it has a handler.
                setsigmask=[signal.SIGHUP],
            )
        self._socket.setblocking(False)
        self._unread = b""
        self.has_hung_up = False
        self.started = time.monotonic()
        # Whether it has loaded, and has yet to be told to join the other engines.
        self.waits_to_join = False
        self.has_loaded = self.is_ready = False
        self.plan = Plan()
        # A deploy that is under way will put another in its place.
        self.is_outdated = False
        self.is_leaving = False
        self.was_killed = False
        self.silent_seconds = 0.0
        # How long it may be silent before it is killed.
        self.patience_seconds = math.inf
        self.steps = self.runs = 0
        self.error: str | None = None
        self.blames_database = self.error_may_pass = False

    def fileno(self) -> int:
        return self._socket.fileno()

    def receive(self) -> list[dict[str, Any]]:
        with contextlib.suppress(BlockingIOError):
            with contextlib.suppress(ConnectionError):
                while data := self._socket.recv(65536):
                    self._unread += data
            self.has_hung_up = True
        *lines, self._unread = self._unread.split(b"\n")
        return [json.loads(line) for line in lines]

    def drain(self, millis: int, *, is_stop: bool = False) -> None:
        """One that is not yet at work ends at once."""
        self.is_leaving = True
        if not self.is_ready:
            self.patience_seconds = self.silent_seconds + EXIT_SECONDS
        self._send(drain=millis, is_stop=is_stop)

    def admit(self) -> None:
        self.waits_to_join = False
        self._send(join=True)

    def keep(self, failure: str) -> None:
        """The deploy that was to replace it has failed."""
        self.is_outdated = False
        if self.is_ready and not self.is_leaving:
            self._send(stay=failure[:_LONGEST_FAILURE])

    def kill(self) -> None:
        self.was_killed = True
        os.kill(self.pid, signal.SIGKILL)

    def close(self) -> None:
        self._socket.close()

    def _send(self, **order: object) -> None:
        with contextlib.suppress(OSError):
            self._socket.send(encode(**order))


def describe_end(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    names = {each.value: each.name for each in signal.Signals}
    return f"was killed by {names.get(-status, f'signal {-status}')}"
