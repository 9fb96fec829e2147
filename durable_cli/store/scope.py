"""The runs that a temporary engine may touch: the awaited ones, and all that they wait on.

The scope is a table of the engine's own connection, and goes with it.
"""

from __future__ import annotations

from collections.abc import Sequence

from durable_cli.model.formats.documents import compact
from durable_cli.store.database import Transaction


def within_scope(scoped: bool, run: str = "seq") -> str:
    """A condition to append to a WHERE clause."""
    return f"AND +{run} IN temp.scope" if scoped else ""


def widen(tx: Transaction, ids: Sequence[str]) -> None:
    """Add these runs, their attached children, the runs they join and those ahead of them for a key."""
    tx.run("CREATE TEMP TABLE IF NOT EXISTS scope (run INTEGER PRIMARY KEY)")
    tx.run(
        """WITH RECURSIVE needed (run) AS (
               SELECT seq FROM runs WHERE id IN (SELECT value FROM json_each(?))
               UNION SELECT seq FROM needed JOIN runs ON parent = needed.run
                     WHERE NOT detached AND finished_at IS NULL
               UNION SELECT seq FROM needed JOIN operations USING (run) JOIN runs ON id = json_extract(input, '$')
                     WHERE kind = 'join' AND topic IS NOT NULL
               UNION SELECT (SELECT run FROM singletons WHERE key = ours.key ORDER BY holds DESC, run LIMIT 1)
                     FROM needed JOIN singletons AS ours USING (run)
           )
           INSERT OR IGNORE INTO temp.scope (run) SELECT run FROM needed""",
        compact(ids),
    )


def key_holders(tx: Transaction) -> list[str]:
    """The runs outside the scope that hold a key for which a run inside it waits."""
    return tx.column(
        """SELECT id FROM singletons AS holder JOIN runs ON seq = holder.run
           WHERE holder.holds AND holder.run NOT IN temp.scope AND EXISTS (
               SELECT 1 FROM singletons WHERE key = holder.key AND +run IN temp.scope)"""
    )
