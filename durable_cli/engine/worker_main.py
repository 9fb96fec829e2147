"""A worker process: runs the isolated steps that it is sent, one at a time."""

from __future__ import annotations

import asyncio
import functools
import importlib
import inspect
import json
import os
import queue
import signal
import socket
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from durable_cli.authoring.current import CURRENT_STEP
from durable_cli.authoring.steps import Step
from durable_cli.model.documents import compact
from durable_cli.model.errors import RetryAfter
from durable_cli.model.failures import ErrorInfo
from durable_cli.model.problems import DefinitionError, InvalidValue
from durable_cli.model.progress import progress_text

Send = Callable[[dict[str, Any]], None]


@dataclass
class IsolatedAttempt:
    """What `current_step()` returns in a worker. It is never `cancelled`: a cancel kills the process."""

    send: Send
    run_id: str
    workflow: str
    name: str
    attempt: int
    key: str
    undoes: str | None
    cancelled = False

    @property
    def resources(self) -> Any:
        raise DefinitionError(
            "@lifespan resources stay in the daemon, and an isolated step runs in another process",
            "open what it needs inside the step",
        )

    def progress(self, done: Any = None, total: float | None = None, message: str | None = None) -> None:
        self.send({"progress": progress_text(done, total, message)})


@functools.cache
def _find(module: str, name: str) -> Step[..., Any]:
    try:
        found: Any = functools.reduce(getattr, name.split("."), importlib.import_module(module))
    except Exception as error:
        raise DefinitionError(
            f"a worker process cannot import the isolated step {module}.{name}: {type(error).__name__}: {error}",
            "define it at the top level of a module that imports by itself",
        ) from error
    found = getattr(found, "job_step", found)
    return found if isinstance(found, Step) else Step(found, {})


def _perform(job: dict[str, Any], send: Send) -> dict[str, Any]:
    sys.path[:] = job["path"]
    attempt = IsolatedAttempt(send, **job["about"])
    CURRENT_STEP.set(attempt)
    try:
        step = _find(job["module"], job["function"])
        args, kwargs = step.signature.decode(job["input"])
        send({"started": True})
        result = step.function(*args, **kwargs)
        if inspect.iscoroutine(result):
            result = asyncio.run(result)
        return {"output": step.signature.result.encode(result, job["limit"])[0]}
    except RetryAfter as wish:
        return {"retry_after": wish.millis}
    except BaseException as error:
        final = isinstance(error, DefinitionError | InvalidValue)
        return {"error": ErrorInfo.capture(error, attempt.name).dumps(), "final": final}
    finally:
        sys.stdout.flush()


def main() -> None:
    connection = socket.socket(fileno=int(sys.argv[1]))
    connection.set_inheritable(False)
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    sending = threading.Lock()

    def send(message: dict[str, Any]) -> None:
        with sending:
            connection.sendall(compact(message).encode() + b"\n")

    def listen() -> None:
        try:
            for line in connection.makefile("rb"):
                jobs.put(line)
        finally:
            # The engine is gone. The next one will run this attempt again, so it must not go on here.
            os.killpg(0, signal.SIGKILL)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        send(_perform(json.loads(jobs.get()), send))


if __name__ == "__main__":
    main()
