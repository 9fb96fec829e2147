"""A worker process: imports the isolated steps that it is sent, and forks each attempt, one at a time.

It runs no step itself and never opens the database, so each attempt starts from the state that the import left,
and what it changes goes with its process. Where the import made something that forks cannot share, the worker
runs that one attempt itself, and ends.
"""

from __future__ import annotations

import asyncio
import base64
import contextlib
import fcntl
import functools
import gc
import inspect
import json
import os
import pickle
import random
import socket
import sys
import threading
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

from durable_cli.authoring.current import CURRENT_STEP
from durable_cli.authoring.hooks import StepHook, within
from durable_cli.engine.attempt_output import STORED, checkpoint_text, item_text
from durable_cli.engine.debugging import borrow_terminal_for_debugger
from durable_cli.engine.forks import call_in, current_pid, exit_now
from durable_cli.engine.step_logs import forward_records
from durable_cli.engine.telemetry import continuing_trace
from durable_cli.model.formats.documents import compact
from durable_cli.model.problems import DefinitionError, InvalidValue
from durable_cli.model.records.failures import ErrorInfo, is_a, wait_asked_by
from durable_cli.model.records.progress import progress_text
from durable_cli.model.values import untyped
from durable_cli.model.values.signatures import Signature

_MOST_STEPS = 100


@dataclass
class IsolatedAttempt:
    """What `current_step()` returns in a worker. It is never `cancelled`: a cancel kills the process."""

    line: Line
    function: Callable[..., Any]
    stored_checkpoint: str | None
    max_value_size: int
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
        self.line.send({"progress": progress_text(done, total, message)})

    def emit(self, item: Any) -> None:
        self.line.send({"item": item_text(item, self.max_value_size)})

    def checkpoint(self, value: Any) -> Awaitable[None]:
        text = checkpoint_text(value, self.max_value_size)
        self.line.ask({"checkpoint": text})
        self.stored_checkpoint = text
        return STORED

    @property
    def last_checkpoint(self) -> Any:
        return untyped().decode(self.stored_checkpoint or "null")


class Loaded(NamedTuple):
    function: Callable[..., Any]
    signature: Signature
    hooks: list[StepHook]


class Line:
    """The socket to the engine."""

    def __init__(self, descriptor: int) -> None:
        self._socket = socket.socket(fileno=descriptor)
        self._socket.set_inheritable(False)
        self.jobs = self._socket.makefile("rb")
        self._sending = threading.Lock()
        self._asking = threading.Lock()
        self._is_open = True

    def send(self, message: dict[str, Any]) -> None:
        if self._is_open:
            with self._sending:
                # On a new line, in case the last writer was killed in the middle of one.
                self._socket.sendall(b"\n" + compact(message).encode() + b"\n")

    def ask(self, message: dict[str, Any]) -> None:
        """Send it, and wait for the empty line by which the engine says that it is done."""
        with self._asking:
            self.send(message)
            if not (self._is_open and self.jobs.readline()):
                raise asyncio.CancelledError

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            os.close(self._socket.detach())


def main() -> None:
    line = Line(int(sys.argv[1]))
    _die_with_engine()
    for descriptor in sys.argv[2:]:
        borrow_terminal_for_debugger(int(descriptor))
    steps: dict[tuple[str, str], Loaded] = {}
    clean = _descriptors()
    gc.freeze()
    # An empty line is left over if an attempt dies while it waits for one.
    for text in filter(bytes.strip, line.jobs):
        job = json.loads(text)
        sys.path[:] = job["path"]
        key = job["step"], job["about"]["name"]
        if key not in steps:
            if len(steps) >= _MOST_STEPS:
                steps.clear()
            try:
                steps[key] = _load(job)
            except BaseException as error:
                line.send(_failure(error, key[1], has_begun=False))
                exit_now()
            if not _can_fork(clean):
                _perform(steps[key], job, line)
            gc.freeze()  # so that the collector in a fork does not touch, and so copy, all that is loaded
        sys.stdout.flush()
        if (pid := os.fork()) == 0:
            # Python seeds `random` anew in a fork, and numpy does not do so for its own.
            if numpy_random := sys.modules.get("numpy.random"):
                numpy_random.seed()
            _perform(steps[key], job, line)
        line.send({"exited": os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])})


def _die_with_engine() -> None:
    """The next engine will run the attempt again, so it must not go on here.

    A shell waits for the end of our standard input. A thread could be kept from the interpreter by the step.
    """
    os.posix_spawn("/bin/sh", ["sh", "-c", "read _; kill -KILL 0"], {})
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)


def _load(job: dict[str, Any]) -> Loaded:
    name = job["about"]["name"]
    for hook in job["process_hooks"]:
        _run_once(hook)
    function, given = _unpack(job["step"], f"the isolated step {name}")
    hooks = [StepHook(_unpack(hook, "a hook")) for hook in job["step_hooks"]]
    return Loaded(function, Signature(function, name, given), hooks)


@functools.cache
def _run_once(packed: str) -> None:
    _unpack(packed, "a hook")()


def _unpack(packed: str, what: str) -> Any:
    try:
        return pickle.loads(base64.b64decode(packed))
    except (Exception, SystemExit) as error:
        raise DefinitionError(
            f"a worker process cannot import {what}: {ErrorInfo.capture(error)}",
            "define it at the top level of a module that imports by itself",
        ) from error


def _descriptors() -> set[int]:
    """Those that are open, apart from logs, to which any number of processes can append."""
    found = set()
    for descriptor in map(int, os.listdir("/dev/fd")):
        with contextlib.suppress(OSError):  # the listing's own
            if not fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_APPEND:
                found.add(descriptor)
    return found


def _can_fork(clean: set[int]) -> bool:
    """A fork lacks the other threads, would share a connection with the next, and repeats a generator's numbers."""
    return (
        threading.active_count() == 1 and _descriptors() <= clean and not any(map(_repeats, gc.get_objects()))
    )


def _repeats(value: object) -> bool:
    kind = type(value)
    if issubclass(kind, random.Random):
        return not issubclass(kind, random.SystemRandom)
    return kind is getattr(sys.modules.get("numpy.random"), "Generator", None)


def _perform(step: Loaded, job: dict[str, Any], line: Line) -> NoReturn:
    try:
        # The engine takes the end of the socket for the end of the attempt.
        os.register_at_fork(after_in_child=line.close)
        line.send(_outcome(step, job, line))
    finally:
        exit_now()


def _outcome(step: Loaded, job: dict[str, Any], line: Line) -> dict[str, Any]:
    attempt = IsolatedAttempt(line, step.function, job["checkpoint"], job["limit"], **job["about"])
    send, pid = line.send, current_pid()
    CURRENT_STEP.set(attempt)
    has_begun = False
    try:
        args, kwargs = step.signature.decode(job["input"])
        has_begun = True
        forward_records(lambda fields: send({"record": fields}), job["log_levels"])
        send({"started": pid})
        with continuing_trace(job["trace"]), within(step.hooks):
            result = call_in(pid, lambda: step.function(*args, **kwargs))
            if inspect.iscoroutine(result):
                result = call_in(pid, asyncio.run, result)
        return {"output": step.signature.result.encode(result, job["limit"])[0]}
    except BaseException as error:
        return _failure(error, attempt.name, has_begun=has_begun)


def _failure(error: BaseException, name: str, *, has_begun: bool) -> dict[str, Any]:
    if (millis := wait_asked_by(error)) is not None:
        return {"retry_after": millis}
    return {
        "error": ErrorInfo.capture(error, name).dumps(),
        "final" if has_begun else "unloadable": is_a(error, DefinitionError, InvalidValue),
    }


if __name__ == "__main__":
    main()
