"""Works out which recorded failures ended a run, so that a retry redoes those and no others."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from durable_cli.model.records.failures import is_a, own_attribute
from durable_cli.model.records.runs import RetryScope
from durable_cli.replay.requests import Request
from durable_cli.replay.tasks import RunTask

_SOURCES = "__durable_sources__"


class FailureSource(NamedTuple):
    """A recorded outcome that an exception stems from."""

    number: int
    position: int
    name: str


def set_sources(error: BaseException, sources: Iterable[FailureSource]) -> None:
    vars(error)[_SOURCES] = list(sources)


def sources_of(error: BaseException) -> list[FailureSource]:
    return own_attribute(error, _SOURCES) or []


def members_of(error: BaseException) -> Sequence[BaseException]:
    return _built_in(BaseExceptionGroup, error, "exceptions") if is_a(error, BaseExceptionGroup) else ()


def first_member(error: BaseException) -> BaseException:
    """A TaskGroup wraps a step's failure in a group, which says nothing about what went wrong."""
    return first_member(members[0]) if (members := members_of(error)) else error


def error_of(task: RunTask) -> BaseException | None:
    return asyncio.CancelledError() if task.cancelled() else task.exception()


def is_unwinding(error: BaseException) -> bool:
    """Whether it is how a task is cancelled or a generator closed."""
    return is_a(error, asyncio.CancelledError, GeneratorExit)


def _built_in(kind: type, error: BaseException, name: str) -> Any:
    """An exception's own code may raise at any attribute, and must not keep its run from being undone."""
    return vars(kind)[name].__get__(error)


def _cause_and_context(error: BaseException) -> tuple[BaseException | None, BaseException | None]:
    return _built_in(BaseException, error, "__cause__"), _built_in(BaseException, error, "__context__")


class FailureTrace:
    """What an execution notes on its way, in case it fails."""

    def __init__(self) -> None:
        self.last_success = 0
        self.last_timeout: FailureSource | None = None
        # Failures that the body never saw: the number, and the turn in which it stopped waiting.
        self.unseen: list[tuple[int, int]] = []
        # Work asked for in an `except` or `finally`, with the exception that was being handled and the task.
        self.handling: list[tuple[Request, BaseException, RunTask | None]] = []
        self._chain: list[BaseException] = []
        self._sources: list[FailureSource] = []
        self._position = 0

    def body_ended(self, error: BaseException | None, turn: int) -> None:
        """Find the failure's sources now, before later outcomes move the marks that they depend on."""
        self._position = turn
        if error is not None:
            self._sources = list(self._follow(error))
            self._position = min([turn, *(source.position for source in self._sources)])

    def sources_behind(self, error: BaseException) -> list[FailureSource]:
        """Of an error that is not what ended the run."""
        chain, self._chain = self._chain, []
        sources, self._chain = list(self._follow(error)), chain
        return sources

    @property
    def failed_name(self) -> str | None:
        """The name of the step, child or timer that ended the body."""
        return self._sources[0].name if self._sources else None

    def retry_scope(self) -> RetryScope:
        redo = {source.number for source in self._sources}
        redo |= {number for number, turn in self.unseen if turn >= self._position}
        fatal = set(map(id, self._chain))
        cleanup = [
            request.op.number
            for request, error, _ in self.handling
            if any(id(each) in fatal for each in _with_members(error))
            or (is_unwinding(error) and (request.op.turn or 0) >= self._position)
        ]
        return RetryScope(sorted(redo), cleanup)

    def _follow(self, error: BaseException) -> Iterator[FailureSource]:
        """The first recorded failure on each path from `error` through its causes and members."""
        if any(error is seen for seen in self._chain):
            return
        self._chain.append(error)
        cause, context = _cause_and_context(error)
        if sources := sources_of(error):
            yield from sources
        elif members := members_of(error):
            for member in members:
                yield from self._follow(member)
        elif self.last_timeout and _is_from_timer(error, self.last_timeout.position > self.last_success):
            yield self.last_timeout
        elif cause is not None:
            yield from self._follow(cause)
        elif context is not None:
            known = len(self._chain)
            found = list(self._follow(context))
            # If work succeeded after that failure, the body had dealt with it and moved on.
            if all(source.position > self.last_success for source in found):
                yield from found
            else:
                del self._chain[known:]


def _with_members(error: BaseException) -> Iterator[BaseException]:
    yield error
    for member in members_of(error):
        yield from _with_members(member)


def _is_from_timer(error: BaseException, has_just_fired: bool) -> bool:
    """asyncio turns a cancellation into its TimeoutError. The body's own is no reason to redo an old timer."""
    cause, context = _cause_and_context(error)
    is_asyncios = type(context if cause is None else cause) is asyncio.CancelledError
    return is_a(error, TimeoutError) and (is_asyncios or has_just_fired)
