"""The processes that run `isolate=True` steps, seen from the engine. Their own side is `worker_main`.

They are spawned, never forked: SQLite does not survive a fork. Each speaks lines of JSON over a socket of
its own, which leaves standard output to the step, and leads a process group, so a kill takes its children.
"""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import signal
import socket
import sys
from typing import TYPE_CHECKING, Any

from durable_cli.model.documents import compact
from durable_cli.model.errors import RetryAfter
from durable_cli.model.failures import ErrorInfo, own_attribute
from durable_cli.model.problems import DefinitionError, InvalidValue

if TYPE_CHECKING:
    from durable_cli.engine.attempts import RunningAttempt

_RECORDED = "__durable_recorded__"
_IDLE_SECONDS = 30
_LONGEST_LINE = 2**30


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

    @classmethod
    async def spawn(cls) -> Worker:
        ours, theirs = socket.socketpair()
        with theirs:
            reader, writer = await asyncio.open_unix_connection(sock=ours, limit=_LONGEST_LINE)
            try:
                process = await asyncio.create_subprocess_exec(
                    *(sys.executable, "-P", "-m", "durable_cli.engine.worker_main", str(theirs.fileno())),
                    stdin=asyncio.subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,
                )
            except BaseException:
                writer.close()
                raise
        return cls(process, reader, writer)

    async def receive(self) -> dict[str, Any]:
        with contextlib.suppress(ConnectionError):
            if (line := await self.reader.readline()).endswith(b"\n"):
                return json.loads(line)  # type: ignore[no-any-return]
        self.kill()
        status = await self.process.wait()
        names = {each.value: each.name for each in signal.Signals}
        cause = names.get(-status, f"signal {-status}")
        how = f"was killed by {cause}" if status < 0 else f"exited with status {status}"
        return {"error": ErrorInfo("WorkerDied", f"the step's process {how}", "worker_died").dumps()}

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.writer.close()


class Workers:
    def __init__(self, max_value_size: int) -> None:
        self._max_value_size = max_value_size
        self._idle: dict[Worker, asyncio.TimerHandle] = {}

    async def run(self, attempt: RunningAttempt) -> Any:
        job = self._job(attempt)
        worker = self._take_idle() or await Worker.spawn()
        try:
            worker.writer.write(job)
            while "progress" in (reply := await worker.receive()) or "started" in reply:
                if "started" in reply:
                    attempt.start_timeout()  # only now, so that starting Python and importing do not count
                else:
                    attempt.set_progress(reply["progress"])
        except BaseException:
            worker.kill()
            asyncio.ensure_future(worker.process.wait()).add_done_callback(attempt.hold())
            raise
        if worker.process.returncode is None:
            self._idle[worker] = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._retire, worker)
        if "output" in reply:
            return attempt.request.decode(reply["output"])
        raise RetryAfter(reply["retry_after"] / 1000) if "retry_after" in reply else _stand_in(attempt, reply)

    async def close(self) -> None:
        workers = list(self._idle)
        for worker in workers:
            self._retire(worker)
        for worker in workers:
            await worker.process.wait()

    def _job(self, attempt: RunningAttempt) -> bytes:
        module, function = attempt.request.step.import_path()
        about = {
            name: getattr(attempt, name)
            for name in ("run_id", "workflow", "name", "attempt", "key", "undoes")
        }
        job = {"path": sys.path, "module": module, "function": function, "about": about}
        return (
            compact({**job, "input": attempt.request.input, "limit": self._max_value_size}).encode() + b"\n"
        )

    def _take_idle(self) -> Worker | None:
        while self._idle:
            worker, timer = self._idle.popitem()
            timer.cancel()
            if not worker.reader.at_eof():
                return worker
            worker.kill()
        return None

    def _retire(self, worker: Worker) -> None:
        self._idle.pop(worker).cancel()
        worker.kill()


def _stand_in(attempt: RunningAttempt, reply: dict[str, Any]) -> Exception:
    info = ErrorInfo.loads(reply["error"])
    if reply.get("final"):
        error: Exception = (InvalidValue if info.code == InvalidValue.code else DefinitionError)(info.message)
    else:
        error = info.as_exception(attempt.name)
    vars(error)[_RECORDED] = info
    return error
