"""The processes that run `isolate=True` steps, seen from the engine. Their own side is `worker_main`.

They are spawned, never forked from here: SQLite does not survive a fork. Each speaks lines of JSON over a socket
of its own, which leaves standard output to the step, and leads a process group, so a kill takes its children.
"""

from __future__ import annotations

import asyncio
import base64
import contextlib
import json
import os
import signal
import socket
import sys
from collections.abc import Callable
from typing import Any, Protocol

from durable_cli.authoring.current import CurrentStep
from durable_cli.authoring.registry import Registry
from durable_cli.engine import step_logs
from durable_cli.engine.attempt_output import AttemptOutput
from durable_cli.engine.debugging import TERMINAL_REQUESTS
from durable_cli.model.errors import RetryAfter
from durable_cli.model.formats.documents import compact
from durable_cli.model.locations import Location, with_password
from durable_cli.model.problems import DefinitionError, InvalidValue
from durable_cli.model.records.failures import ErrorInfo, own_attribute
from durable_cli.model.traces import current_trace
from durable_cli.replay.requests import StepRequest
from durable_cli.settings import Settings

_RECORDED = "__durable_recorded__"
_IDLE_SECONDS = 30
_LONGEST_LINE = 2**30


class IsolatedAttempt(CurrentStep, Protocol):
    request: StepRequest

    def start_timeout(self) -> None: ...

    def set_progress(self, text: str) -> None: ...

    def hold(self) -> Callable[..., None]: ...

    @property
    def output(self) -> AttemptOutput: ...


class UnloadableStep(DefinitionError):
    """The code on disk, which is what a worker imports, does not have the step that the engine has."""


def recorded_form(error: BaseException) -> ErrorInfo | None:
    """What a worker captured of the exception that this one stands for, with the traceback from there."""
    return own_attribute(error, _RECORDED)  # type: ignore[no-any-return]


class Worker:
    def __init__(
        self, process: asyncio.subprocess.Process, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self.process = process
        self.reader = reader
        self.writer = writer
        # The process of the attempt that is under way.
        self.attempt_pid: int | None = None

    @classmethod
    async def spawn(cls, db: Location) -> Worker:
        ours, theirs = socket.socketpair()
        with theirs:
            reader, writer = await asyncio.open_unix_connection(sock=ours, limit=_LONGEST_LINE)
            descriptors = [each.fileno() for each in (theirs, *TERMINAL_REQUESTS)]
            try:
                process = await asyncio.create_subprocess_exec(
                    *(sys.executable, "-P", "-m", "durable_cli.engine.worker_main", *map(str, descriptors)),
                    stdin=asyncio.subprocess.PIPE,  # never written to: its end tells the worker that we have died
                    pass_fds=descriptors,
                    env={
                        **os.environ,
                        "DURABLE_DB": with_password(db),
                    },  # for the clients that its steps make
                    start_new_session=True,
                )
            except BaseException:
                writer.close()
                raise
        return cls(process, reader, writer)

    async def perform(self, job: bytes, attempt: IsolatedAttempt) -> dict[str, Any]:
        """The attempt's last message, once its process has ended. It has `exited` if the worker lives on."""
        self.writer.write(job)
        reply: dict[str, Any] = {}
        with contextlib.suppress(ConnectionError):
            while "exited" not in reply and (line := await self.reader.readline()):
                message = _parsed(line)
                if "started" in message:
                    self.attempt_pid = message["started"]
                    attempt.start_timeout()  # only now, so that starting Python and importing do not count
                elif "progress" in message:
                    attempt.set_progress(message["progress"])
                elif "item" in message:
                    if stored := attempt.output.emit(message["item"]):
                        await asyncio.wrap_future(stored)
                elif "checkpoint" in message:
                    await asyncio.wrap_future(attempt.output.checkpoint(message["checkpoint"]))
                    self.writer.write(b"\n")
                elif "record" in message:
                    step_logs.log_forwarded(message["record"])
                else:
                    reply |= message
        self.attempt_pid = None
        return reply

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        if self.attempt_pid:  # which may have left the group
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(self.attempt_pid, signal.SIGKILL)

    async def wait_until_dead(self) -> int:
        """The attempt's process is not our child, but it holds the socket for as long as it lives."""
        with contextlib.suppress(ConnectionError):
            await self.reader.read()
        self.writer.close()
        return await self.process.wait()


class Workers:
    def __init__(self, settings: Settings, registry: Registry) -> None:
        self._registry = registry
        self._settings = settings
        self._idle: dict[Worker, asyncio.TimerHandle] = {}
        self._dying: set[asyncio.Task[int]] = set()

    async def run(self, attempt: IsolatedAttempt) -> Any:
        job = self._job(attempt)
        worker = self._take_idle() or await Worker.spawn(self._settings.db)
        try:
            reply = await worker.perform(job, attempt)
        except BaseException:
            self._end(worker).add_done_callback(attempt.hold())
            raise
        if "exited" in reply:
            self._idle[worker] = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._retire, worker)
        else:
            reply["exited"] = await asyncio.shield(self._end(worker))
        if "output" in reply:
            return attempt.request.decode(reply["output"])
        raise RetryAfter(reply["retry_after"] / 1000) if "retry_after" in reply else _stand_in(attempt, reply)

    async def close(self) -> None:
        for worker in list(self._idle):
            self._retire(worker)
        await asyncio.gather(*self._dying)

    def _job(self, attempt: IsolatedAttempt) -> bytes:
        about = {
            name: getattr(attempt, name)
            for name in ("run_id", "workflow", "name", "attempt", "key", "undoes")
        }
        job = {
            "path": sys.path,
            "step": _as_text(attempt.request.step.packed()),
            "process_hooks": [_as_text(hook.packed) for hook in self._registry.process_hooks],
            "step_hooks": [_as_text(hook.packed) for hook in self._registry.step_hooks],
            "about": about,
            "checkpoint": attempt.request.op.checkpoint,
            "log_levels": step_logs.levels(),
            "trace": current_trace(),
        }
        return (
            compact({**job, "input": attempt.request.input, "limit": self._settings.max_value_size}).encode()
            + b"\n"
        )

    def _take_idle(self) -> Worker | None:
        while self._idle:
            worker, timer = self._idle.popitem()
            timer.cancel()
            if not worker.reader.at_eof():
                return worker
            self._end(worker)
        return None

    def _retire(self, worker: Worker) -> None:
        self._idle.pop(worker).cancel()
        self._end(worker)

    def _end(self, worker: Worker) -> asyncio.Task[int]:
        worker.kill()
        # Not through `create_task`, which would make it one of the step's own, to be cancelled with those.
        dying = asyncio.Task(worker.wait_until_dead())
        self._dying.add(dying)
        dying.add_done_callback(self._dying.discard)
        return dying


def _as_text(packed: bytes) -> str:
    return base64.b64encode(packed).decode()


def _parsed(line: bytes) -> dict[str, Any]:
    try:
        return json.loads(line)  # type: ignore[no-any-return]
    except ValueError:  # its writer died half-way
        return {}


def _death(status: int) -> ErrorInfo:
    names = {each.value: each.name for each in signal.Signals}
    cause = names.get(-status, f"signal {-status}")
    how = f"was killed by {cause}" if status < 0 else f"exited with status {status}"
    return ErrorInfo("WorkerDied", f"the step's process {how}", "worker_died")


def _stand_in(attempt: IsolatedAttempt, reply: dict[str, Any]) -> Exception:
    info = ErrorInfo.loads(reply["error"]) if "error" in reply else _death(reply["exited"])
    if reply.get("unloadable"):
        error: Exception = UnloadableStep(info.message)
    elif reply.get("final"):
        error = (InvalidValue if info.code == InvalidValue.code else DefinitionError)(info.message)
    else:
        error = info.as_exception(attempt.name)
    vars(error)[_RECORDED] = info
    return error
