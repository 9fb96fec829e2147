"""`@step`: a function whose outcome is recorded."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import inspect
import os
import types
from collections.abc import Callable
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, Self, TypedDict, TypeVar, Unpack, overload

from durable_cli.model.names import check_choice, check_name
from durable_cli.model.problems import DefinitionError
from durable_cli.model.queues import Queue
from durable_cli.model.retry import Retry
from durable_cli.model.signatures import Signature
from durable_cli.model.times import Duration, positive_millis

P = ParamSpec("P")
Q = ParamSpec("Q")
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
        if not (name := options.get("name") or getattr(function, "__name__", None)):
            raise DefinitionError(
                f"{function!r:.80} has no name of its own", 'use step(name="...")(function)'
            )
        self.name = check_name(name, "step name")
        self.is_async = inspect.iscoroutinefunction(function)
        self.retry = self._checked(options.get("retry"), Retry, "retry=Retry(attempts=3)")
        self.queue = self._checked(options.get("queue"), Queue, 'queue=Queue("name", concurrency=5)')
        timeout, undo = options.get("timeout"), options.get("compensate")
        self.timeout = None if timeout is None else positive_millis(timeout, f"timeout of step {self.name}")
        self._undo = undo if undo is None or isinstance(undo, Step) else Step(undo, {})
        self._undoes: Step[..., Any] | None = None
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

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...
    @overload
    def __get__(self: Step[Concatenate[Any, Q], R], instance: object, owner: type) -> Step[Q, R]: ...
    def __get__(self, instance: object, owner: type) -> Any:
        """A method's step is bound to its object, which is not stored. So is an undo from the same class."""
        if (
            instance is None
            or "." not in getattr(self.function, "__qualname__", "").rpartition("<locals>.")[2]
        ):
            return self
        options, undo = self._options.copy(), self._undo
        if undo and any(
            undo.function is getattr(each, "function", each)
            for kind in owner.__mro__
            for each in vars(kind).values()
        ):
            options["compensate"] = undo.__get__(instance, owner)
        bound = Step(types.MethodType(self.function, instance), options)
        with contextlib.suppress(TypeError):
            vars(instance)[self.function.__name__] = bound
        return bound

    def __repr__(self) -> str:
        return f"<step {self.name}>"

    def options(self, **overrides: Unpack[StepOptions]) -> Step[P, R_co]:
        """This step with other options, for one call."""
        return Step(self.function, {**self._options, **overrides}, self.base)

    @functools.cached_property
    def signature(self) -> Signature:
        """Made on first use, so that type hints may name what the module defines further down."""
        if self.base is not self:
            return self.base.signature
        return Signature(self.function, self.name, self._undoes.signature if self._undoes else None)

    @functools.cached_property
    def undo(self) -> Step[..., Any] | None:
        """This step's own copy of its undo, which borrows its type hints. A worker could not, so not if isolated."""
        if self._undo is None or self._undo.isolate:
            return self._undo
        if self.base is not self and self._undo is self.base._undo:
            return self.base.undo
        undo = Step(self._undo.function, self._undo._options)
        undo._undoes = self
        return undo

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
