"""Lays out a run's operations, and its children's, on one time axis. Places are shares of it, from 0 to 1."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import NamedTuple

from durable_cli.model.display import wording
from durable_cli.model.records.inspections import Entry, Inspection
from durable_cli.model.records.operations import Kind, Operation, State

# So that an operation that took no time can be seen.
_NARROWEST = 0.006
_MOST_ATTEMPTS_DRAWN = 20


class Bar(NamedTuple):
    """`look` is a status, or `wait` for time in which nothing ran."""

    look: str
    left: float
    width: float


class Row(NamedTuple):
    entry: Entry
    run_id: str
    depth: int
    status: str
    took: int
    bars: list[Bar]
    # How many operations are left out before this one, and the number of the last that is not.
    gap: tuple[int, int] | None


class Waterfall(NamedTuple):
    rows: list[Row]
    length: int


def lay_out(inspection: Inspection, now: int) -> Waterfall:
    found = list(_walk(inspection, 0))
    spans = [wording.span_of(of.entries[index], of.run, now) for of, index, _ in found]
    first = min((start for start, _ in spans), default=0)
    length = max((end for _, end in spans), default=0) - first

    def bar(look: str, start: int, end: int) -> Bar:
        width = max((end - start) / (length or 1), _NARROWEST)
        return Bar(look, max(min((start - first) / (length or 1), 1 - width), 0), width)

    rows = []
    for (of, index, depth), (start, end) in zip(found, spans, strict=True):
        entry = of.entries[index]
        status = wording.status_of(entry, of.run)
        bars = [bar(*stretch) for stretch in _stretches(entry, status, start, end)]
        gap = (of.omitted, of.entries[index - 1].op.number) if of.omitted and index == of.omitted_at else None
        rows.append(Row(entry, of.run.run_id, depth, status, end - start, bars, gap))
    return Waterfall(rows, length)


def child_id(op: Operation) -> str | None:
    """The run that an operation started or waits for."""
    stored = {Kind.SPAWN: op.output, Kind.JOIN: op.input}.get(op.kind)
    try:
        return stored and str(json.loads(stored))
    except ValueError:  # cut short
        return None


def _walk(inspection: Inspection, depth: int) -> Iterator[tuple[Inspection, int, int]]:
    for index, entry in enumerate(inspection.entries):
        yield inspection, index, depth
        if entry.child:
            yield from _walk(entry.child, depth + 1)


def _stretches(entry: Entry, status: str, start: int, end: int) -> Iterator[tuple[str, int, int]]:
    """A step that was tried again is a wait with its attempts on top."""
    op = entry.op
    if op.kind in (Kind.TIMER, Kind.RECEIVE) or op.status in (State.PENDING, State.QUEUED):
        yield "wait", start, end
    elif not entry.attempts:
        yield status, start, end
    else:
        yield "wait", start, end
        for attempt in entry.attempts[-_MOST_ATTEMPTS_DRAWN:]:
            began = attempt.started_at or start
            yield State.FAILED, began, attempt.ended_at or began
        if op.attempts > entry.attempts[-1].attempt:
            yield status, op.started_at or start, end
