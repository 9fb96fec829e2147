"""What a journal says about undoing, whatever the code says now."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence

from durable_cli.model.records.failures import ErrorInfo
from durable_cli.model.records.operations import NO_RETURN, Kind, Operation, Role, State
from durable_cli.model.records.runs import CANCELLED_BY_FORCE

_MOST_NAMED = 20


def undone_steps(journal: Iterable[Operation]) -> set[int | None]:
    """The numbers of the steps whose undo has completed."""
    return {op.parent for op in journal if op.role == Role.UNDO and op.status == State.COMPLETED}


def point_of_no_return(journal: Iterable[Operation]) -> Operation | None:
    return next((op for op in journal if op.kind == Kind.MARK and op.name == NO_RETURN), None)


def is_cleared(op: Operation, mark: Operation | None) -> bool:
    """Whether the body had this step's outcome when it passed the point of no return."""
    if op.undoable == 0:
        return True
    return bool(mark and mark.turn and op.turn is not None and op.position and op.position <= mark.turn)


def awaiting_undo(journal: Sequence[Operation]) -> list[Operation]:
    """The steps with an undo that have acted, or may have, and that still stand."""
    undone, mark = undone_steps(journal), point_of_no_return(journal)
    return [
        op
        for op in journal
        if op.undoable and op.role is None and op.number not in undone
        if op.may_have_acted and not is_cleared(op, mark)
    ]


def is_by_force(error: ErrorInfo) -> bool:
    return error.message.startswith(CANCELLED_BY_FORCE.message)


def not_undone(op: Operation, why: str = "") -> str:
    return f"not undone: step {op.number} ({op.name}){why}"


def naming(error: ErrorInfo, left: Sequence[str]) -> ErrorInfo:
    """The error, with a line for each step that was `not_undone`."""
    more = [f"and {len(left) - _MOST_NAMED:,} more not undone"] if len(left) > _MOST_NAMED else []
    return dataclasses.replace(error, message="\n  ".join([error.message, *left[:_MOST_NAMED], *more]))
