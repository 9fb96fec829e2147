"""Which engine has which run in memory, and how the others get there."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from durable_cli.model.records.runs import LIVE, Claim
from durable_cli.store.database import (
    AMONG,
    BY_INDEX,
    FROM_EACH_FRONT,
    FROM_THE_FRONT,
    KNOWN_LANES,
    PRIORITY_BY_INDEX,
    Transaction,
)
from durable_cli.store.inbox import FRESH
from durable_cli.store.runs import HAS_JOURNAL, MAILED, NEW, READY_REASONS, TIMED, of_statuses
from durable_cli.store.scope import claimable

_WOKEN_AT_ONCE = 2000
_CLAIM = ", ".join("runs.id" if name == "id" else name for name in Claim._fields)
_SELECT = f"SELECT {_CLAIM} FROM runs JOIN inputs ON run = seq"
_OPERATIONS = "SELECT coalesce(max(number), 0) FROM operations WHERE operations.run = seq"
_PAYLOAD_BYTES = "SELECT coalesce(sum(size), 0) FROM payloads WHERE payloads.run = seq"
# Of so many messages at most, since a long line of signals is not loaded at once.
_MAIL_BYTES = """SELECT sum(coalesce(length(data), 0)) FROM (
    SELECT data FROM inbox WHERE inbox.run = seq AND inbox.state = 'unread' LIMIT 100) AS mail"""
_AT_LEAST = "CASE WHEN ready < {0} THEN ready ELSE {0} END"
_REASONS = ", ".join(f"({reason})" for reason in READY_REASONS)
_ASLEEP = f"wake_at IS NOT NULL {FROM_THE_FRONT}"
NEXT_WAKE = f"SELECT min(wake_at) FROM runs WHERE {_ASLEEP}"
_FIRST = "SELECT min(workflow) FROM runs INDEXED BY runs_ready WHERE ready IS NOT NULL AND ready ="
# Each is found by one seek, however long it is. As text, a lane is its reason's digit and then its workflow.
_ALL_LANES = f"""WITH RECURSIVE lanes (reason, name) AS (
                SELECT column1, ({_FIRST} column1) FROM (VALUES {_REASONS}) AS reasons UNION ALL
                SELECT reason, ({_FIRST} reason AND workflow > name) FROM lanes WHERE name IS NOT NULL)
                SELECT group_concat(reason || name, '\n') FROM lanes"""
LANES = KNOWN_LANES.format(
    f"CASE WHEN EXISTS (SELECT 1 FROM runs INDEXED BY runs_ready WHERE ready IS NOT NULL) THEN ({_ALL_LANES}) END"
)


class Lane(NamedTuple):
    """The ready runs of one workflow that are ready for one reason. An engine looks only into those that it can run."""

    reason: int
    workflow: str


class Claimant(NamedTuple):
    engine: int
    is_scoped: bool

    @property
    def scope(self) -> int | None:
        return self.engine if self.is_scoped else None

    @property
    def condition(self) -> str:
        """What a run must fit, apart from its workflow, to append to a WHERE clause."""
        return (
            f"AND (misfits IS NULL OR misfits NOT LIKE '%,{self.engine:d},%')"
            f" AND coalesce(pinned_to, {self.engine:d}) = {self.engine:d} {claimable(self.scope)}"
        )


class Candidate(NamedTuple):
    """A run that can be claimed, and what there is to load with it."""

    run: Claim
    operations: int
    payload_bytes: int
    # None if it has no unread message.
    mail_bytes: int | None


def lanes(tx: Transaction) -> list[Lane]:
    tx.move_fronts()
    return parse_lanes(tx.value(f"SELECT {LANES}"))


def parse_lanes(text: str | None) -> list[Lane]:
    return [Lane(int(each[0]), each[1:]) for each in text.split("\n")] if text else []


def first_in(
    tx: Transaction, claimant: Claimant, lanes: Sequence[Lane], count: int, least_priority: int, *, hold: bool
) -> list[int]:
    """The next runs of these lanes together: by priority, then begun work first, and then the oldest."""
    of_lane = f"""SELECT seq FROM runs INDEXED BY runs_ready
                WHERE ready IS NOT NULL AND ready = CAST(substr(lane.value, 1, 1) AS BIGINT)
                  AND workflow = substr(lane.value, 2) {FROM_THE_FRONT}
                  AND {PRIORITY_BY_INDEX} >= ?3 {claimant.condition}
                ORDER BY {PRIORITY_BY_INDEX} DESC, {BY_INDEX} LIMIT ?2 {tx.unless_held * hold}"""
    return tx.column(
        f"""SELECT seq FROM json_each(?1) AS lane CROSS JOIN runs WHERE seq IN ({FROM_EACH_FRONT.format(of_lane)})
            ORDER BY priority DESC, ready, seq LIMIT ?2""",
        tx.array([f"{reason}{workflow}" for reason, workflow in lanes]),
        count,
        least_priority,
    )


def place_of_new_run(tx: Transaction, seq: int) -> tuple[str, int]:
    """Its workflow and its priority. The workflow is empty if the run is ready for another reason."""
    sql = f"SELECT CASE WHEN ready = {NEW} THEN workflow ELSE '' END, priority FROM runs WHERE seq = ?"
    return tx.row(sql, seq)  # type: ignore[no-any-return]


def first_of_later_starts(
    tx: Transaction, claimant: Claimant, seq: int, workflow: str, priority: int, count: int
) -> list[int]:
    """The first new run of each later call to start some. The runs of one call share their time of creation."""
    last_of_call = f"""SELECT seq FROM runs INDEXED BY runs_by_creation
                       WHERE created_at = (SELECT created_at FROM runs WHERE seq = head)
                       ORDER BY {BY_INDEX} DESC LIMIT 1"""
    next_head = f"""SELECT seq FROM runs INDEXED BY runs_ready
                    WHERE ready IS NOT NULL AND ready = {NEW} AND workflow = ?2 AND {PRIORITY_BY_INDEX} = ?3
                      AND {BY_INDEX} > ({last_of_call}) {claimant.condition} ORDER BY {BY_INDEX} LIMIT 1"""
    return tx.column(
        f"""WITH RECURSIVE heads (head, place) AS (
                SELECT CAST(?1 AS BIGINT), 0 UNION ALL
                SELECT ({next_head}), place + 1 FROM heads WHERE head IS NOT NULL AND place < {count:d})
            SELECT seq FROM runs WHERE seq IN (SELECT head FROM heads WHERE place > 0) AND ready + 0 = {NEW}
            ORDER BY seq {tx.unless_held}""",
        seq,
        workflow,
        priority,
    )


def is_working_out_keys(tx: Transaction, workflow: str, *, other_than: int) -> bool:
    """Whether an engine has new runs of this singleton workflow that it has yet to put in line."""
    # Only the others' runs are read, and not by way of their workflow, which has its ended runs too.
    sql = f"""SELECT 1 FROM runs INDEXED BY runs_owned
             WHERE owner IS NOT NULL AND owner IN (SELECT id FROM engines WHERE id != ?)
               AND workflow || '' = ? AND singleton IS NULL
               AND NOT {HAS_JOURNAL} LIMIT 1"""
    return bool(tx.value(sql, other_than, workflow))


def unowned(tx: Transaction, seqs: Sequence[int], most_bytes: int) -> list[Candidate]:
    """Those of these runs, which are held, that can be claimed, or the first of them if their inputs are large.

    A run that was taken from this engine by force is left until the engine has heard of that.
    """
    rows = tx.rows_within(
        most_bytes,
        "input",
        f"""SELECT CASE WHEN began_at IS NOT NULL THEN ({_OPERATIONS}) ELSE 0 END AS operations,
                   CASE WHEN began_at IS NOT NULL THEN ({_PAYLOAD_BYTES}) ELSE 0 END AS payload_bytes,
                   ({_MAIL_BYTES}) AS mail_bytes, {_CLAIM}
            FROM json_each(?) AS given CROSS JOIN runs ON seq = CAST(given.value AS BIGINT)
            CROSS JOIN inputs ON inputs.run = seq
            WHERE owner IS NULL AND +status IN {LIVE} AND (pinned_to IS NULL OR NOT EXISTS (
                SELECT 1 FROM inbox WHERE inbox.run = seq AND fresh = 1 AND kind = 'revoke'))""",
        tx.array(seqs),
    )
    return [Candidate(Claim._make(row[3:]), *row[:3]) for row in rows]


def with_short_journals(tx: Transaction, seqs: Sequence[int], operations: int, bytes: int) -> list[int]:
    sql = f"SELECT seq FROM runs WHERE seq {AMONG} AND ({_OPERATIONS}) <= ? AND ({_PAYLOAD_BYTES}) <= ?"
    short = set(tx.column(sql, tx.array(seqs), operations, bytes))
    return [seq for seq in seqs if seq in short]


def with_status(tx: Transaction, statuses: Sequence[str], after: int, count: int) -> list[int]:
    """A page of runs to `peek` at, in one order whatever their status, so none is missed as it changes."""
    return tx.column(
        f"SELECT seq FROM {of_statuses(f'AND {BY_INDEX} > ?3')}", tx.array(statuses), count, after
    )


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
                status = CASE WHEN status = 'cancelling' THEN status ELSE 'running' END WHERE seq {AMONG}""",
            engine,
            newest.get(workflow),
            now,
            tx.array(seqs),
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
    return tx.changed(sql, engine)


def wake_due(tx: Transaction, now: int) -> bool:
    """False if there may be more of them."""
    woken = tx.changed(
        f"""UPDATE runs SET ready = {_AT_LEAST.format(TIMED)}, ready_at = wake_at, wake_at = NULL,
            delayed_until = CASE WHEN held_for = 'start' THEN wake_at END WHERE seq IN (
                SELECT seq FROM runs WHERE {_ASLEEP} AND wake_at <= ?
                ORDER BY wake_at LIMIT {_WOKEN_AT_ONCE} {tx.unless_held})""",
        now,
    )
    return woken < _WOKEN_AT_ONCE


def next_wake(tx: Transaction) -> int | None:
    return tx.value(NEXT_WAKE)  # type: ignore[no-any-return]


def resting_with_fresh_mail(tx: Transaction) -> list[int]:
    """The runs that no engine has, and that have a fresh message. They are held."""
    return tx.column(
        f"""SELECT seq FROM runs WHERE seq IN (SELECT run FROM inbox WHERE {FRESH} AND kind != 'revoke')
            AND coalesce(owner, 0) = 0 {tx.unless_held}"""
    )


def wake_for_mail(tx: Transaction, now: int, seqs: Sequence[int]) -> None:
    """A message does not move a run that waits for its start, its retry, its key or a person."""
    tx.run(
        f"""UPDATE runs SET ready = {_AT_LEAST.format(MAILED)}, wake_at = NULL, ready_at = ?
            WHERE seq {AMONG} AND owner IS NULL AND held_for IS NULL
              AND +status IN ('running', 'suspended', 'cancelling')""",
        now,
        tx.array(seqs),
    )


def wake(tx: Transaction, seqs: Collection[int]) -> None:
    tx.run(
        f"""UPDATE runs SET ready = {_AT_LEAST.format(TIMED)}, wake_at = NULL
            WHERE seq {AMONG} AND owner IS NULL AND +status IN {LIVE}""",
        tx.array(seqs),
    )


def misfits_of(tx: Transaction, seq: int) -> set[int]:
    return parse_misfits(tx.value("SELECT misfits FROM runs WHERE seq = ?", seq))


def parse_misfits(stored: str | None) -> set[int]:
    return {int(id) for id in (stored or "").split(",") if id}


def pass_on(tx: Transaction, seq: int, engine: int) -> None:
    """Leave the run to the other engines. If it has done nothing yet, it is as if this one had never had it."""
    tx.run(
        f"""UPDATE runs SET owner = NULL, ready = {TIMED}, misfits = coalesce(misfits, ',') || ?,
            version = CASE WHEN {HAS_JOURNAL} THEN version END, began_at = CASE WHEN {HAS_JOURNAL} THEN began_at END
            WHERE seq = ?""",
        f"{engine},",
        seq,
    )


def forget_misfits(tx: Transaction) -> None:
    tx.run("UPDATE runs INDEXED BY runs_with_misfits SET misfits = NULL WHERE misfits IS NOT NULL")


def pin(tx: Transaction, engine: int, seqs: Collection[int]) -> None:
    """Keep these runs for this engine. Only a run's owner takes another's pin, which is then the older one."""
    if seqs:
        sql = f"UPDATE runs SET pinned_to = ?1 WHERE seq {AMONG} AND (pinned_to IS NULL OR coalesce(owner, 0) = ?1)"
        tx.run(sql, engine, tx.array(seqs))


def unpin(tx: Transaction, engine: int, seqs: Collection[int]) -> None:
    if seqs:
        tx.run(
            f"UPDATE runs SET pinned_to = NULL WHERE pinned_to = ? AND seq {AMONG}", engine, tx.array(seqs)
        )


def unpin_all(tx: Transaction, engine: int) -> None:
    tx.run("UPDATE runs SET pinned_to = NULL WHERE pinned_to = ?", engine)
