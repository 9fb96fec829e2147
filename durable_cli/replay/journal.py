"""Matches what a body asks for with what its journal holds.

A journal has two parts. The *history* is matched strictly, turn by turn: any difference blocks the run.
*Spare* operations are what a retry has cut loose: they belong to no turn until the body asks for one
again, and one that has an outcome is then reused.
"""

from __future__ import annotations

import dataclasses
import heapq
import itertools
import math
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence

from durable_cli.model.operations import PATCH, SETTLED, Kind, Operation, Role, State
from durable_cli.model.runs import Cut
from durable_cli.replay.requests import Request

# Comparing by value decodes both sides. A match is near the front unless there is none.
_SPARES_COMPARED_BY_VALUE = 64


class Mismatch(Exception):
    """The code does not ask for what the journal holds."""

    def __init__(self, recorded: Sequence[Operation], requested: Sequence[Request], note: str = "") -> None:
        self.note = note
        self.recorded = recorded
        self.requested = requested


class Pool:
    """Operations that are handed out oldest first among equals."""

    def __init__(self, operations: Iterable[Operation]) -> None:
        self._by_text: defaultdict[tuple[object, ...], deque[Operation]] = defaultdict(deque)
        self._by_name: defaultdict[tuple[object, ...], deque[Operation]] = defaultdict(deque)
        self.left: dict[Operation, None] = dict.fromkeys(operations)
        for op in self.left:
            self._by_text[op.kind, op.name, op.role, op.input].append(op)
            self._by_name[op.kind, op.name, op.role].append(op)

    def match(self, requests: Sequence[Request], most_compared: int | None = None) -> list[Operation | None]:
        """An operation for each request that has one. Equal text goes first, then equal values."""
        found = [self.take(next(self._with_text(request), None)) for request in requests]
        for index, request in enumerate(requests):
            if found[index] is None:
                candidates = itertools.islice(self.namesakes(request), most_compared)
                found[index] = self.take(next((op for op in candidates if request.fits(op.input)), None))
        return found

    def namesakes(self, request: Request) -> Iterable[Operation]:
        return self._untaken(self._by_name.get((request.kind, request.name, request.role)))

    def take(self, op: Operation | None) -> Operation | None:
        if op is not None:
            del self.left[op]
        return op

    def _with_text(self, request: Request) -> itertools.filterfalse[Operation]:
        return self._untaken(self._by_text.get((request.kind, request.name, request.role, request.input)))

    def _untaken(self, queue: deque[Operation] | None) -> itertools.filterfalse[Operation]:
        while queue and queue[0] not in self.left:
            queue.popleft()
        return itertools.filterfalse(lambda op: op not in self.left, queue or ())


class Journal:
    def __init__(self, operations: Sequence[Operation], cut: Cut) -> None:
        self.last_number = operations[-1].number if operations else 0
        self.turns: dict[int, list[Operation]] = {}
        self.patches: dict[str, Operation] = {}
        # The outcomes that open requests can be given at once, by their old place in the order.
        self.reusable: list[tuple[float, int, Operation]] = []
        # Steps that keep their result under new arguments.
        self.rewritten: list[Operation] = []
        # Those steps, by the name and arguments that they had.
        self._kept: dict[tuple[str, str], Operation] = {}
        self._cut = cut
        self.has_undos = False
        history, spare = [], []
        for op in operations:
            if op.superseded:
                continue
            if op.role == Role.UNDO:
                self.has_undos = True
            if op.kind == Kind.MARK and op.name == PATCH:
                self.patches[op.input] = op
            elif op.turn is None:
                if op.kind == Kind.CANCEL:
                    self._keep_for_reuse(op)
                else:
                    spare.append(op)
            else:
                if op.kind != Kind.CANCEL:
                    self.turns.setdefault(op.turn, []).append(op)
                if op.position is not None:
                    history.append(op)
        # The outcomes still to replay, last first.
        self.history = sorted(history, key=lambda op: -(op.position or 0)) if history else history
        self.spare = Pool(spare) if spare else None

    @property
    def has_spares(self) -> bool:
        return self.spare is not None and bool(self.spare.left)

    def take_over(self, op: Operation) -> bool:
        """Make a stored operation fit for a request that is open now. True if that changes what is stored."""
        if is_withdrawn_wait := op.status == State.CANCELLED and op.error is None:
            op.reopen()
        elif op.status in SETTLED:
            self._keep_for_reuse(op)
        return is_withdrawn_wait

    def next_reusable(self) -> Operation | None:
        return heapq.heappop(self.reusable)[2] if self.reusable else None

    def has_outcomes_to_reuse(self) -> bool:
        return self.spare is not None and any(op.seen_at for op in self.spare.left)

    def standing_spares(self) -> list[Operation]:
        """The steps with an undo that have acted, or may have, and that the body has not asked for again."""
        return [op for op in (self.spare.left if self.spare else ()) if op.undoable and self._has_acted(op)]

    def match_turn(self, turn: int, requests: Sequence[Request]) -> Sequence[Operation]:
        """The operation recorded for each request of a turn in the history."""
        recorded = self.turns.pop(turn, ())
        if len(recorded) == len(requests):
            for op, request in zip(recorded, requests, strict=True):
                if (op.input, op.name, op.kind, op.role) != (
                    request.input,
                    request.name,
                    request.kind,
                    request.role,
                ):
                    break
            else:
                return recorded
        pool = Pool(recorded)
        found = pool.match(requests)
        if pool.left or None in found:
            raise Mismatch(
                list(pool.left), [each for each, op in zip(requests, found, strict=True) if not op]
            )
        return [op for op in found if op]

    def match_spares(self, requests: Sequence[Request]) -> list[Operation | None]:
        """The spare operation for each request of a new turn, where there is one."""
        assert self.spare is not None
        found = self.spare.match(requests, _SPARES_COMPARED_BY_VALUE)
        return [op or self._with_other_arguments(each) for each, op in zip(requests, found, strict=True)]

    def _with_other_arguments(self, request: Request) -> Operation | None:
        """Work that was done with other arguments is neither repeated nor kept unless a person says which."""
        assert self.spare is not None
        if request.kind not in (Kind.STEP, Kind.SPAWN) or self._cut.changed == "redo":
            return None
        if kept := self._kept.get((request.name, request.input)):
            note = "that result was kept for another call, and is now asked for again: use --changed redo"
            raise Mismatch([dataclasses.replace(kept, input=request.input)], [request], note)
        candidates = itertools.islice(self.spare.namesakes(request), _SPARES_COMPARED_BY_VALUE)
        done = next(filter(self._has_acted, candidates), None)
        if done is None:
            return None
        if self._cut.changed != "keep":
            raise Mismatch([done], [request])
        self._kept[done.name, done.input], done.input = done, request.input
        self.rewritten.append(done)
        return self.spare.take(done)

    def _keep_for_reuse(self, op: Operation) -> None:
        heapq.heappush(self.reusable, (op.position or math.inf, op.number, op))
        op.position = None

    def _has_acted(self, op: Operation) -> bool:
        """A failure that is being redone does not count, but a step that was under way when its run blocked does."""
        return op.status == State.COMPLETED or (
            self._cut.was_blocked and op.attempts > 0 and op.ended_at is None
        )
