"""Tells systemd how the daemon is doing (`Type=notify`)."""

from __future__ import annotations

import contextlib
import os
import socket


class Notifier:
    """Does nothing outside systemd."""

    def __init__(self) -> None:
        # Taken out of the environment, so that what steps start does not speak for the daemon.
        address = os.environ.pop("NOTIFY_SOCKET", "")
        watchdog, watched = os.environ.pop("WATCHDOG_USEC", ""), os.environ.pop("WATCHDOG_PID", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        is_watched = watchdog.isdigit() and watched in ("", str(os.getpid()))
        self.watchdog_seconds = int(watchdog) / 1e6 if is_watched else 0

    def send(self, **fields: object) -> None:
        if self._address:
            message = "".join(f"{name}={' '.join(str(value).split())}\n" for name, value in fields.items())
            with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.setblocking(False)
                channel.sendto(message.encode(errors="replace"), self._address)

    def feed_watchdog(self) -> None:
        if self.watchdog_seconds:
            self.send(WATCHDOG=1)
