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
    """Its figures include those of its child processes, as a daemon's engines are. They need Linux."""

    pid: int

    def children(self) -> list[int]:
        found = subprocess.run(["pgrep", "-P", str(self.pid)], capture_output=True).stdout
        return [int(pid) for pid in found.split()]

    def memory_mb(self) -> float:
        return sum(_status_mb(pid, "VmRSS") for pid in (self.pid, *self.children()))

    def peak_memory_mb(self) -> float:
        return sum(_status_mb(pid, "VmHWM") for pid in (self.pid, *self.children()))

    def watch_peak_memory_mb(self) -> float:
        """Of this process alone; blocks until it ends. `getrusage` would count its parent's from before the exec."""
        peak = _status_mb(self.pid, "VmHWM")
        # An ended process has no such line in its status.
        with suppress(IndexError):
            while True:
                time.sleep(0.005)
                peak = _status_mb(self.pid, "VmHWM")
        return peak

    def cpu_seconds(self) -> float:
        return sum(map(_cpu_seconds, (self.pid, *self.children())))


def _cpu_seconds(pid: int) -> float:
    # The process's own clock, because /proc counts in ticks too coarse for an idle daemon.
    clock = ctypes.c_int()
    if code := ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise OSError(code, os.strerror(code))
    return time.clock_gettime(clock.value)


def _status_mb(pid: int, field: str) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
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
