"""Says why a run cannot go on with today's code."""

from __future__ import annotations

from collections.abc import Sequence

from durable_cli.model.formats.documents import compact, loads
from durable_cli.model.problems import InvalidValue, NotFound
from durable_cli.model.records.failures import ErrorInfo
from durable_cli.model.records.operations import Kind, Operation, kind_in_words
from durable_cli.model.records.runs import Block, blockage
from durable_cli.model.times import describe, iso
from durable_cli.replay.journal import MOST_SHOWN, Mismatch, Refused, Renamed, Repeated
from durable_cli.replay.requests import Request

_LONGEST_ARGUMENTS = 160


def mismatch_error(mismatch: Mismatch, location: str, body_ended: str | None) -> ErrorInfo:
    """`body_ended` says how the body ended, if it has."""
    recorded, requested = mismatch.recorded, [each for each in mismatch.requested if each.role is None]
    asked = {(each.kind, each.name) for each in requested}
    changed = [op for op in recorded if (op.kind, op.name) in asked and op.kind in (Kind.STEP, Kind.SPAWN)]
    details = {
        "recorded": _listed(recorded) or "nothing more",
        "requested": _listed(requested) or body_ended or "nothing",
        "location": location,
        "changed_arguments": any(op.may_have_acted for op in changed),
        # Without arguments, so that runs which block for the same edit can be counted together.
        "cause": f"recorded {_named(recorded) or 'nothing more'}, requested "
        + ("other arguments" if changed else _named(requested) or body_ended or "nothing"),
    }
    message = (
        "the code no longer does what this run recorded\n"
        f"  recorded:  {details['recorded']}\n  requested: {details['requested']}\n  at {location}"
    )
    message += f"\n  {mismatch.note}" if mismatch.note else ""
    if isinstance(mismatch, Repeated):
        details["renamed"] = True
    if isinstance(mismatch, Refused):
        details["denied_by"] = recorded[0].number
    if isinstance(mismatch, Renamed):
        old, new, details["renamed"] = recorded[0].name, requested[0].name, True
        message += f"\n  {old} may have had an effect, and the workflow no longer seems to call it"
        if recorded[0].kind == requested[0].kind:
            message += f"\n  if {new} is its new name, keep the old one with name={old!r}, and reload"
        message += (
            f"\n  if {new} does its work in another way, keep the old call behind ctx.patched, and reload"
            f"\n  if {new} is other work, retry with --changed redo"
        )
    return blockage(Block.MISMATCH, message, details, recorded[0].name if recorded else None)


def changed_answer_error(op: Operation, is_refused: bool, location: str, *, is_retry: bool) -> ErrorInfo:
    was, now = ("replied to", "refuses") if is_refused else ("refused", "replies to")
    cause = f"the run {was} a request {op.name}, and {'its retry' if is_retry else 'the code'} now {now} it"
    way_out = (
        f"retry with --from {op.number}, and have it and the later requests sent again"
        if is_retry
        else "keep the old rule behind ctx.patched, and reload"
    )
    message = (
        f"{cause}\n  at {location}\n  {way_out}"
        "\n  or retry with --changed redo to go by the new answer, though its sender was told otherwise"
    )
    return blockage(Block.MISMATCH, message, {"location": location, "cause": cause, "changed_answer": True})


def unknown_workflow_error(unknown: NotFound) -> ErrorInfo:
    return blockage(Block.UNKNOWN_WORKFLOW, unknown.message, {"cause": unknown.message})


def unknown_child_error(unknown: NotFound, location: str) -> ErrorInfo:
    message = f"its engine has not loaded the child that it starts: {unknown.message}\n  at {location}"
    return blockage(Block.UNKNOWN_WORKFLOW, message, {"location": location, "cause": unknown.message})


def unreadable_error(what: str, problem: str, location: str) -> ErrorInfo:
    details = {"location": location, "cause": f"{what} no longer fits its type"}
    return blockage(Block.UNREADABLE, f"{what} {problem}\n  at {location}", details)


def unreadable_input_error(location: str, problem: InvalidValue) -> ErrorInfo:
    return unreadable_error("the run's input", problem.message, location)


def stuck_error(reason: str, location: str) -> ErrorInfo:
    return blockage(Block.STUCK, f"{reason}\n  at {location}", {"location": location, "cause": reason})


def _named(operations: Sequence[Operation | Request]) -> str:
    return ", ".join(dict.fromkeys(f"{kind_in_words(op.kind, op.input)} {op.name}" for op in operations))


def _listed(operations: Sequence[Operation | Request]) -> str:
    more = [f"and {len(operations) - MOST_SHOWN:,} more"] if len(operations) > MOST_SHOWN else []
    return "; ".join([*map(_as_code, operations[:MOST_SHOWN]), *more])


def _as_code(op: Operation | Request) -> str:
    input = loads(op.input)
    if op.kind == Kind.TIMER:
        return f"{op.name} {describe(input['ms']) if 'ms' in input else 'until ' + str(iso(input['until']))}"
    fields = input.items() if isinstance(input, dict) else ()
    arguments = ", ".join(f"{name}={compact(value)}" for name, value in fields)
    if len(arguments) > _LONGEST_ARGUMENTS:
        arguments = arguments[:_LONGEST_ARGUMENTS] + "..."
    return f"{op.role or kind_in_words(op.kind, op.input)} {op.name}({arguments})"
