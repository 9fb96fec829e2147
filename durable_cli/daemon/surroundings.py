"""What the supervisor has from whoever started it: signals, a terminal, streams and a folder."""

from __future__ import annotations

import contextlib
import os
import signal


class Surroundings:
    def __init__(self) -> None:
        _fill_closed_streams()
        self._ends_with_terminal = signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN and _has_terminal()
        self._folder = _folder_as_named()
        self._signals, sink = os.pipe()
        for end in (self._signals, sink):
            os.set_blocking(end, False)
        signal.set_wakeup_fd(sink)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGCHLD):
            signal.signal(number, lambda number, frame: None)

    def fileno(self) -> int:
        """Can be read once a signal has come."""
        return self._signals

    def take_signals(self) -> bytes:
        try:
            return os.read(self._signals, 4096)
        except BlockingIOError:
            return b""

    @property
    def has_lost_terminal(self) -> bool:
        """A terminal that closes sends SIGHUP too, and does not mean a deploy by it."""
        return self._ends_with_terminal and not _has_terminal()

    def enter_folder_again(self) -> None:
        """A deploy may have pointed a link such as `current` at another release."""
        if self._folder:
            with contextlib.suppress(OSError):
                os.chdir(self._folder)


def _fill_closed_streams() -> None:
    """Or an engine would find its socket in the place of one."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


def _has_terminal() -> bool:
    try:
        os.close(os.open("/dev/tty", os.O_RDONLY | os.O_NONBLOCK))
    except OSError:
        return False
    return True


def _folder_as_named() -> str | None:
    with contextlib.suppress(OSError):
        if os.path.samefile(named := os.environ.get("PWD", ""), "."):
            return os.path.abspath(named)
    return None
