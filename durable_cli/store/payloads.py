"""The `payloads` table: the large texts that operations refer to."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from durable_cli.model.formats.documents import compact
from durable_cli.model.formats.payloads import MARK, Payload, Payloads, Reference
from durable_cli.model.records.operations import Operation
from durable_cli.store.database import AMONG, Transaction


def insert(tx: Transaction, payloads: Sequence[tuple[int, Payload]]) -> None:
    rows = [
        (run, p.id, p.base and p.base.id, p.weight, len(p.data), p.base and compact(p.pieces), p.data)
        for run, p in payloads
    ]
    # One at a time: a prepared statement goes on holding a copy of whatever was last bound to it.
    for row in rows:
        tx.run(
            "INSERT INTO payloads (run, id, base, weight, size, pieces, data) VALUES (?, ?, ?, ?, ?, ?, ?)",
            *row,
        )


def attach(tx: Transaction, ops: Sequence[Operation]) -> None:
    """Load what these operations of one run refer to, so that `Payloads.read` can give their texts."""
    holders = _holders(ops)
    if not holders:
        return
    rows = tx.rows(
        """WITH RECURSIVE needed (id) AS (
               SELECT CAST(value AS BIGINT) FROM json_each(?2) AS given
               UNION SELECT base FROM needed JOIN payloads ON run = ?1 AND payloads.id = needed.id)
           SELECT payloads.id, base, pieces, data, weight
           FROM needed CROSS JOIN payloads ON run = ?1 AND payloads.id = needed.id""",
        ops[0].run,
        tx.array(holders),
    )
    found = {
        id: Payload(id, None, json.loads(pieces or "[]"), data, weight)
        for id, _, pieces, data, weight in rows
    }
    for id, base, *_ in rows:
        found[id].base = found.get(base)
    for id, places in holders.items():
        for op, field in places:
            setattr(op, field, Reference.to(found[id]))


def fill_in(tx: Transaction, ops: Sequence[Operation]) -> None:
    """Put the whole texts in place of their references, for showing."""
    attach(tx, ops)
    texts = Payloads()
    for op in ops:
        op.input, op.output = texts.read(op.input), op.output and texts.read(op.output)
        op.first_input = op.first_input and texts.read(op.first_input)


def fill_in_excerpts(tx: Transaction, ops: Sequence[Operation], longest: int) -> None:
    """Like `fill_in`, with the start of each text. Of one that is stored as a difference, it is what is new."""
    holders = _holders(ops)
    sql = f"SELECT id, pieces, substr(data, 1, {longest:d}) FROM payloads WHERE run = ? AND id {AMONG}"
    for id, pieces, data in tx.rows(sql, ops[0].run, tx.array(holders)) if holders else ():
        excerpt = "".join(_with_gaps(json.loads(pieces), data))[:longest] if pieces else data
        for op, field in holders[id]:
            setattr(op, field, excerpt)


def _with_gaps(pieces: Sequence[int], new: str) -> Iterator[str]:
    at = 0
    for length in pieces[::3]:
        if length or not at:
            yield f"{new[at : at + length]}…as before…"
        at += length
    yield new[at:]


def _holders(ops: Iterable[Operation]) -> dict[int, list[tuple[Operation, str]]]:
    holders = defaultdict(list)
    for op in ops:
        for field, held in (("input", op.input), ("output", op.output), ("first_input", op.first_input)):
            if held and held[0] == MARK:
                holders[int(held[1:])].append((op, field))
    return holders
