"""`@step`: a function whose outcome is recorded."""

from __future__ import annotations

import asyncio
import functools
import inspect
import os
import types
from collections.abc import Callable
from enum import Enum
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, Self, TypedDict, TypeVar, Unpack, overload
from uuid import UUID

from durable_cli.authoring.context import Context
from durable_cli.authoring.portable import address_of, fetch, pack
from durable_cli.model.callables import entry_of, is_async, layers_of, signature_of, source_of
from durable_cli.model.names import check_choice, check_name
from durable_cli.model.problems import DefinitionError
from durable_cli.model.scheduling.queues import Queue, key_text
from durable_cli.model.scheduling.retry import Retry
from durable_cli.model.times import Duration, positive_millis
from durable_cli.model.values.signatures import Signature

P = ParamSpec("P")
Q = ParamSpec("Q")
R = TypeVar("R")
F_co = TypeVar("F_co", covariant=True)
R_co = TypeVar("R_co", covariant=True)

# Bounds the worker processes of isolated steps that have no queue of their own.
ISOLATED = Queue("isolated", concurrency=max(4, 2 * (os.cpu_count() or 1)))
_METHOD_KINDS = (classmethod, staticmethod, functools.partialmethod)
_CACHED = type(functools.cache(len))


class StepOptions(TypedDict, total=False):
    name: str
    retry: Retry | None
    timeout: Duration | None
    compensate: Callable[..., Any] | None
    queue: Queue | None
    queue_key: str | int | UUID | Enum | Callable[..., str | int | UUID | Enum | None] | None
    isolate: bool
    at_most_once: bool


class BodyLoop(asyncio.AbstractEventLoop):
    """The base of the event loop that workflow bodies run on, by which a step knows that it is in one."""

    @property
    def context(self) -> Context:
        raise NotImplementedError


def current_context() -> Context:
    """The `ctx` of the body that is running, for a library that is called from one."""
    if not isinstance(loop := asyncio._get_running_loop(), BodyLoop):
        raise DefinitionError(
            "current_context() was called outside a workflow's body", "in a step, use current_step()"
        )
    return loop.context


class StepOf(Generic[F_co]):
    """For type checkers: a step whose function can stand in for one of this type, as one with more defaults can."""


class Step(StepOf[Callable[P, R_co]], Generic[P, R_co]):
    """A function that workflows run with `ctx.step`. Outside a workflow it is a plain function."""

    def __init__(
        self, function: Callable[P, R_co], options: StepOptions, base: Step[..., Any] | None = None
    ) -> None:
        if not (callable(function) or isinstance(function, _METHOD_KINDS)) or isinstance(function, Step):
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
        self.is_async = is_async(function)
        self.retry = self._checked(options.get("retry"), Retry, "retry=Retry(attempts=3)")
        self.queue = self._checked(options.get("queue"), Queue, 'queue=Queue("name", concurrency=5)')
        timeout, undo = options.get("timeout"), options.get("compensate")
        self.timeout = None if timeout is None else positive_millis(timeout, f"timeout of step {self.name}")
        self._undo = None if undo is None else _as_undo(undo, self.name)
        self._undoes: Step[..., Any] | None = None
        # For a bound method: the step in its class, which keeps the signature for all of its objects.
        self._method: Step[..., Any] | None = None
        self._bound_signature: Signature | None = None
        self.isolate = options.get("isolate", False)
        # An `async def` behind a plain decorator has a thread only for a moment.
        self.needs_thread = not (self.is_async or self.isolate or is_async(source_of(function)))
        self.at_most_once = options.get("at_most_once", False)
        self.queue = self.queue or (ISOLATED if self.isolate else None)
        self.queue_key = self._checked_key(options.get("queue_key"))
        self._options = options
        entry = entry_of(function)
        if inspect.isgeneratorfunction(entry) or inspect.isasyncgenfunction(entry):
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
        bound = self._bound_function(instance, owner)
        if bound is None:
            return self
        # Not kept in the object, where it would hide an override from the next call and follow a copy.
        # So it is made at each access, without checking the options again.
        step = object.__new__(Step)
        vars(step).update(vars(self), function=bound, __wrapped__=bound, base=step, _method=self)
        for cached in ("signature", "undo", "undo_in_doubt", "defaults_for_undo"):
            vars(step).pop(cached, None)
        step._options = {**self._options, "name": self.name}
        if self._undo:
            step._options["compensate"] = step._undo = self._undo._bound_undo(instance, owner)
        return step

    def __reduce__(self) -> tuple[Any, ...]:
        """An object that holds a step can be copied and pickled."""
        address = address_of(self)
        return (fetch, tuple(address)) if address else (Step, (self.function, self._options))

    def __repr__(self) -> str:
        return f"<step {self.name}>"

    def options(self, **overrides: Unpack[StepOptions]) -> Step[P, R_co]:
        """This step with other options, for one call."""
        if "queue" in overrides and overrides["queue"] is None:
            overrides.setdefault("queue_key", None)
        return Step(self.function, {**self._options, **overrides}, self.base)

    @functools.cached_property
    def signature(self) -> Signature:
        """Made on first use, so that type hints may name what the module defines further down."""
        if self.base is not self:
            return self.base.signature
        if method := self._method:
            method._bound_signature = method._bound_signature or Signature(self.function, self.name)
            return method._bound_signature
        return Signature(
            self.function, self.name, self._undoes.signature.hints_for_undo if self._undoes else ()
        )

    @functools.cached_property
    def undo(self) -> Step[..., Any] | None:
        """This step's own copy of its undo, which borrows its type hints."""
        if self._undo is None:
            return None
        if self.base is not self and self._undo is self.base._undo:
            return self.base.undo
        undo = Step(self._undo.function, self._undo._options)
        undo._undoes = self
        return undo

    @functools.cached_property
    def undo_in_doubt(self) -> Step[..., Any] | None:
        """The undo for when the outcome is unknown. A function that can find it out, does so first."""
        wraps = (getattr(each, "wrap_undo_in_doubt", None) for each in layers_of(self.function))
        if not ((wrap := next(filter(None, wraps), None)) and self.undo):
            return self.undo
        undo = Step(wrap(self.function, self.undo.function), {**self.undo._options, "name": self.undo.name})
        undo._undoes = self
        return undo

    @functools.cached_property
    def defaults_for_undo(self) -> str | None:
        """They are stored with an attempt, since the code may have others by the time that it is undone."""
        return self.signature.store_defaults(self._undo.function) if self._undo else None

    def check(self) -> None:
        """Raise now whatever would be wrong with every call."""
        _ = self.signature
        if inspect.iscoroutinefunction(source_of(self.function)) and _CACHED in map(
            type, layers_of(self.function)
        ):
            raise DefinitionError(
                f"step {self.name} caches an `async def`, whose coroutine can be awaited only once",
                "take the cache off, or cache a plain function that the step calls",
            )
        if not (self.queue_key is None or callable(self.queue_key)):
            key_text(self.queue_key, f"queue_key of step {self.name}")
        if self.isolate:
            self.packed()
        if self.undo:
            self.undo.check()
            self._check_undo(self.undo)

    def packed(self) -> bytes:
        """For a worker process: the function, and for an undo, the one whose type hints it borrows."""
        undone = self.base._undoes
        parameters = signature_of(self.function).parameters.values() if undone else ()
        borrows = any(each.annotation is each.empty for each in parameters)
        try:
            return pack((self.function, undone.signature.hints_for_undo if undone and borrows else ()))
        except Exception as error:
            source = source_of(self.function)
            name = f"{getattr(source, '__module__', '')}.{getattr(source, '__qualname__', self.name)}"
            raise DefinitionError(
                f"step {self.name} has isolate=True, but a worker process cannot import {name}: {error}",
                "define it, and any object that it is bound to, at the top level of a module",
            ) from None

    def _bound_function(self, instance: object, owner: type) -> Any:
        """What Python would make of the function as an attribute, or None if it is no method of a class."""
        function: Any = self.function
        if not isinstance(function, _METHOD_KINDS):
            in_class = "." in getattr(function, "__qualname__", "").rpartition("<locals>.")[2]
            if not in_class or isinstance(function, types.MethodType) or not hasattr(function, "__get__"):
                return None
        if instance is None and not isinstance(
            getattr(function, "func", function), classmethod | staticmethod
        ):
            return None
        return function.__get__(instance, owner)

    def _bound_undo(self, instance: object, owner: type) -> Any:
        """If this undo is a method of `owner`: the object's own, which a subclass may have overridden."""
        for kind in owner.__mro__:
            for name, member in vars(kind).items():
                if member is self.function or (type(member) is Step and member.function is self.function):
                    found = getattr(owner if instance is None else instance, name)
                    if not isinstance(found := as_step(found), Step):
                        return Step(found, {**self._options, "name": self.name})
                    return found
        return self

    def _check_undo(self, undo: Step[..., Any]) -> None:
        parameters = signature_of(self.function).parameters.values()
        if any(
            each.kind > each.POSITIONAL_OR_KEYWORD or each.default is not each.empty for each in parameters
        ):
            return
        try:
            signature_of(undo.function).bind(None, *parameters)
        except TypeError:
            arguments = ", ".join(["result", *(each.name for each in parameters)])
            raise DefinitionError(
                f"{undo.name} cannot undo step {self.name}: it is called with the step's result and arguments",
                f"define it as: def {undo.name}({arguments})",
            ) from None

    def _checked_key(self, key: object) -> object:
        """Its value is checked only when the step is to wait, so that no replay can fail on it."""
        if key is not None and self.queue is None:
            raise DefinitionError(
                f"step {self.name} has a queue_key but no queue",
                'give it one too: queue=Queue("name", key_concurrency=2)',
            )
        if callable(key) and is_async(key):
            raise DefinitionError(
                f"the queue_key of step {self.name} is an `async def`",
                "use a plain function of the step's arguments",
            )
        return key

    def _checked(self, option: R | None, kind: type[R], example: str) -> R | None:
        if option is not None and not isinstance(option, kind):
            raise DefinitionError(f"step {self.name}: {option!r} is not a {kind.__name__}", f"use {example}")
        return option


def as_step(value: Any) -> Any:
    """Since Python 3.13, `@classmethod` above `@step` gives a plain method around the step."""
    if type(value) is types.MethodType and isinstance(method := value.__func__, Step):
        return method.__get__(value.__self__, type(value.__self__))
    return value


def method_steps(value: object) -> list[Step[..., Any]]:
    """The steps that are methods of an object, bound to it, so that they can be checked when it is loaded."""
    members = {name: each for kind in reversed(type(value).__mro__) for name, each in vars(kind).items()}
    return [each.__get__(value, type(value)) for each in members.values() if type(each) is Step]


def _as_undo(undo: Any, undone: str) -> Step[..., Any]:
    if isinstance(undo := as_step(undo), Step):
        return undo
    return Step(undo, {} if hasattr(undo, "__name__") else {"name": f"undo_{undone}"})


class _StepDecorator(Protocol):
    def __call__(self, function: Callable[P, R], /) -> Step[P, R]: ...


@overload
def step(function: Callable[P, R], /) -> Step[P, R]: ...
@overload
def step(**options: Unpack[StepOptions]) -> _StepDecorator: ...
def step(function: Any = None, /, **options: Unpack[StepOptions]) -> Any:
    """Declare a step, bare or with options."""
    return functools.partial(Step, options=options) if function is None else Step(function, options)
