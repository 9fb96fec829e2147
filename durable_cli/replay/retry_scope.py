"""Works out which recorded failures ended a run, so that a retry redoes those and no others."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from durable_cli.model.failures import is_a, own_attribute
from durable_cli.model.runs import RetryScope
from durable_cli.replay.requests import Request

_ORIGINS = "__durable_origins__"


class Origin(NamedTuple):
    """A recorded outcome that an exception stems from."""

    number: int
    position: int
    name: str


def set_origins(error: BaseException, origins: Iterable[Origin]) -> None:
    vars(error)[_ORIGINS] = list(origins)


def origins_of(error: BaseException) -> list[Origin]:
    return own_attribute(error, _ORIGINS) or []


def members_of(error: BaseException) -> Sequence[BaseException]:
    return _built_in(BaseExceptionGroup, error, "exceptions") if is_a(error, BaseExceptionGroup) else ()


def _built_in(kind: type, error: BaseException, name: str) -> Any:
    """An exception's own code may raise at any attribute, and must not keep its run from being undone."""
    return vars(kind)[name].__get__(error)


def _cause_and_context(error: BaseException) -> tuple[BaseException | None, BaseException | None]:
    return _built_in(BaseException, error, "__cause__"), _built_in(BaseException, error, "__context__")


class Trail:
    """What an execution notes on its way, in case it fails."""

    def __init__(self) -> None:
        self.last_success = 0
        self.last_timeout: Origin | None = None
        # Failures that the body never saw: the number, and the turn in which it stopped waiting.
        self.unseen: list[tuple[int, int]] = []
        # Work asked for in an `except` or `finally`, with the exception that was being handled.
        self.handling: list[tuple[Request, BaseException]] = []
        self._chain: list[BaseException] = []
        self._points: list[Origin] = []
        self._position = 0

    def body_ended(self, error: BaseException | None, turn: int) -> None:
        """Note the cut points now, before later outcomes move the marks that they depend on."""
        self._points = list(self._follow(error)) if error is not None else []
        self._position = min([turn, *(point.position for point in self._points)])

    @property
    def culprit(self) -> str | None:
        """The name of the step, child or timer that ended the body."""
        return self._points[0].name if self._points else None

    def cut(self) -> RetryScope:
        redo = {point.number for point in self._points}
        redo |= {number for number, turn in self.unseen if turn >= self._position}
        fatal = set(map(id, self._chain))
        cleanup = [
            request.op.number
            for request, error in self.handling
            if any(id(each) in fatal for each in _with_members(error))
            or (is_a(error, asyncio.CancelledError) and (request.op.turn or 0) >= self._position)
        ]
        return RetryScope(sorted(redo), cleanup)

    def _follow(self, error: BaseException) -> Iterator[Origin]:
        """The first recorded failure on each path from `error` through its causes and members."""
        if any(error is seen for seen in self._chain):
            return
        self._chain.append(error)
        cause, context = _cause_and_context(error)
        if origins := origins_of(error):
            yield from origins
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
            if all(origin.position > self.last_success for origin in found):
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
