"""Finds, among stored operations, the one that a request stands for."""

from __future__ import annotations

import itertools
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence

from durable_cli.model.formats.payloads import LARGE
from durable_cli.model.records.operations import Operation, Role
from durable_cli.replay.requests import Request

_Key = tuple[object, ...]


class OperationPool:
    """Operations that are handed out in the order given among equals."""

    def __init__(
        self,
        operations: Iterable[Operation],
        input_of: Callable[[Operation], str],
        may_change_arguments: Callable[[Operation], bool] | None = None,
    ) -> None:
        self._input_of = input_of
        self._by_text: defaultdict[_Key, deque[Operation]] = defaultdict(deque)
        self._by_name: defaultdict[_Key, deque[Operation]] = defaultdict(deque)
        self._changeable: defaultdict[_Key, deque[Operation]] = defaultdict(deque)
        self.left: dict[Operation, None] = dict.fromkeys(operations)
        for op in self.left:
            if op.role == Role.UNDO:
                self._by_text[Role.UNDO, op.parent].append(op)
                continue
            self._by_text[op.kind, op.name, op.role, _digest(input_of(op))].append(op)
            self._by_name[op.kind, op.name, op.role].append(op)
            if may_change_arguments and may_change_arguments(op):
                self._changeable[op.kind, op.name, op.role].append(op)

    def match(self, requests: Sequence[Request], most_compared: int | None = None) -> list[Operation | None]:
        """An operation for each request that has one. Equal text goes first, then equal values."""
        found = [self.take(next(self._untaken(self._by_text, _text_of(each)), None)) for each in requests]
        for index, request in enumerate(requests):
            if found[index] is None:
                candidates = itertools.islice(self._untaken(self._by_name, _name_of(request)), most_compared)
                found[index] = self.take(
                    next((op for op in candidates if request.fits(self._input_of(op))), None)
                )
        return found

    def changeable(self, request: Request) -> Iterator[Operation]:
        """Those of the request's name that it might stand for although its arguments differ."""
        return self._untaken(self._changeable, _name_of(request))

    def take(self, op: Operation | None) -> Operation | None:
        if op is not None:
            del self.left[op]
        return op

    def _untaken(self, index: dict[_Key, deque[Operation]], key: _Key) -> Iterator[Operation]:
        queue = index.get(key)
        while queue and queue[0] not in self.left:
            queue.popleft()
        return filter(self.left.__contains__, queue or ())


def _name_of(request: Request) -> _Key:
    return request.kind, request.name, request.role


def _text_of(request: Request) -> _Key:
    """An undo is known by the step that it undoes, so that no edit of it can make it happen twice."""
    if request.role == Role.UNDO and request.parent:
        return Role.UNDO, request.parent.op.number
    return request.kind, request.name, request.role, _digest(request.input)


def _digest(text: str) -> object:
    """So that the pool does not hold every large text of the journal at once."""
    return text if len(text) <= LARGE else (len(text), hash(text))
