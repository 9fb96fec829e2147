"""Reads a journal a page at a time, for readers that must do bounded work however long it is."""

from __future__ import annotations

import dataclasses
from typing import NamedTuple

from durable_cli.model.operations import Operation
from durable_cli.store.database import Transaction

_COLUMNS = [field.name for field in dataclasses.fields(Operation)]


class Part(NamedTuple):
    """The first `limit` operations past number `after`, of those that have `status` and are items of `fan`."""

    after: int
    limit: int
    fan: int | None = None
    status: str | None = None


def page(tx: Transaction, run: int, part: Part, longest: int | None) -> list[Operation]:
    """Inputs and outputs are cut off after `longest` characters."""
    columns = (
        f"substr({name}, 1, {longest:d})" if longest and name in ("input", "output") else name
        for name in _COLUMNS
    )
    rows = tx.rows(
        f"""SELECT {", ".join(columns)} FROM operations WHERE run = ?1 AND number > ?2
            AND (?4 IS NULL OR (parent = ?4 AND item IS NOT NULL AND kind != 'spawn' AND turn IS NOT NULL))
            AND (?5 IS NULL OR status = ?5) ORDER BY number LIMIT ?3""",
        run,
        *part,
    )
    return [Operation(*row) for row in rows]


def undone(tx: Transaction, run: int, after: int) -> set[int]:
    """The numbers of the steps whose undo, somewhere past number `after`, has completed."""
    sql = "SELECT parent FROM operations WHERE run = ? AND number > ? AND role = 'undo' AND status = 'completed'"
    return set(tx.column(sql, run, after))
