"""Inspects a run with one page of its journal."""

from __future__ import annotations

from durable_cli.actions.find import find_run
from durable_cli.actions.inspect import _inspection
from durable_cli.model.inspections import Inspection
from durable_cli.store import journal_pages
from durable_cli.store.database import Transaction
from durable_cli.store.journal_pages import Part


def browse(tx: Transaction, id: str, part: Part, longest: int | None = None) -> tuple[Inspection, int | None]:
    """Also returns the `after` of the next page, if there is one."""
    run = find_run(tx, id)
    ops = journal_pages.page(tx, run.seq, part._replace(limit=part.limit + 1), longest)
    inspection = _inspection(tx, run, ops[: part.limit], 0)
    undone = journal_pages.undone(tx, run.seq, part.after)
    for entry in inspection.entries:
        entry.undone = entry.op.number in undone
    return inspection, ops[part.limit - 1].number if len(ops) > part.limit else None
