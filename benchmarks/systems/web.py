"""`durable web` on a free loopback port, and connections to it."""

import json
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

from benchmarks.harness import Trial
from benchmarks.systems.durable import command
from benchmarks.systems.http import HOST, Poster
from benchmarks.systems.process import background

TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Server:
    port: int
    token: str

    def posters(self, path: str, count: int, *, has_keys: bool = False) -> list[Poster]:
        headers = [f"Authorization: Bearer {self.token}"]
        return [Poster(self.port, path, headers, has_keys=has_keys) for _ in range(count)]


class Connection(HTTPConnection):
    """The standard library's client, because a richer one would take as much CPU as the server."""

    def __init__(self, server: Server) -> None:
        super().__init__(HOST, server.port, timeout=TIMEOUT_SECONDS)
        self._headers = {"Authorization": f"Bearer {server.token}", "Content-Type": "application/json"}

    def fetch(self, path: str, posted: object = None) -> str:
        method, body = ("GET", None) if posted is None else ("POST", json.dumps(posted).encode())
        self.request(method, path, body, self._headers)
        response = self.getresponse()
        text = response.read().decode()
        if response.status >= 300:
            raise RuntimeError(f"{method} {path} answered {response.status}: {text:.300}")
        return text


@contextmanager
def serving(trial: Trial, database: Path) -> Iterator[Server]:
    log, token = trial.folder / "web.log", secrets.token_urlsafe()

    def ports() -> list[str]:
        return re.findall(r"ready on http://[\d.]+:(\d+)\n", log.read_text())

    with background(
        command(database, "web", "--host", HOST, "--port", "0"),
        log=log,
        is_ready=lambda: bool(ports()),
        env={"DURABLE_WEB_TOKEN": token},
    ):
        yield Server(int(ports()[0]), token)
