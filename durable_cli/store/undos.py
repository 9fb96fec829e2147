"""The runs that have ended with steps that they should have undone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from durable_cli.model.records.health import NotUndone
from durable_cli.store.database import AMONG, Transaction

_ANY = "FROM runs INDEXED BY runs_not_undone WHERE not_undone IS NOT NULL"


def counts_in_trees(tx: Transaction, runs: Sequence[int]) -> dict[int, int]:
    counts: Counter[int] = Counter()
    for root, _, steps in _in_trees(tx, runs):
        counts[root] += steps
    return counts


def runs_in_tree(tx: Transaction, run: int) -> list[int]:
    return [member for _, member, _ in _in_trees(tx, [run])]


def topmost_among(tx: Transaction, ids: Sequence[str]) -> list[str]:
    """Those of these runs that have such steps, in themselves or below, and no parent that is among them."""
    above = dict(
        tx.rows(
            f"""WITH RECURSIVE line (member, above) AS (
                    SELECT seq, CASE WHEN detached = 0 THEN parent END {_ANY} UNION
                    SELECT seq, CASE WHEN detached = 0 THEN parent END FROM line JOIN runs ON seq = above)
                SELECT id, (SELECT id FROM runs WHERE seq = above) FROM line JOIN runs ON seq = member"""
        )
    )
    wanted = set(ids)
    return [id for id in ids if id in above and above[id] not in wanted]


def write_off(tx: Transaction, run: int) -> None:
    if left := runs_in_tree(tx, run):
        tx.run(f"UPDATE runs SET not_undone = NULL WHERE seq {AMONG}", tx.array(left))


def outstanding(tx: Transaction, limit: int) -> tuple[list[NotUndone], int]:
    """The first of those runs, and how many there are."""
    rows = tx.rows(f"SELECT id, workflow, not_undone {_ANY} LIMIT ?", limit)
    return [NotUndone(*row) for row in rows], tx.value(f"SELECT count(*) {_ANY}")


def _in_trees(tx: Transaction, roots: Sequence[int]) -> list[tuple[int, int, int]]:
    """Among these runs and their attached descendants, each that has such steps: its root, itself, and how many."""
    return tx.rows(
        f"""WITH RECURSIVE tree (root, member, steps) AS (
                SELECT seq, seq, not_undone FROM runs WHERE seq {AMONG} AND EXISTS (SELECT 1 {_ANY}) UNION ALL
                SELECT root, seq, not_undone FROM tree CROSS JOIN runs ON parent = member WHERE detached = 0)
            SELECT root, member, steps FROM tree WHERE steps IS NOT NULL""",
        tx.array(roots),
    )
