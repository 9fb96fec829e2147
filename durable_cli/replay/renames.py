"""Notices, after a retry, that a call which seems new may be recorded work under another name.

A step may have been renamed, split, or moved into or out of a child. To make that call would do the work again under a
new key. Nothing can tell it from other work that has taken the same place, so a person has to say which it is.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence

from durable_cli.model.records.operations import Kind, Operation
from durable_cli.replay.requests import Request

_WORK = (Kind.STEP, Kind.SPAWN)


class Renames:
    def __init__(
        self,
        journal: Sequence[Operation],
        standing: Iterable[Operation],
        last_retried: int,
        can_ask_for: Callable[[str, str], bool],
    ) -> None:
        self._recorded = {(op.kind, op.name) for op in journal}
        gone = {call for call in self._recorded if call[0] in _WORK and not can_ask_for(*call)}
        missed = [op for op in standing if (op.kind, op.name) in gone]
        # Such children by their ids, which they keep.
        self.children = {op.output: op for op in missed if op.kind == Kind.SPAWN}
        # The work that the code no longer refers to, until the body has got past its place.
        self._missed = deque(missed)
        self._taken: set[Operation] = set()
        # The run may have left memory since its retry. What it did afresh meanwhile has no place in the old order.
        replayed = (
            op for op in journal if op.turn is not None and not op.superseded and op.kind != Kind.MARK
        )
        reached = max((op.number for op in replayed if op.number <= last_retried), default=0)
        while self._missed and self._missed[0].number < reached:
            self._missed.popleft()

    def suspect(self, requests: Iterable[Request]) -> tuple[Operation, Request] | None:
        """Of requests that no recorded operation fits."""
        for request in requests if self._missed else ():
            if (
                request.kind in _WORK
                and not request.role
                and (request.kind, request.name) not in self._recorded
            ):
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
