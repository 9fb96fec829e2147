"""A command that a test has started, and what it printed."""

import contextlib
import json
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.support.waiting import PATIENCE_SECONDS, wait_for


@dataclass(frozen=True)
class Result:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self) -> Any:
        return json.loads(self.stdout)


class Process:
    """Leads a process group of its own. It prints to files, so it never waits for the test to read."""

    def __init__(
        self, command: Sequence[str], folder: Path, env: Mapping[str, str], files: Path, stdin: bytes = b""
    ) -> None:
        self._stdout, self._stderr = files.with_suffix(".out"), files.with_suffix(".err")
        given = files.with_suffix(".in")
        given.write_bytes(stdin)
        with given.open("rb") as source, self._stdout.open("wb") as out, self._stderr.open("wb") as err:
            self._child = subprocess.Popen(
                command, cwd=folder, env=env, stdin=source, stdout=out, stderr=err, start_new_session=True
            )
        self.pid = self._child.pid

    @property
    def log(self) -> str:
        """Its standard error so far."""
        return self._stderr.read_bytes().decode(errors="replace")

    @property
    def is_running(self) -> bool:
        return self._child.poll() is None

    @property
    def engines(self) -> list[int]:
        """Of a daemon: its child processes, in any state."""
        if "daemon" not in self._child.args:
            return []
        found = subprocess.run(["pgrep", "-P", str(self.pid)], capture_output=True).stdout
        return sorted(map(int, found.split()))

    def wait_for_log(self, text: str, count: int = 1) -> None:
        def is_there() -> bool:
            return self.log.count(text) >= count

        wait_for(lambda: is_there() or not self.is_running, lambda: f"{text!r} in:\n{self.log}")
        assert is_there(), f"it ended with status {self._child.returncode} and no {text!r}:\n{self.log}"

    def reload(self) -> None:
        """Deploy, and return once the new engines are ready."""
        before = self.log.count("reloaded")
        self.signal(signal.SIGHUP)
        self.wait_for_log("reloaded", before + 1)

    def signal(self, number: int) -> None:
        self._child.send_signal(number)

    def wait(self, seconds: float = PATIENCE_SECONDS) -> Result:
        wait_for(lambda: not self.is_running, lambda: f"the end of {self._child.args}:\n{self.log}", seconds)
        return Result(self._child.returncode, self._stdout.read_bytes().decode(), self.log)

    def stop(self) -> Result:
        self.signal(signal.SIGTERM)
        return self.wait()

    def kill(self) -> Result:
        """SIGKILL for this process alone, as in a crash. A daemon's engines follow it, and other children are left."""
        engines = self.engines
        self.signal(signal.SIGKILL)
        wait_for(lambda: not any(map(is_alive, engines)), "the engines' end")
        return self.wait()

    def end(self) -> None:
        if self.is_running:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            self._child.wait()


def is_alive(pid: int) -> bool:
    """A process that has died but has not been collected does not count."""
    try:
        os.kill(pid, 0)
        stat = Path(f"/proc/{pid}/stat")
        return not Path("/proc").is_dir() or stat.read_text().rpartition(") ")[2][0] != "Z"
    except (ProcessLookupError, FileNotFoundError):
        return False
