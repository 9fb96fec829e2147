"""`@middleware` and `@lifespan`: code that runs around every attempt, and around the engine."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from durable_cli.authoring.origins import Definition
from durable_cli.model.callables import signature_of
from durable_cli.model.problems import DefinitionError


@dataclass(frozen=True, slots=True)
class StepCall:
    """The attempt that a middleware wraps."""

    run_id: str
    workflow: str
    name: str
    args: tuple[Any, ...]
    kwargs: Mapping[str, Any]
    attempt: int
    key: str

    @property
    def step(self) -> str:
        """The step's name."""
        return self.name


Proceed = Callable[[], Awaitable[Any]]


class Middleware(Definition):
    def __init__(self, function: Callable[[StepCall, Proceed], Awaitable[Any]]) -> None:
        if not inspect.iscoroutinefunction(function) or len(signature_of(function).parameters) != 2:
            raise DefinitionError(
                f"@middleware cannot be put on {function!r}",
                "write: async def name(call, proceed), and return await proceed()",
            )
        self.function = function
        self.__name__ = getattr(function, "__name__", "")
        self._note_origin()


class Lifespan(Definition):
    def __init__(self, function: Callable[[], AsyncIterator[Any]]) -> None:
        if not inspect.isasyncgenfunction(function):
            raise DefinitionError(
                f"@lifespan cannot be put on {function!r}", "write an `async def` that yields once"
            )
        self.name = self.__name__ = function.__name__
        self.module = function.__module__
        self.open = contextlib.asynccontextmanager(function)
        self._note_origin()


def middleware(function: Callable[[StepCall, Proceed], Awaitable[Any]]) -> Middleware:
    """Wrap each attempt of every step and job. The first one declared is the outermost."""
    return Middleware(function)


def lifespan(function: Callable[[], AsyncIterator[Any]]) -> Lifespan:
    """Open resources when the engine starts and close them when it stops."""
    return Lifespan(function)
