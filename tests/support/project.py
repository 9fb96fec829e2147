"""A user's folder, with its own database and home, in which real commands and daemons run."""

import functools
import os
import shutil
import signal
import subprocess
import sys
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from durable_cli.client.client import Client
from durable_cli.model.locations import Location, with_password
from durable_cli.model.records.runs import Run
from tests.support import stores
from tests.support.probes import NOTES
from tests.support.processes import Process, Result
from tests.support.waiting import wait_for

CHECKOUT = Path(__file__).parents[2]
DURABLE = (sys.executable, "-P", "-m", "durable_cli")

_NOT_INHERITED = ("DURABLE_", "EXAMPLE_", "XDG_", "WATCHDOG_", "NOTIFY_SOCKET", "JOURNAL_STREAM")
_OF_THE_TERMINAL = ("COLUMNS", "LINES", "FORCE_COLOR", "NO_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE")
_OF_THE_INTERPRETER = ("PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE")


class Project:
    """Change `env` to change what later commands see. Leaving the `with` block ends every process."""

    def __init__(self, base: Path, db: Location | None = None) -> None:
        self.folder, self.home, self._output = (base / name for name in ("project", "home", "output"))
        for each in (self.folder, self.home, self._output):
            each.mkdir()
        self.db = db or stores.new_location(self.folder / "data" / "durable.db")
        self.env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(_NOT_INHERITED) and name not in _OF_THE_TERMINAL + _OF_THE_INTERPRETER
        } | {
            "HOME": str(self.home),
            # On a server, the test's own client has to find the engines' lock files there.
            "XDG_STATE_HOME": str(self.home / "state")
            if isinstance(self.db, Path)
            else os.environ["XDG_STATE_HOME"],
            "DURABLE_DB": with_password(self.db),
            "PYTHONPATH": os.pathsep.join([str(CHECKOUT), str(CHECKOUT / "workflows_example")]),
            "TZ": "UTC",
        }
        self._processes: list[Process] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            process.end()
        self.client.close()

    @functools.cached_property
    def client(self) -> Client:
        return Client(self.db)

    @property
    def has_database(self) -> bool:
        if isinstance(self.db, Path):
            return self.db.exists()
        return bool(stores.server.sql("SELECT 1 FROM pg_namespace WHERE nspname = %s", self.db.schema))

    def write(self, name: str, content: str | bytes) -> Path:
        """Text is dedented."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        # Python would take the old bytecode for an edit of the same length within the same second.
        shutil.rmtree(path.with_name("__pycache__"), ignore_errors=True)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
        return path

    def write_module(self, source: str, name: str = "flows.py") -> Path:
        """Write a workflow module, and have later commands load it."""
        path = self.write(name, source)
        self.use(str(path))
        return path

    def use(self, *modules: ModuleType | str) -> None:
        """Have later commands load these modules."""
        self.env["DURABLE_MODULES"] = ",".join(getattr(each, "__name__", str(each)) for each in modules)

    def spawn(
        self,
        *arguments: object,
        program: Sequence[object] = DURABLE,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        folder: Path | None = None,
    ) -> Process:
        """Start `durable`, or another program, and return at once."""
        command = [str(word) for word in (*program, *arguments)]
        files = self._output / str(len(self._processes))
        process = Process(command, folder or self.folder, {**self.env, **(env or {})}, files, stdin)
        self._processes.append(process)
        return process

    def run(self, *arguments: object, status: int = 0, **options: Any) -> Result:
        """Run a command to its end, and check its exit status."""
        result = self.spawn(*arguments, **options).wait()
        assert result.status == status, f"status {result.status}\n{result.stdout}\n{result.stderr}"
        return result

    def json(self, *arguments: object, **options: Any) -> Any:
        return self.run(*arguments, "--json", **options).json

    def refused(self, *arguments: object, status: int = 2, **options: Any) -> str:
        """The error of a command that must fail with no result and no traceback."""
        result = self.run(*arguments, status=status, **options)
        assert result.stdout == "", result.stdout
        assert "Traceback" not in result.stderr, result.stderr
        return result.stderr

    def daemon(self, *arguments: object, **options: Any) -> Process:
        """Start a daemon, and return once it is ready."""
        daemon = self.spawn("daemon", *arguments, **options)
        daemon.wait_for_log("ready on")
        return daemon

    def freeze(self, pid: int) -> None:
        """SIGSTOP for an engine, at a moment when it does not hold the write lock."""

        def stop(tx: object, now: int) -> None:
            os.kill(pid, signal.SIGSTOP)
            state = ["ps", "-o", "state=", "-p", str(pid)]
            wait_for(lambda: subprocess.check_output(state).startswith(b"T"), "the engine to freeze")

        self.client.session.write(stop)

    def notes(self) -> list[str]:
        """What steps have passed to `probes.note`, in order."""
        path = self.folder / NOTES
        return path.read_text().splitlines() if path.exists() else []

    def wait_for_note(self, start: str, count: int = 1) -> list[str]:
        """Wait until `count` notes begin with `start`, and return those that do."""

        def enough() -> list[str]:
            found = [line for line in self.notes() if line.startswith(start)]
            return found if len(found) >= count else []

        return wait_for(enough, lambda: f"{count} of {start!r} in {self.notes()}{self._logs()}")

    def open(self, gate: str) -> None:
        """Let the steps go on that are at `probes.wait_at(gate)`."""
        (self.folder / f"{gate}.open").touch()

    def wait_for_status(self, run: Run[Any] | str, status: str) -> Run[Any]:
        def reached() -> Run[Any] | None:
            found = self.client.get(run)
            return found if found.status == status else None

        return wait_for(reached, lambda: f"{status}: {self.client.get(run).to_json()}{self._logs()}")

    def output_of(self, run: Run[Any] | str) -> Any:
        return self.wait_for_status(run, "completed").output

    def _logs(self) -> str:
        return "".join(f"\n-- process {each.pid}\n{each.log}" for each in self._processes[-3:])
