"""The tasks and futures of a run's loop.

asyncio keeps them in sets, whose order follows the hash. By default that is the address, which differs on
replay, so these hash by creation number.
"""

from __future__ import annotations

import asyncio
import os
import sys
from collections.abc import Coroutine
from random import Random
from types import CodeType, FrameType
from typing import Any, Protocol

from durable_cli.model.failures import is_our_code
from durable_cli.model.problems import DefinitionError

_ASYNCIO = os.path.dirname(asyncio.__file__) + os.sep


class Work(Protocol):
    def abandon(self) -> None:
        """Nobody wants the outcome any more."""


class RunFuture(asyncio.Future[Any]):
    number: int

    def __hash__(self) -> int:
        return self.number


class Pending(RunFuture, Coroutine[Any, Any, Any]):
    """The outcome of work that is already asked for.

    It is a future, so `gather` needs no task for it, and a coroutine, so `create_task` takes it.
    """

    work: Work | None = None

    def succeed(self, source: object, value: Any) -> None:
        self.work = None
        if not self.done():
            self.set_result(value)

    def fail(self, source: object, error: BaseException) -> None:
        self.work = None
        if not self.done():
            self.set_exception(error)

    def cancel(self, msg: Any = None) -> bool:
        work, self.work = self.work, None
        if work is not None:
            work.abandon()
        return super().cancel(msg)

    def send(self, value: None) -> Any:
        if self.done():
            raise StopIteration(self.result())
        self._asyncio_future_blocking = True
        return self

    def throw(self, error: Any, value: Any = None, traceback: Any = None) -> Any:
        self.cancel()
        raise error if value is None else value

    def close(self) -> None:
        self.cancel()


class RunTask(asyncio.Task[Any]):
    number: int
    # Its place in the tree of tasks. Unlike `number`, this does not depend on which step finishes first.
    path: tuple[int, ...] = ()
    spawned = 0
    uuids = 0
    random: Random | None = None
    # The exception that was being handled where the task was made.
    handling: BaseException | None = None

    def __hash__(self) -> int:
        return self.number

    def standing_line(self) -> str | None:
        """The file and line in the user's code at which the task waits."""
        line = None
        awaited: Any = self.get_coro()
        while frame := getattr(awaited, "cr_frame", None):
            if is_users(frame):
                line = f"{frame.f_code.co_filename}:{frame.f_lineno}"
            awaited = awaited.cr_await
        return line


def is_users(frame: FrameType) -> bool:
    filename = frame.f_code.co_filename
    return not (is_our_code(filename) or filename.startswith(_ASYNCIO))


def _as_completed_code() -> CodeType:
    iterator = getattr(asyncio.tasks, "_AsCompletedIterator", None)
    return (iterator.__init__ if iterator else asyncio.as_completed).__code__


_AS_COMPLETED = _as_completed_code()


def as_completed_batch(coroutine: object) -> list[Any] | None:
    """If `as_completed` is making a task of `coroutine`: all that it was given, in the order given.

    It starts bare coroutines in the order of their addresses, so the loop starts them for it.
    """
    frame: FrameType | None = sys._getframe(2)
    while frame and frame.f_code is not _AS_COMPLETED and frame.f_code.co_filename.startswith(_ASYNCIO):
        frame = frame.f_back
    if frame is None or frame.f_code is not _AS_COMPLETED:
        return None
    given = frame.f_locals[_AS_COMPLETED.co_varnames[_AS_COMPLETED.co_name == "__init__"]]
    if isinstance(given, list | tuple | dict):
        return [each for each in dict.fromkeys(given) if not asyncio.isfuture(each)]
    raise DefinitionError(
        "asyncio.as_completed would start these coroutines in another order on replay",
        "give it a list, or tasks made with asyncio.create_task",
    )
