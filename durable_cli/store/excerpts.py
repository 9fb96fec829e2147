"""Reads parts of a journal, for people, so that the work is bounded however long it is."""

from __future__ import annotations

import re
from typing import NamedTuple

from durable_cli.model.records.operations import Operation
from durable_cli.store import payloads
from durable_cli.store.database import Transaction
from durable_cli.store.operations import SELECT

SHORT = 2000
_IS_ITEM = "item IS NOT NULL AND kind != 'spawn' AND turn IS NOT NULL"


class Part(NamedTuple):
    """The first `limit` operations past number `after`, of those that have `status` and are items of `fan`."""

    after: int
    limit: int
    fan: int | None = None
    status: str | None = None


def page(tx: Transaction, run: int, part: Part, longest: int | None) -> list[Operation]:
    condition = (
        f"number > ?2 AND ((parent = ?4 AND {_IS_ITEM}) OR ?4 IS NULL) AND (status = ?5 OR ?5 IS NULL)"
    )
    return _read(tx, longest, f"WHERE run = ?1 AND {condition} ORDER BY number LIMIT ?3", run, *part)


def outline(
    tx: Transaction, run: int, first: int, last: int, longest: int | None
) -> tuple[list[Operation], int]:
    """The first and last operations, leaving out fans' items and joins, and how many lie between them."""
    where = "WHERE run = ? AND item IS NULL AND kind != 'join'"
    head = _read(tx, longest, f"{where} ORDER BY number LIMIT ?", run, first + last + 1)
    if len(head) <= first + last:
        return head, 0
    tail = _read(tx, longest, f"{where} ORDER BY number DESC LIMIT ?", run, last)
    return head[:first] + tail[::-1], tx.value(f"SELECT count(*) FROM operations {where}", run) - first - last


def fan_counts(tx: Transaction, run: int) -> list[tuple[int, str, int, int | None]]:
    """For each fan and status: the number of items, and the latest end."""
    sql = f"SELECT parent, status, count(*), max(ended_at) FROM operations WHERE run = ? AND {_IS_ITEM} GROUP BY 1, 2"
    return tx.rows(sql, run)


def undone(tx: Transaction, run: int, after: int) -> set[int]:
    """The numbers of the steps whose undo, somewhere past number `after`, has completed."""
    sql = "SELECT parent FROM operations WHERE run = ? AND number > ? AND role = 'undo' AND status = 'completed'"
    return set(tx.column(sql, run, after))


def _read(tx: Transaction, longest: int | None, clauses: str, *parameters: object) -> list[Operation]:
    """Inputs and outputs are cut off after `longest` characters."""
    select = re.sub(r"\b(input|output)\b", rf"substr(\1, 1, {longest:d})", SELECT) if longest else SELECT
    ops = [Operation(*row) for row in tx.rows(f"{select} {clauses}", *parameters)]
    if longest:
        payloads.fill_in_excerpts(tx, ops, longest)
    else:
        payloads.fill_in(tx, ops)
    return ops
