"""A real PostgreSQL server on a free loopback port, with its data in a temporary folder."""

import contextlib
import glob
import itertools
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg

from durable_cli.model.locations import read_location
from tests.support.processes import is_alive
from tests.support.waiting import wait_for

# The tests cut no power, so only a server that is to be timed syncs.
QUICK = {"fsync": "off", "full_page_writes": "off"}


def find_programs() -> Path | None:
    """On the path, or where Debian keeps them."""
    found = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
    return Path(found).parent if found else None


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def as_ordinary_user() -> dict:
    """Options for `subprocess`, since neither the server nor PgBouncer runs as root."""
    if os.geteuid():
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


class PostgresServer:
    """The user `admin` needs no password, and every other does."""

    def __init__(self, settings=QUICK):
        self._programs = find_programs()
        self._settings = {"listen_addresses": "127.0.0.1", "unix_socket_directories": "", **settings}
        self._names = (f"test_{number}" for number in itertools.count())
        self.port = free_port()
        self.url = f"postgresql://admin@127.0.0.1:{self.port}/postgres"
        self.process = None

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="durable-postgres-"))
        self.give(self.folder)
        self.data = self.folder / "data"
        command = [
            self._programs / "initdb",
            "-U",
            "admin",
            "-E",
            "UTF8",
            "--no-locale",
            "--no-sync",
            self.data,
        ]
        subprocess.run(command, check=True, capture_output=True, cwd=self.folder, **as_ordinary_user())
        rules = "host all admin 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        (self.data / "pg_hba.conf").write_text(rules)
        self.start()
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.stop(signal.SIGQUIT)
        shutil.rmtree(self.folder)

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def give(self, path):
        """Make a file the server's own."""
        if user := as_ordinary_user():
            os.chown(path, user["user"], user["group"])

    def start(self, **settings):
        self._settings |= settings
        options = [f"--{name}={value}" for name, value in {"port": self.port, **self._settings}.items()]
        with (self.folder / "log").open("a") as log:
            command = [self._programs / "postgres", "-D", self.data, *options]
            self.process = subprocess.Popen(command, stderr=log, cwd=self.folder, **as_ordinary_user())
        wait_for(self._answers, lambda: self.log)

    def stop(self, number=signal.SIGINT):
        self.process.send_signal(number)
        self.process.wait()

    def crash(self):
        """SIGKILL for the server and all its processes at once."""
        self.process.send_signal(signal.SIGSTOP)
        backends = self.backends()
        for pid in (self.process.pid, *backends):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.process.wait()
        wait_for(lambda: not any(map(is_alive, backends)), "the server's end")

    def backends(self):
        found = subprocess.run(["pgrep", "-P", str(self.process.pid)], capture_output=True).stdout
        return [int(pid) for pid in found.split()]

    def connect(self, **options):
        return psycopg.connect(self.url, **options)

    def sql(self, statement, *parameters):
        with self.connect(autocommit=True) as connection:
            cursor = connection.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else None

    def new_location(self):
        """A schema that nothing has used."""
        return read_location(f"{self.url}?schema={next(self._names)}", "the test's database")

    def _answers(self):
        assert self.process.poll() is None, self.log
        with contextlib.suppress(psycopg.OperationalError):
            return self.sql("SELECT 1")
