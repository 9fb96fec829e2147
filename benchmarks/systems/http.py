"""Free ports, and an HTTP client for load: a library's would take as much CPU as the server that it measures."""

import asyncio
import json
import re
import secrets
import socket
from collections.abc import Iterable, Sequence
from contextlib import aclosing
from typing import Any

HOST = "127.0.0.1"
_LENGTH = re.compile(rb"(?i)\r\ncontent-length: *(\d+)")


class Poster:
    """One connection, which posts JSON to one path. If it `has_keys`, each request has a new idempotency key."""

    def __init__(self, port: int, path: str, headers: Iterable[str] = (), *, has_keys: bool = False) -> None:
        lines = [f"POST {path} HTTP/1.1", f"Host: {HOST}:{port}", "Content-Type: application/json", *headers]
        self._port, self._head = port, "\r\n".join(lines).encode() + b"\r\nContent-Length: %d\r\n%s\r\n"
        self._has_keys = has_keys
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def post(self, data: object) -> Any:
        reader, writer = self._streams = self._streams or await asyncio.open_connection(HOST, self._port)
        body = json.dumps(data).encode()
        key = b"Idempotency-Key: %s\r\n" % secrets.token_hex(16).encode() if self._has_keys else b""
        writer.write(self._head % (len(body), key) + body)
        head = await reader.readuntil(b"\r\n\r\n")
        if not (head.startswith(b"HTTP/1.1 2") and (length := _LENGTH.search(head))):
            raise RuntimeError(f"the server answered {head!r:.300}")
        return json.loads(await reader.readexactly(int(length[1])))

    async def aclose(self) -> None:
        if self._streams:
            self._streams[1].close()


async def post_all(posters: Sequence[Poster], bodies: Iterable[object]) -> list[Any]:
    """The answers, in order. Each connection takes the next body when it is free, and is closed at the end."""
    left, answers = enumerate(bodies), {}

    async def work(poster: Poster) -> None:
        async with aclosing(poster):
            for index, body in left:
                answers[index] = await poster.post(body)

    await asyncio.gather(*map(work, posters))
    return [answers[index] for index in range(len(answers))]


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind((HOST, 0))
        return int(listener.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
