"""The runs that have ended with steps that they should have undone."""

from __future__ import annotations

from collections.abc import Sequence

from durable_cli.model.formats.documents import compact
from durable_cli.model.records.health import NotUndone
from durable_cli.store.database import Transaction
from durable_cli.store.runs import AMONG

_ANY = "FROM runs INDEXED BY runs_not_undone WHERE not_undone IS NOT NULL"


def count_in_tree(tx: Transaction, run: int) -> int:
    return sum(_in_tree(tx, run).values())


def runs_in_tree(tx: Transaction, run: int) -> list[int]:
    return list(_in_tree(tx, run))


def topmost_among(tx: Transaction, ids: Sequence[str]) -> list[str]:
    """Those of these runs that have such steps, in themselves or below, and no parent that is among them."""
    above = dict(
        tx.rows(
            f"""WITH RECURSIVE line (member, above) AS (
                    SELECT seq, iif(detached, NULL, parent) {_ANY} UNION
                    SELECT seq, iif(detached, NULL, parent) FROM line JOIN runs ON seq = above)
                SELECT id, (SELECT id FROM runs WHERE seq = above) FROM line JOIN runs ON seq = member"""
        )
    )
    wanted = set(ids)
    return [id for id in ids if id in above and above[id] not in wanted]


def write_off(tx: Transaction, run: int) -> None:
    if left := runs_in_tree(tx, run):
        tx.run(f"UPDATE runs SET not_undone = NULL WHERE seq {AMONG}", compact(left))


def outstanding(tx: Transaction, limit: int) -> tuple[list[NotUndone], int]:
    """The first of those runs, and how many there are."""
    rows = tx.rows(f"SELECT id, workflow, not_undone {_ANY} LIMIT ?", limit)
    return [NotUndone(*row) for row in rows], tx.value(f"SELECT count(*) {_ANY}")


def _in_tree(tx: Transaction, run: int) -> dict[int, int]:
    """Among this run and its attached descendants: each that has such steps, and how many."""
    if not tx.value(f"SELECT 1 {_ANY} LIMIT 1"):
        return {}
    rows = tx.rows(
        """WITH RECURSIVE tree (member, steps) AS (
               SELECT seq, not_undone FROM runs WHERE seq = ? UNION ALL
               SELECT seq, not_undone FROM tree JOIN runs ON parent = member WHERE NOT detached)
           SELECT member, steps FROM tree WHERE steps IS NOT NULL""",
        run,
    )
    return dict(rows)
