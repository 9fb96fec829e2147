"""Matches what a body asks for with what its journal holds.

A journal has two parts. The *history* is matched strictly, turn by turn: any difference blocks the run.
*Spare* operations are what a retry has cut loose: they belong to no turn until the body asks for one
again, and one that has an outcome is then reused.
"""

from __future__ import annotations

import dataclasses
import heapq
import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence, Set
from typing import NamedTuple

from durable_cli.model.formats.documents import compact
from durable_cli.model.formats.payloads import Payloads
from durable_cli.model.records.operations import (
    NO_RETURN,
    PATCH,
    PLACEHOLDER,
    REPLACED,
    SETTLED,
    Kind,
    Operation,
    Role,
    State,
)
from durable_cli.model.records.runs import RetryScope
from durable_cli.model.records.undos import is_cleared, undone_steps
from durable_cli.replay.pool import OperationPool
from durable_cli.replay.renames import Renames
from durable_cli.replay.requests import Request, SpawnRequest

# Comparing by value decodes both sides. A match is near the front unless there is none.
_SPARES_COMPARED_BY_VALUE = 64
# Of the operations in a mismatch, with their arguments.
MOST_SHOWN = 3
_NONE: Set[int | None] = frozenset()


class Mismatch(Exception):
    """The code does not ask for what the journal holds."""

    def __init__(self, recorded: Sequence[Operation], requested: Sequence[Request], note: str = "") -> None:
        self.note = note
        self.recorded = recorded
        self.requested = requested


class Renamed(Mismatch):
    """The request may do the work of the recorded operation under another name."""


class Repeated(Mismatch):
    """A library says that the request may lead to recorded work being done again. The note has its advice."""


class Refused(Mismatch):
    """A library says that the recorded operation is a decision against the request."""


class _Fans(NamedTuple):
    turn: int
    headers: dict[str, deque[int]]
    last_items: dict[int | None, int]


class Journal:
    _fans: _Fans | None = None
    # The steps with an undo that belonged to no turn when the journal was loaded.
    _leftovers: Sequence[Operation] = ()
    # Only where there are spares: the place of each carried one, the rewritten ones by the name and arguments
    # that they had, and the placeholders that have just been replaced.
    _carried: dict[int, int]
    _kept: dict[tuple[str, int], Operation]
    _replaced: list[Operation]
    _renames: Renames
    # The names of the operations that a retry has dropped, such as steps that were undone.
    dropped_names: Set[str]
    # The placeholders of children that can be retried in place, by their output, which is the child's id.
    _stopped_children: dict[str | None, Operation]

    def __init__(
        self, operations: Sequence[Operation], scope: RetryScope, can_ask_for: Callable[[str, str], bool]
    ) -> None:
        """`can_ask_for` says whether today's body refers to a step or a child, by its kind and name."""
        self.scope = scope
        self.texts = Payloads()
        self.last_number = operations[-1].number if operations else 0
        self.turns: dict[int, list[Operation]] = {}
        self.patches: dict[str, Operation] = {}
        self.no_return: Operation | None = None
        # The outcomes that open requests can be given at once, by their old place in the order.
        self.reusable: list[tuple[float, int, Operation]] = []
        # Steps that keep their result or their key under new arguments.
        self.rewritten: list[Operation] = []
        self.is_undoing = scope.undoing is not None
        # The steps that have been undone, and those of them that were before the latest retry.
        self.undone: Set[int | None] = _NONE
        self._undone_before: Set[int | None] = _NONE
        # The outcomes still to replay, last first.
        self.history: list[Operation] = []
        self.spare: OperationPool | None = None
        if operations:
            self._load(operations, can_ask_for)

    def _load(self, operations: Sequence[Operation], can_ask_for: Callable[[str, str], bool]) -> None:
        spare, undos = [], []
        for op in operations:
            if op.role == Role.UNDO:
                undos.append(op)
            if op.superseded:
                if op.superseded == PLACEHOLDER:
                    spare.append(op)
            elif op.kind == Kind.MARK and op.name == PATCH:
                self.patches[op.input] = op
            elif op.kind == Kind.MARK and op.name == NO_RETURN:
                self.no_return = op
            elif op.turn is None:
                if op.kind == Kind.CANCEL:
                    self._keep_for_reuse(op)
                else:
                    spare.append(op)
            else:
                if op.kind != Kind.CANCEL:
                    self.turns.setdefault(op.turn, []).append(op)
                if op.position is not None:
                    self.history.append(op)
        self.history.sort(key=lambda op: -(op.position or 0))
        self.is_undoing |= any(not op.superseded for op in undos)
        self.undone = undone_steps(undos)
        self._undone_before = undone_steps(op for op in undos if op.superseded)
        self._leftovers = [op for op in operations if op.undoable and op.turn is None]
        if spare:
            self._carried = {number: place for place, number in enumerate(self.scope.carried, 1)}
            self._kept, self._replaced = {}, []
            self.dropped_names = {op.name for op in operations if op.superseded}
            standing = (op for op in spare if _stands(op) and not op.role and op.number not in self.undone)
            self._renames = Renames(operations, standing, self.scope.last_number, can_ask_for)
            children = set(map(compact, self.scope.children))
            self._stopped_children = {
                op.output: op
                for op in spare
                if op.kind == Kind.SPAWN and op.superseded
                if op.number in self._carried and op.output in children
            }
            self.spare = OperationPool(
                sorted(spare, key=lambda op: self._carried.get(op.number, 0)),
                self.input_of,
                self._may_change_arguments,
            )

    @property
    def has_spares(self) -> bool:
        return self.spare is not None and any(not op.superseded for op in self.spare.left)

    def input_of(self, op: Operation) -> str:
        return self.texts.read(op.input, op.name)

    def held_input(self, request: Request) -> str:
        """What the request's operation is to hold. The store looks into the inputs of all but steps."""
        return self.texts.store(request.input, request.name) if request.kind == Kind.STEP else request.input

    def mismatch(
        self, recorded: Sequence[Operation], requested: Sequence[Request], kind: type[Mismatch] = Mismatch
    ) -> Mismatch:
        shown = [dataclasses.replace(op, input=self.input_of(op)) for op in recorded[:MOST_SHOWN]]
        return kind([*shown, *recorded[MOST_SHOWN:]], requested)

    def recorded_fan(self, turn: int, header: str) -> int | None:
        """The number of the next fan with this header that this turn of the history began."""
        numbers = self._fans_in(turn).headers.get(header)
        return numbers.popleft() if numbers else None

    def last_item(self, turn: int, fan: int | None) -> int:
        """The last of that fan's items that was asked for in this turn of the history, or -1."""
        return self._fans_in(turn).last_items.get(fan, -1)

    def _fans_in(self, turn: int) -> _Fans:
        if self._fans is None or self._fans.turn != turn:
            self._fans = fans = _Fans(turn, {}, {})
            for op in self.turns.get(turn, ()):
                if op.kind == Kind.MARK:
                    fans.headers.setdefault(op.input, deque()).append(op.number)
                elif op.item is not None and op.kind != Kind.JOIN:
                    fans.last_items[op.parent] = max(op.item, fans.last_items.get(op.parent, -1))
        return self._fans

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
        return self.spare is not None and any(op.seen_at and not op.superseded for op in self.spare.left)

    def needs_undo(self, op: Operation) -> bool:
        return (
            op.may_have_acted and op.number not in self._undone_before and not is_cleared(op, self.no_return)
        )

    def leftovers_to_undo(self) -> list[Operation]:
        """The steps with an undo that have acted, or may have, and that the body has not asked for again."""
        return [op for op in self._leftovers if op.turn is None and op.role is None and self.needs_undo(op)]

    def still_carried(self) -> list[int]:
        """For the next retry, if the run ends before it has come to these."""
        left = {op.number for op in self.spare.left} if self.spare else _NONE
        return [number for number in self.scope.carried if number in left]

    def match_turn(self, turn: int, requests: Sequence[Request]) -> Sequence[Operation]:
        """The operation recorded for each request of a turn in the history."""
        recorded = self.turns.pop(turn, ())
        if len(recorded) == len(requests):
            for op, request in zip(recorded, requests, strict=True):
                if op.role == Role.UNDO or (self.input_of(op), op.name, op.kind, op.role) != (
                    request.input,
                    request.name,
                    request.kind,
                    request.role,
                ):
                    break
            else:
                return recorded
        pool = OperationPool(recorded, self.input_of)
        found = pool.match(requests)
        if pool.left or None in found:
            raise self.mismatch(
                list(pool.left), [each for each, op in zip(requests, found, strict=True) if not op]
            )
        return [op for op in found if op]

    def match_spares(
        self, requests: Sequence[Request], live_branches: Callable[[], Set[str]], is_cancelled: bool
    ) -> list[Operation | None]:
        """The spare operation for each request of a new turn, where there is one."""
        assert self.spare is not None
        found = self.spare.match(requests, _SPARES_COMPARED_BY_VALUE)
        # A run that is only to be undone is cancelled before anything new can start.
        may_start = is_cancelled or not self.is_undoing
        if may_start:
            self._hear_objections(each for each, op in zip(requests, found, strict=True) if not op)
        found = [op or self._same_child(each) for each, op in zip(requests, found, strict=True)]
        found = [
            op or self._with_other_arguments(each, live_branches)
            for each, op in zip(requests, found, strict=True)
        ]
        if self.scope.changed != "redo" and may_start:
            self._check_renames(each for each, op in zip(requests, found, strict=True) if not op)
        self._renames.note_taken(found)
        return [
            self._fill(op, each) if op and op.superseded else op
            for each, op in zip(requests, found, strict=True)
        ]

    def take_replaced(self) -> list[Operation]:
        replaced, self._replaced = self._replaced, []
        return replaced

    def _hear_objections(self, requests: Iterable[Request]) -> None:
        for request in requests:
            is_work = request.kind in (Kind.STEP, Kind.SPAWN) and not request.role
            for objector in request.objectors if is_work else ():
                objection = objector(request.name)
                if objection and not (objection.yields_to_redo and self.scope.changed == "redo"):
                    kind = Repeated if objection.yields_to_redo else Refused
                    mismatch = self.mismatch([objection.recorded], [request], kind)
                    mismatch.note = "\n  ".join(objection.lines)
                    raise mismatch

    def _check_renames(self, requests: Iterable[Request]) -> None:
        if suspect := self._renames.suspect(requests):
            raise self.mismatch([suspect[0]], [suspect[1]], Renamed)

    def _same_child(self, request: Request) -> Operation | None:
        """Under the id of a child that has stopped, no new one can start. That child gets the new input."""
        assert self.spare is not None
        if not isinstance(request, SpawnRequest) or request.child_id is None:
            return None
        op = self._stopped_children.get(compact(request.child_id))
        if op is None or op not in self.spare.left or op.name != request.name:
            return None
        op.superseded = 0
        self._rewrite(op, request)
        return self.spare.take(op)

    def _rewrite(self, op: Operation, request: Request) -> None:
        if op.checkpoint is not None and not request.fits(self.input_of(op)):
            op.checkpoint = None  # it says how far the step got with other arguments
        if op.kind == Kind.STEP and op.role is None and op.may_have_acted:
            op.first_input = op.first_input or op.input
        op.input = self.held_input(request)
        self.rewritten.append(op)

    def _with_other_arguments(
        self, request: Request, live_branches: Callable[[], Set[str]]
    ) -> Operation | None:
        """Work that may have acted with other arguments is neither repeated nor kept unless the retry says which."""
        assert self.spare is not None
        if self.scope.changed == "redo" and isinstance(request, SpawnRequest):
            self._check_id_is_free(request)
        if request.kind not in (Kind.STEP, Kind.SPAWN) or self.scope.changed == "redo":
            return None
        if kept := self._kept.get((request.name, hash(request.input))):
            note = "that result was kept for another call, and is now asked for again: use --changed redo"
            raise Mismatch([dataclasses.replace(kept, input=request.input)], [request], note)
        # A call of another task or fan may be another payment altogether, which that task is yet to ask for again.
        op = next((op for op in self.spare.changeable(request) if op.branch in (request.branch, None)), None)
        is_decided = self.scope.changed == "keep" or (op is not None and op.number in self._carried)
        if not is_decided and (done := next(filter(_stands, self.spare.changeable(request)), None)):
            raise self.mismatch([done], [request])
        if op is None and any(self.spare.changeable(request)):  # the code may have moved the call
            others = live_branches()
            op = next((op for op in self.spare.changeable(request) if op.branch not in others), None)
        if op is None:
            return None
        if op.superseded or not (op.may_have_acted or op.ended_at):
            op.superseded = PLACEHOLDER
        else:
            self._kept[op.name, hash(self.input_of(op))] = op
            self._rewrite(op, request)
        return self.spare.take(op)

    def _check_id_is_free(self, request: SpawnRequest) -> None:
        """Or the spawn would fail, and the run would be undone for it."""
        assert self.spare is not None
        id = compact(request.child_id)
        if (old := self._renames.children.get(id)) and old.name != request.name:
            note = f"a {old.name} has the id {request.child_id}: give this child another id"
            raise Mismatch([old], [request], note)
        for op in self.spare.changeable(request) if request.child_id else ():
            if op.output == id and _stands(op) and not request.fits(op.input):
                note = f"child {request.child_id} has had another input: to run it again, retry with --from {op.number}"
                raise Mismatch([op], [request], note)

    def _may_change_arguments(self, op: Operation) -> bool:
        return bool(op.superseded) or op.number in self._carried or op.may_have_acted

    def _fill(self, placeholder: Operation, request: Request) -> Operation | None:
        """The request becomes a new operation, with a new key. An undo keeps its key, since it may have worked."""
        if placeholder.role == Role.UNDO:
            placeholder.superseded = 0
            placeholder.reopen()
            self._rewrite(placeholder, request)
            return placeholder
        placeholder.superseded = REPLACED
        self._replaced.append(placeholder)
        return None

    def _keep_for_reuse(self, op: Operation) -> None:
        heapq.heappush(self.reusable, (op.position or math.inf, op.number, op))
        op.position = None


def _stands(op: Operation) -> bool:
    return not op.superseded and op.may_have_acted
