"""A background process that a trial starts, waits for, watches and stops."""

import ctypes
import os
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

START_TIMEOUT_SECONDS = 60
STOP_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Process:
    """Its memory and CPU figures need Linux."""

    pid: int

    def memory_mb(self) -> float:
        return self._status_mb("VmRSS")

    def peak_memory_mb(self) -> float:
        return self._status_mb("VmHWM")

    def watch_peak_memory_mb(self) -> float:
        """Blocks until the process ends. `getrusage` would count its parent's memory from before the exec."""
        peak = self.peak_memory_mb()
        # An ended process has no such line in its status.
        with suppress(IndexError):
            while True:
                time.sleep(0.005)
                peak = self.peak_memory_mb()
        return peak

    def cpu_seconds(self) -> float:
        # The process's own clock, because /proc counts in ticks too coarse for an idle daemon.
        clock = ctypes.c_int()
        if code := ctypes.CDLL(None).clock_getcpuclockid(self.pid, ctypes.byref(clock)):
            raise OSError(code, os.strerror(code))
        return time.clock_gettime(clock.value)

    def _status_mb(self, field: str) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        kibibytes = status.partition(f"{field}:")[2].split()[0]
        return int(kibibytes) * 1024 / 1e6


@contextmanager
def background(
    command: list[str], *, log: Path, is_ready: Callable[[], bool], env: Mapping[str, str] | None = None
) -> Iterator[Process]:
    # A file, because a pipe that nobody reads would stall a talkative process.
    with log.open("wb") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, env={**os.environ, **(env or {})})
    try:
        _wait_until_ready(process, is_ready)
        yield Process(process.pid)
    except Exception as error:
        error.add_note("\n".join([f"{log.name} ends:", *log.read_text(errors="replace").splitlines()[-12:]]))
        raise
    finally:
        process.terminate()
        process.wait(STOP_TIMEOUT_SECONDS)


def _wait_until_ready(process: subprocess.Popen[bytes], is_ready: Callable[[], bool]) -> None:
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    while not is_ready():
        if process.poll() is not None:
            raise RuntimeError(f"the process exited with code {process.returncode} before it was ready")
        if time.monotonic() > deadline:
            raise TimeoutError(f"the process was not ready after {START_TIMEOUT_SECONDS} s")
        time.sleep(0.005)
