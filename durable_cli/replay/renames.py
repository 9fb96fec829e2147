"""Notices, after a retry, that a call which seems new may be a recorded one under another name.

Making that call would do the work again under a new key. Nothing can tell a renamed step from one that has taken
its place, so a person has to say which it is.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence

from durable_cli.model.records.operations import Kind, Operation
from durable_cli.replay.requests import Request


class Renames:
    def __init__(
        self,
        journal: Iterable[Operation],
        standing: Iterable[Operation],
        is_defined: Callable[[str, str], bool],
    ) -> None:
        self._recorded = {(op.kind, op.name) for op in journal}
        gone = {
            call for call in self._recorded if call[0] in (Kind.STEP, Kind.SPAWN) and not is_defined(*call)
        }
        # The work whose name the code no longer has, until the body has got past its place.
        self._missed = deque(op for op in standing if (op.kind, op.name) in gone)
        self._taken: set[Operation] = set()

    def suspect(self, requests: Iterable[Request]) -> tuple[Operation, Request] | None:
        """Of requests that no recorded operation fits."""
        for request in requests if self._missed else ():
            is_work = request.kind in (Kind.STEP, Kind.SPAWN) and request.role is None
            if is_work and (request.kind, request.name) not in self._recorded:
                return self._missed[0], request
        return None

    def note_taken(self, ops: Sequence[Operation | None]) -> None:
        if missed := self._missed:
            self._taken.update(taken := [op for op in ops if op])
            for op in taken:
                while missed and (missed[0] in self._taken or _came_after(op, missed[0])):
                    missed.popleft()


def _came_after(op: Operation, other: Operation) -> bool:
    """Numbers alone will not do, since what an earlier retry did afresh has a late one."""
    return op.number > other.number and (op.position or math.inf) >= (other.position or 0)
