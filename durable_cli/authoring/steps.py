"""`@step`: a function whose outcome is recorded."""

from __future__ import annotations

import asyncio
import functools
import inspect
import os
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, Protocol, TypedDict, TypeVar, Unpack, overload

from durable_cli.model.names import check_choice, check_name
from durable_cli.model.problems import DefinitionError
from durable_cli.model.queues import Queue
from durable_cli.model.retry import Retry
from durable_cli.model.signatures import Signature
from durable_cli.model.times import Duration, positive_millis

P = ParamSpec("P")
R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)

# Bounds the worker processes of isolated steps that have no queue of their own.
ISOLATED = Queue("isolated", concurrency=max(4, 2 * (os.cpu_count() or 1)))


class StepOptions(TypedDict, total=False):
    name: str
    retry: Retry | None
    timeout: Duration | None
    compensate: Callable[..., Any] | None
    queue: Queue | None
    isolate: bool
    at_most_once: bool


class BodyLoop(asyncio.AbstractEventLoop):
    """The base of the event loop that workflow bodies run on, by which a step knows that it is in one."""


class Step(Generic[P, R_co]):
    """A function that workflows run with `ctx.step`. Outside a workflow it is a plain function."""

    def __init__(
        self, function: Callable[P, R_co], options: StepOptions, base: Step[..., Any] | None = None
    ) -> None:
        if not callable(function) or isinstance(function, Step):
            raise DefinitionError(f"@step cannot be put on {function!r}", 'for a name, use @step(name="...")')
        for option in options:
            check_choice(option, list(StepOptions.__annotations__), "step option")
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self.base: Step[..., Any] = base or self
        self.name = check_name(options.get("name") or getattr(function, "__name__", None), "step name")
        self.is_async = inspect.iscoroutinefunction(function)
        self.retry = self._checked(options.get("retry"), Retry, "retry=Retry(attempts=3)")
        self.queue = self._checked(options.get("queue"), Queue, 'queue=Queue("name", concurrency=5)')
        timeout, undo = options.get("timeout"), options.get("compensate")
        self.timeout = None if timeout is None else positive_millis(timeout, f"timeout of step {self.name}")
        self.undo: Step[..., Any] | None = undo if undo is None or isinstance(undo, Step) else Step(undo, {})
        self.isolate = options.get("isolate", False)
        self.at_most_once = options.get("at_most_once", False)
        self.queue = self.queue or (ISOLATED if self.isolate else None)
        self._options = options
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise DefinitionError(f"step {self.name} is a generator", "return a list instead of yielding")

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R_co:
        if isinstance(asyncio._get_running_loop(), BodyLoop):
            raise DefinitionError(
                f"step {self.name} was called directly in a workflow, where it would not be recorded",
                f"call it as: await ctx.step({self.name}, ...)",
            )
        return self.function(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<step {self.name}>"

    def options(self, **overrides: Unpack[StepOptions]) -> Step[P, R_co]:
        """This step with other options, for one call."""
        return Step(self.function, {**self._options, **overrides}, self.base)

    @functools.cached_property
    def signature(self) -> Signature:
        """Made on first use, so that type hints may name what the module defines further down."""
        return Signature(self.function, self.name) if self.base is self else self.base.signature

    def check(self) -> None:
        """Raise now whatever would be wrong with every call."""
        _ = self.signature
        if self.isolate:
            self.import_path()
        if self.undo:
            self.undo.check()
            self._check_undo(self.undo)

    def import_path(self) -> tuple[str, str]:
        """The module and the name under which a worker process finds the function."""
        module, name = self.function.__module__, self.function.__qualname__
        if "<" in name or module == "__main__":
            raise DefinitionError(
                f"step {self.name} has isolate=True, but a worker process cannot import {module}.{name}",
                "define it at the top level of a module",
            )
        return module, name

    def _check_undo(self, undo: Step[..., Any]) -> None:
        parameters = inspect.signature(self.function).parameters.values()
        if any(
            each.kind > each.POSITIONAL_OR_KEYWORD or each.default is not each.empty for each in parameters
        ):
            return
        try:
            inspect.signature(undo.function).bind(None, *parameters)
        except TypeError:
            arguments = ", ".join(["result", *(each.name for each in parameters)])
            raise DefinitionError(
                f"{undo.name} cannot undo step {self.name}: it is called with the step's result and arguments",
                f"define it as: def {undo.name}({arguments})",
            ) from None

    def _checked(self, option: R | None, kind: type[R], example: str) -> R | None:
        if option is not None and not isinstance(option, kind):
            raise DefinitionError(f"step {self.name}: {option!r} is not a {kind.__name__}", f"use {example}")
        return option


class _StepDecorator(Protocol):
    def __call__(self, function: Callable[P, R], /) -> Step[P, R]: ...


@overload
def step(function: Callable[P, R], /) -> Step[P, R]: ...
@overload
def step(**options: Unpack[StepOptions]) -> _StepDecorator: ...
def step(function: Any = None, /, **options: Unpack[StepOptions]) -> Any:
    """Declare a step, bare or with options."""
    return functools.partial(Step, options=options) if function is None else Step(function, options)
