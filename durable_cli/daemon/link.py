"""An engine's line to its supervisor. The other side is `children`."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from durable_cli.daemon.protocol import ORDERS_VARIABLE, Orders, Plan, encode
from durable_cli.model.problems import DurableError, StoreError
from durable_cli.store.errors import StoreUnavailable

_PR_SET_PDEATHSIG = 1


class SupervisorLink:
    """From its making on, this process ends when the supervisor does."""

    def __init__(self) -> None:
        # Taken out of the environment, so that a daemon that a step starts is a daemon.
        given = json.loads(os.environ.pop(ORDERS_VARIABLE))
        self.orders = Orders(*(given.get(name) for name in Orders._fields))
        self._socket = socket.socket(fileno=self.orders.descriptor)
        self._socket.set_inheritable(False)
        self._pid = os.getpid()
        self._sending = threading.RLock()
        self._obeying = threading.Lock()
        self._drain: Callable[[int, bool], object] | None = None
        self._answer: Callable[[bool], object] | None = None
        # Called with the reason, on another thread.
        self.on_failed_reload: Callable[[str], object] = lambda reason: None
        # Deploys are the supervisor's business. Steps' commands would inherit SIG_IGN.
        signal.signal(signal.SIGHUP, lambda number, frame: None)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGHUP])
        _die_with_parent()
        threading.Thread(target=self._listen, name="durable-link", daemon=True).start()

    def send(self, **message: object) -> None:
        if os.getpid() == self._pid:  # and not a step's fork
            with self._sending, contextlib.suppress(OSError):
                self._socket.sendall(encode(**message))

    def beat(self, *, steps: int, runs: int) -> None:
        """Never waits, so a supervisor that is stopped holds no work up."""
        with self._sending, contextlib.suppress(OSError):
            self._socket.send(encode(beat=[steps, runs]), socket.MSG_DONTWAIT)

    def ask_to_join(self, plan: Plan, answer: Callable[[bool], object]) -> None:
        """`answer` is called on another thread, with False if the order is to leave instead."""
        with self._obeying:
            self._answer = answer
        self.send(loaded=plan._asdict())

    def obey(self, drain: Callable[[int, bool], object]) -> None:
        """From now on an order to leave calls `drain(millis, is_stop)`, on another thread."""
        with self._obeying:
            self._drain = drain

    @contextlib.contextmanager
    def reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except DurableError as error:
            reason = "; ".join(line.strip() for line in str(error).splitlines())
            blames_database, may_pass = isinstance(error, StoreError), isinstance(error, StoreUnavailable)
            self.send(error=reason, blames_database=blames_database, may_pass=may_pass)
            if self.orders.is_successor and not self._drain:
                raise SystemExit(1) from None
            raise

    def _listen(self) -> None:
        with contextlib.suppress(OSError):
            for order in map(json.loads, self._socket.makefile("rb")):
                if "drain" in order or "join" in order:
                    with self._obeying:
                        self._follow(order)
                elif "stay" in order:
                    self.on_failed_reload(order["stay"])
        os.kill(self._pid, signal.SIGKILL)

    def _follow(self, order: dict[str, Any]) -> None:
        answer, self._answer = self._answer, None
        if "drain" in order and self._drain:
            self._drain(order["drain"], order["is_stop"])
        elif "drain" in order and not answer:
            os._exit(0)
        if answer:
            answer("join" in order)


def _die_with_parent() -> None:
    """The listening thread sees to that too, but not while this process is frozen or a step keeps the interpreter."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
