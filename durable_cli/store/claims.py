"""Which engine has which run in memory, and how the others get there."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from durable_cli.model.formats.documents import compact
from durable_cli.model.records.runs import LIVE, Claim
from durable_cli.store.database import Transaction
from durable_cli.store.runs import AMONG, ANY_WORKFLOW, MAILED, READY_REASONS, TIMED
from durable_cli.store.scope import within_scope

_WOKEN_AT_ONCE = 2000
_SELECT = f"SELECT {', '.join(Claim._fields)} FROM runs JOIN inputs ON run = seq"
_REASONS = ", ".join(f"({reason})" for reason in READY_REASONS)


class Lane(NamedTuple):
    """The ready runs of one workflow that are ready for one reason. An engine looks only into those that it can run."""

    reason: int
    workflow: str


class Claimant(NamedTuple):
    engine: int
    is_scoped: bool

    @property
    def condition(self) -> str:
        """What a run must fit, apart from its workflow, to append to a WHERE clause."""
        return (
            f"AND (misfits IS NULL OR NOT instr(misfits, ',{self.engine:d},'))"
            f" AND coalesce(pinned_to, {self.engine:d}) = {self.engine:d} {within_scope(self.is_scoped)}"
        )


def lanes(tx: Transaction) -> list[Lane]:
    """Each is found by one seek, however long it is."""
    first = "SELECT min(workflow) FROM runs INDEXED BY runs_ready WHERE ready IS NOT NULL AND ready ="
    rows = tx.rows(
        f"""WITH RECURSIVE lanes (reason, name) AS (
                SELECT column1, ({first} column1) FROM (VALUES {_REASONS}) UNION ALL
                SELECT reason, ({first} reason AND workflow > name) FROM lanes WHERE name IS NOT NULL)
            SELECT reason, name FROM lanes WHERE name IS NOT NULL"""
    )
    return [Lane(*row) for row in rows]


def first_in(
    tx: Transaction, claimant: Claimant, lanes: Sequence[Lane], count: int, least_priority: int
) -> list[int]:
    """The next runs of these lanes together: by priority, then begun work first, and then the oldest."""
    return tx.column(
        f"""SELECT seq FROM json_each(?1) AS lane CROSS JOIN runs WHERE seq IN (
                SELECT seq FROM runs INDEXED BY runs_ready
                WHERE ready IS NOT NULL AND ready = json_extract(lane.value, '$[0]')
                  AND workflow = json_extract(lane.value, '$[1]') AND priority >= ?3 {claimant.condition}
                ORDER BY priority DESC, seq LIMIT ?2)
            ORDER BY priority DESC, ready, seq LIMIT ?2""",
        compact(lanes),
        count,
        least_priority,
    )


def is_working_out_keys(tx: Transaction, workflow: str, *, other_than: int) -> bool:
    """Whether an engine has new runs of this singleton workflow that it has yet to put in line."""
    sql = """SELECT 1 FROM runs INDEXED BY runs_owned
             WHERE owner IS NOT NULL AND owner NOT IN (0, ?) AND workflow = ? AND singleton IS NULL
               AND NOT EXISTS (SELECT 1 FROM operations WHERE run = seq) LIMIT 1"""
    return bool(tx.value(sql, other_than, workflow))


def unowned(tx: Transaction, seqs: Sequence[int], most_bytes: int) -> list[Claim]:
    """Those of these runs that can be claimed, in this order, or the first of them if their inputs are large."""
    columns = ", ".join(f"runs.{name}" if name == "id" else name for name in Claim._fields)
    sql = f"""SELECT {columns} FROM json_each(?) AS given CROSS JOIN runs ON seq = given.value
              CROSS JOIN inputs ON run = seq WHERE owner IS NULL AND +status IN {LIVE}"""
    found = []
    with contextlib.closing(tx.execute(sql, (compact(seqs),))) as rows:
        for row in rows:
            found.append(Claim._make(row))
            if (most_bytes := most_bytes - len(row[-1])) < 0:
                break
    return found


def with_short_journals(tx: Transaction, seqs: Sequence[int], operations: int, bytes: int) -> list[int]:
    return tx.column(
        """SELECT value FROM json_each(?)
           WHERE coalesce((SELECT max(number) FROM operations WHERE run = value), 0) <= ?
             AND (SELECT total(size) FROM payloads WHERE run = value) <= ?""",
        compact(seqs),
        operations,
        bytes,
    )


def with_status(tx: Transaction, statuses: Sequence[str], after: int, count: int) -> list[int]:
    """A page of runs to `peek` at, in one order whatever their status, so none is missed as it changes."""
    sql = f"SELECT seq FROM runs INDEXED BY runs_by_status WHERE status = ? AND {ANY_WORKFLOW} AND seq > ?"
    sql += " ORDER BY seq LIMIT ?"
    return sorted(seq for status in statuses for seq in tx.column(sql, status, after, count))[:count]


def peek(tx: Transaction, seq: int) -> Claim | None:
    row = tx.row(f"{_SELECT} WHERE seq = ?", seq)
    return Claim(*row) if row else None


def claim(tx: Transaction, now: int, engine: int, runs: Sequence[Claim], newest: Mapping[str, int]) -> None:
    """Own these runs. One that has no version yet takes its workflow's newest, and begins now."""
    by_workflow = defaultdict(list)
    for run in runs:
        by_workflow[run.workflow].append(run.seq)
    for workflow, seqs in by_workflow.items():
        tx.run(
            f"""UPDATE runs SET owner = ?, ready = NULL, ready_at = NULL, wake_at = NULL, held_for = NULL,
                version = coalesce(version, ?),
                began_at = coalesce(began_at, ?3), timed_from = coalesce(timed_from, ?3),
                status = iif(status = 'cancelling', status, 'running') WHERE seq {AMONG}""",
            engine,
            newest.get(workflow),
            now,
            compact(seqs),
        )


def release(tx: Transaction, releases: Sequence[tuple[int, int | None, int | None]]) -> None:
    """Let go of runs. Takes each with the time of its next timer, and why it is ready, if it is."""
    tx.run_for(
        """UPDATE runs SET owner = NULL, wake_at = new.column2, ready = new.column3
           FROM (VALUES ...) AS new WHERE seq = new.column1""",
        releases,
    )


def release_all(tx: Transaction, engine: int) -> int:
    """Their timers and messages were in the engine's memory, so each is woken."""
    sql = f"UPDATE runs INDEXED BY runs_owned SET owner = NULL, ready = {TIMED} WHERE owner IS NOT NULL AND owner = ?"
    return tx.run(sql, engine)


def wake_due(tx: Transaction, now: int) -> None:
    tx.run(
        f"""UPDATE runs SET ready = min(coalesce(ready, {TIMED}), {TIMED}), ready_at = wake_at, wake_at = NULL
            WHERE seq IN (SELECT seq FROM runs WHERE wake_at <= ? ORDER BY wake_at LIMIT {_WOKEN_AT_ONCE})""",
        now,
    )


def wake_for_fresh_mail(tx: Transaction, now: int) -> None:
    """A message does not move a run that waits for its start, its retry, its key or a person."""
    tx.run(
        f"""UPDATE runs SET ready = min(coalesce(ready, {MAILED}), {MAILED}), wake_at = NULL, ready_at = ?
            WHERE seq IN (SELECT run FROM inbox WHERE fresh = 1) AND owner IS NULL AND held_for IS NULL
              AND +status IN ('running', 'suspended', 'cancelling')""",
        now,
    )


def wake(tx: Transaction, seqs: Sequence[int]) -> int:
    return tx.run(
        f"""UPDATE runs SET ready = min(coalesce(ready, {TIMED}), {TIMED}), wake_at = NULL
            WHERE seq {AMONG} AND owner IS NULL AND +status IN {LIVE}""",
        compact(seqs),
    )


def misfits_of(tx: Transaction, seq: int) -> set[int]:
    return parse_misfits(tx.value("SELECT misfits FROM runs WHERE seq = ?", seq))


def parse_misfits(stored: str | None) -> set[int]:
    return {int(id) for id in (stored or "").split(",") if id}


def pass_on(tx: Transaction, seq: int, engine: int) -> None:
    """Leave the run to the other engines. If it has done nothing yet, it is as if this one had never had it."""
    begun = "EXISTS (SELECT 1 FROM operations WHERE run = seq)"
    tx.run(
        f"""UPDATE runs SET owner = NULL, ready = {TIMED}, misfits = coalesce(misfits, ',') || ? || ',',
            version = iif({begun}, version, NULL), began_at = iif({begun}, began_at, NULL) WHERE seq = ?""",
        engine,
        seq,
    )


def forget_misfits(tx: Transaction) -> None:
    tx.run("UPDATE runs INDEXED BY runs_with_misfits SET misfits = NULL WHERE misfits IS NOT NULL")


def pin(tx: Transaction, engine: int, seqs: Iterable[int]) -> None:
    """Keep these runs, and no others, for this engine."""
    tx.run("UPDATE runs SET pinned_to = NULL WHERE pinned_to = ?", engine)
    tx.run(f"UPDATE runs SET pinned_to = ? WHERE seq {AMONG}", engine, compact(list(seqs)))


def pin_to_owner(tx: Transaction, seq: int) -> None:
    tx.run("UPDATE runs SET pinned_to = owner WHERE seq = ?", seq)
