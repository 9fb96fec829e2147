"""Puts together what there is to know about a run."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence

from durable_cli.actions.find import find_run
from durable_cli.actions.retrying.standing_work import child_of
from durable_cli.model.records.inspections import Entry, FanSummary, Inspection
from durable_cli.model.records.operations import FAN, Kind, Operation, State, key_of
from durable_cli.model.records.undos import undone_steps
from durable_cli.store import excerpts, inbox, listing, operations, runs
from durable_cli.store.database import Transaction
from durable_cli.store.payloads import fill_in

_FIRST, _LAST = 15, 45
_FAILED_ITEMS = 10
_DEEPEST_CHILD = 4
_MOST_OPENED_CHILDREN = 8
_MOST_MESSAGES = 100


def inspect(tx: Transaction, run: runs.Head) -> Inspection:
    """The whole journal, with whole payloads."""
    journal = operations.journal(tx, run.seq)
    fill_in(tx, journal)
    return _inspection(tx, run, journal, 0)


def summarize(tx: Transaction, run: runs.Head, depth: int = 0, *, everything: bool = False) -> Inspection:
    """What fits on a screen, with the tree of children. `everything` leaves out nothing but fans' items."""
    first, last = (2**31, 0) if everything else (_FIRST, _LAST) if depth == 0 else (3, 7)
    inspection = _inspection(
        tx,
        run,
        *excerpts.outline(tx, run.seq, first, last, None if everything else excerpts.SHORT),
        payloads=depth == 0,
    )
    inspection.omitted_at = first
    _add_outcomes(tx, run, inspection.entries)
    spawns = [entry for entry in inspection.entries if entry.child]
    if depth < _DEEPEST_CHILD and len(spawns) <= _MOST_OPENED_CHILDREN >> depth:
        for entry in spawns:
            entry.child = summarize(tx, find_run(tx, child_of(entry.op)), depth + 1)
    return inspection


def browse(
    tx: Transaction, id: str, part: excerpts.Part, longest: int | None = None
) -> tuple[Inspection, int | None]:
    """One page of the journal, and the `after` of the next page if there is one."""
    run = find_run(tx, id)
    ops = excerpts.page(tx, run.seq, part._replace(limit=part.limit + 1), longest)
    inspection = _inspection(tx, run, ops[: part.limit], 0)
    _add_outcomes(tx, run, inspection.entries)
    return inspection, ops[part.limit - 1].number if len(ops) > part.limit else None


def _inspection(
    tx: Transaction, run: runs.Head, ops: Sequence[Operation], omitted: int, *, payloads: bool = True
) -> Inspection:
    attempts = defaultdict(list)
    for attempt in operations.attempts_of(tx, run.seq, [op.number for op in ops if op.attempts]):
        attempts[attempt.number].append(attempt)
    for op in ops:
        if op.first_input and op.status == State.COMPLETED:  # its result came of those arguments
            op.input = op.first_input
    undone = undone_steps(ops)
    entries = [Entry(op, key_of(run.seed, op.number), attempts[op.number], op.number in undone) for op in ops]
    whole = (listing.whole if payloads else listing.brief)(tx, [run.id])[run.id]
    location = listing.location_of(tx, run.seq)
    return Inspection(whole, entries, omitted, location, inbox.undelivered(tx, run.seq, _MOST_MESSAGES))


def _add_outcomes(tx: Transaction, run: runs.Head, entries: Sequence[Entry]) -> None:
    """What a row's status depends on besides its own operation: its undo, its child or its items."""
    if entries:
        undone = excerpts.undone(tx, run.seq, entries[0].op.number)
        spawns = [entry for entry in entries if entry.op.kind == Kind.SPAWN and entry.op.output]
        children = listing.brief(tx, [child_of(entry.op) for entry in spawns]) if spawns else {}
        for entry in entries:
            entry.undone = entry.op.number in undone
        for entry in spawns:
            if child := children.get(child_of(entry.op)):
                entry.child = Inspection(child, [])
        _sum_up_fans(tx, run, entries, has_undos=bool(undone))


def _sum_up_fans(tx: Transaction, run: runs.Head, entries: Sequence[Entry], *, has_undos: bool) -> None:
    fans = {}
    for entry in entries:
        if (entry.op.kind, entry.op.name) == (Kind.MARK, FAN):
            header = json.loads(entry.op.input)
            entry.fan = FanSummary(header["target"], header["items"], is_spare=entry.op.turn is None)
            fans[entry.op.number] = entry.fan
    for number, status, is_spare, count, ended_at in excerpts.fan_counts(tx, run.seq) if fans else ():
        if (fan := fans.get(number)) and (fan.is_spare or not is_spare):
            fan.counts[status] = fan.counts.get(status, 0) + count
            fan.ended_at = max(fan.ended_at or 0, ended_at or 0) or None
            if status == State.FAILED:
                failed = excerpts.Part(number, _FAILED_ITEMS, number, State.FAILED)
                fan.failed = excerpts.page(tx, run.seq, failed, excerpts.SHORT)
    for number, is_spare, count in excerpts.undone_items(tx, run.seq) if fans and has_undos else ():
        if (fan := fans.get(number)) and (fan.is_spare or not is_spare):
            fan.undone += count
