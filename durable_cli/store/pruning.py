"""Deletes ended runs.

A run is first marked, and then taken apart from its leaves up in as many transactions as that needs. So a
prune that is killed leaves no run that looks whole and is not.
"""

from __future__ import annotations

from collections.abc import Sequence

from durable_cli.model.formats.documents import compact
from durable_cli.model.records.operations import child_topic
from durable_cli.model.records.runs import LIVE, Status
from durable_cli.store.database import Transaction
from durable_cli.store.runs import AMONG, ANY_WORKFLOW

Cursor = tuple[int, int]

# A spawn keeps its child's topic for as long as it is in a journal, because a replay or a retry may join it.
_IN_A_JOURNAL = f"EXISTS (SELECT 1 FROM operations WHERE topic = '{child_topic('')}' || runs.id {{}})"
# An engine that has yet to hear that the run was cancelled by force may still write to it.
_UNHEARD = "seq IN (SELECT run FROM inbox WHERE fresh = 1 AND kind = 'revoke')"
_OPERATIONS_FOR_EACH_RUN = 10


def count_old(tx: Transaction, status: str, before: int, workflow: str | None) -> int:
    sql = f"""SELECT count(*) FROM runs WHERE status = ?1 AND finished_at < ?2 AND (?3 IS NULL OR workflow = ?3)
              AND not_undone IS NULL AND NOT {_IN_A_JOURNAL.format("")}"""
    return int(tx.value(sql, status, before, workflow))


def mark_old(
    tx: Transaction, status: str, before: int, workflow: str | None, after: Cursor, count: int
) -> Cursor | None:
    """Look at the next old runs, and mark those that nothing needs. None once there are no more."""
    # Two queries, since many runs end in one millisecond and SQLite cannot seek to a pair within this index.
    ended = "SELECT finished_at, seq FROM runs INDEXED BY runs_by_end WHERE status = ?"
    rows = tx.rows(f"{ended} AND finished_at = ? AND seq > ? ORDER BY seq LIMIT ?", status, *after, count)
    later = f"{ended} AND finished_at > ? AND finished_at < ? ORDER BY finished_at, seq LIMIT ?"
    rows += tx.rows(later, status, after[0], before, count - len(rows))
    tx.run(
        f"""UPDATE runs SET pruned = 1 WHERE seq {AMONG} AND (?2 IS NULL OR workflow = ?2)
            AND not_undone IS NULL AND NOT {_IN_A_JOURNAL.format("")} AND NOT {_UNHEARD}
            AND NOT (EXISTS (SELECT 1 FROM runs AS child WHERE child.parent = runs.seq) AND EXISTS (
                WITH RECURSIVE tree (member, is_needed) AS (
                    SELECT runs.seq, FALSE UNION ALL
                    SELECT child.seq, child.finished_at IS NULL OR child.not_undone IS NOT NULL
                    FROM tree JOIN runs AS child ON child.parent = member WHERE NOT child.detached)
                SELECT 1 FROM tree WHERE is_needed))""",
        compact([seq for _, seq in rows]),
        workflow,
    )
    return rows[-1] if rows else None


def sweep(tx: Transaction, count: int) -> int | None:
    """Do a part of the work on marked runs. Returns how many went, or None if none is marked."""
    doomed = tx.column(
        "SELECT seq FROM runs INDEXED BY runs_pruned WHERE pruned = 1 ORDER BY seq DESC LIMIT ?", count
    )
    if not doomed:
        return None
    seqs = compact(doomed)
    if _mark_children(tx, seqs, count):
        return 0
    most = count * _OPERATIONS_FOR_EACH_RUN
    for table in ("operations", "attempts", "payloads", "inbox"):
        if (
            tx.run(
                f"DELETE FROM {table} WHERE rowid IN (SELECT rowid FROM {table} WHERE run {AMONG} LIMIT ?)",
                seqs,
                most,
            )
            == most
        ):
            return 0
    for table in ("inputs", "tags", "singletons"):
        tx.run(f"DELETE FROM {table} WHERE run {AMONG}", seqs)
    return tx.run(f"DELETE FROM runs WHERE seq {AMONG}", seqs)


def sweep_all(tx: Transaction) -> None:
    while sweep(tx, 1000) is not None:
        pass


def delete_events(tx: Transaction, before: int, count: int) -> int:
    """Only those from before every unfinished run, since a run may wait for any event since its start."""
    oldest = f"SELECT events_after FROM runs WHERE status = ? AND {ANY_WORKFLOW} ORDER BY seq LIMIT 1"
    needed = [after for status in (*LIVE, Status.BLOCKED) if (after := tx.value(oldest, status)) is not None]
    first: Sequence[tuple[int, int, bool]] = tx.rows(
        "SELECT id, at, fresh FROM events ORDER BY id LIMIT ?", count
    )
    ids = [id for id, at, fresh in first if at < before and not fresh and id <= min(needed, default=id)]
    tx.run(f"DELETE FROM event_topics WHERE event {AMONG}", compact(ids))
    return tx.run(f"DELETE FROM events WHERE id {AMONG}", compact(ids))


def give_back_space(tx: Transaction, pages: int) -> bool:
    """True if there is more."""
    # Python steps this pragma once for each call, and each step frees one page.
    for _ in range(min(pages, tx.value("PRAGMA freelist_count"))):
        tx.rows("PRAGMA incremental_vacuum(1)")
    return bool(tx.value("PRAGMA freelist_count") and tx.value("PRAGMA auto_vacuum"))


def _mark_children(tx: Transaction, parents: str, count: int) -> int:
    """A child that another run has taken up by its id is left, to be pruned by its own age."""
    return tx.run(
        f"""UPDATE runs SET pruned = 1 WHERE seq IN (
                SELECT seq FROM runs INDEXED BY runs_by_parent WHERE parent {AMONG} AND parent IS NOT NULL
                AND NOT detached AND NOT pruned AND finished_at IS NOT NULL AND NOT {_UNHEARD}
                AND NOT {_IN_A_JOURNAL.format("AND operations.run != runs.parent")} LIMIT ?)""",
        parents,
        count,
    )
