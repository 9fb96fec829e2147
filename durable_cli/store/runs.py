"""The life of a run in the `runs` table: created, ended, reopened."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from durable_cli.model.formats.documents import compact
from durable_cli.model.records.runs import Ending, NewRun, RetryScope, Status
from durable_cli.store.database import Transaction
from durable_cli.store.scope import within_scope

# Why a run is ready. The first three are woken: they may need no slot, so they do not wait for room in the line.
CANCELLED, MAILED, TIMED, RESUMED, NEW = READY_REASONS = range(1, 6)
WOKEN = (CANCELLED, MAILED, TIMED)
AMONG = "IN (SELECT value FROM json_each(?))"
# With this, a query by status finds each workflow's runs already in order, and stops early at its limit.
ANY_WORKFLOW = "workflow IN (SELECT workflow FROM run_counts)"
UNFINISHED = "finished_at IS NULL"


class Head(NamedTuple):
    """What actions need to know of a run, without its payloads."""

    seq: int
    id: str
    workflow: str
    status: str
    owner: int | None
    parent: int | None
    detached: bool
    seed: str
    retries: int
    error_code: str | None
    schedule: str | None
    policy: str | None
    pruned: bool
    not_undone: int | None


_HEAD = f"SELECT {', '.join(Head._fields)} FROM runs"


def insert(tx: Transaction, now: int, runs: Sequence[NewRun]) -> int:
    """Returns the sequence number of the first; the others follow it."""
    first, last_event = tx.row(
        "SELECT coalesce(max(seq), 0) + 1,"
        " coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'events'), 0) FROM runs"
    )
    rows = []
    for seq, run in enumerate(runs, first):
        if wake_at := run.wake_at(now):
            place: tuple[object, ...] = (Status.SUSPENDED, None, wake_at)
        else:
            place = (Status.PENDING, NEW if run.scheduled_at is None else TIMED, None)
        rows.append(
            (
                seq,
                run.id,
                run.workflow,
                *place,
                run.priority,
                run.parent,
                int(run.detached),
                now,
                run.scheduled_at,
                run.schedule,
                run.policy,
                run.trace,
                last_event,
            )
        )
    tx.run_for(
        "INSERT INTO runs (seq, id, workflow, status, ready, wake_at, priority, parent, detached, created_at,"
        " scheduled_at, schedule, policy, trace, events_after) VALUES ...",
        rows,
    )
    inputs = [
        (seq, 1 if run.is_raw else None, run.fingerprint, run.input) for seq, run in enumerate(runs, first)
    ]
    tx.run_for("INSERT INTO inputs (run, is_raw, fingerprint, input) VALUES ...", inputs)
    tags = [(tag, seq) for seq, run in enumerate(runs, first) for tag in run.tags]
    tx.run_for("INSERT OR IGNORE INTO tags (tag, run) VALUES ...", tags)
    return int(first)


def head(tx: Transaction, run_id: str) -> Head | None:
    row = tx.row(f"{_HEAD} WHERE id = ?", run_id)
    return Head(*row) if row else None


def heads(tx: Transaction, seqs: Sequence[int]) -> list[Head]:
    return [Head(*row) for row in tx.rows(f"{_HEAD} WHERE seq {AMONG}", compact(seqs))]


def taken(tx: Transaction, ids: Sequence[str]) -> dict[str, Head]:
    return {row[1]: Head(*row) for row in tx.rows(f"{_HEAD} WHERE id {AMONG}", compact(ids))}


def unfinished_children(tx: Transaction, parent: int) -> list[Head]:
    rows = tx.rows(f"{_HEAD} WHERE parent = ? AND NOT detached AND {UNFINISHED}", parent)
    return [Head(*row) for row in rows]


def input_of(tx: Transaction, seq: int) -> str:
    return tx.value("SELECT input FROM inputs WHERE run = ?", seq)  # type: ignore[no-any-return]


def fingerprint_of(tx: Transaction, seq: int) -> str | None:
    return tx.value("SELECT fingerprint FROM inputs WHERE run = ?", seq)  # type: ignore[no-any-return]


def set_inputs(tx: Transaction, inputs: Sequence[tuple[int, str]]) -> None:
    tx.run_for(
        "UPDATE inputs SET is_raw = NULL, input = new.column2 FROM (VALUES ...) AS new WHERE run = new.column1",
        inputs,
    )


def cut_and_error(tx: Transaction, seq: int) -> tuple[RetryScope, str | None]:
    cut, error = tx.row("SELECT cut, error FROM runs WHERE seq = ?", seq)
    return RetryScope.loads(cut), error


def outcomes(tx: Transaction, ids: Sequence[str]) -> dict[str, tuple[str, str]]:
    """The status, and the output or error, of those runs that have ended."""
    rows = tx.rows(
        f"SELECT id, status, coalesce(output, error) FROM runs WHERE id {AMONG} AND finished_at IS NOT NULL",
        compact(ids),
    )
    return {id: (status, data) for id, status, data in rows}


def being_cancelled(tx: Transaction, seqs: Sequence[int]) -> set[int]:
    return set(tx.column(f"SELECT seq FROM runs WHERE +status = 'cancelling' AND seq {AMONG}", compact(seqs)))


def mark_cancelling(tx: Transaction, seq: int) -> None:
    tx.run(
        f"""UPDATE runs SET status = 'cancelling', wake_at = NULL, ready = iif(owner IS NULL, {CANCELLED}, NULL),
            error = NULL, error_step = NULL, error_code = NULL WHERE seq = ?""",
        seq,
    )


def complete(tx: Transaction, outputs: Sequence[tuple[int, int, str | None]]) -> None:
    """Takes the run, the time and the output."""
    tx.run_for(
        """UPDATE runs SET status = 'completed', finished_at = new.column2, output = new.column3,
           owner = NULL, location = NULL, misfits = NULL FROM (VALUES ...) AS new WHERE seq = new.column1""",
        outputs,
    )


def stop(tx: Transaction, now: int, seq: int, ending: Ending) -> None:
    """Store a run as failed, cancelled or blocked."""
    error, blocked = ending.error, ending.status == Status.BLOCKED
    assert error is not None
    tx.run(
        """UPDATE runs SET status = ?, finished_at = ?, error = ?, error_step = ?, error_code = ?,
           cut = coalesce(?, cut), location = iif(?, location, NULL), not_undone = nullif(?, 0),
           owner = NULL, ready = NULL, wake_at = NULL, timed_from = NULL, misfits = NULL WHERE seq = ?""",
        ending.status,
        None if blocked else now,
        error.dumps(),
        error.step,
        error.code,
        ending.cut and ending.cut.dumps(),
        blocked,
        ending.not_undone,
        seq,
    )


def start_over(tx: Transaction, now: int, seq: int, input: str) -> None:
    """For `continue_as_new`: a new seed, and with it new keys."""
    tx.run(
        f"""UPDATE runs SET status = 'pending', ready = {NEW}, owner = NULL, version = NULL, began_at = NULL,
            seed = lower(hex(randomblob(16))), cut = NULL, location = NULL, singleton = NULL, held_for = 'start',
            ready_at = ? WHERE seq = ?""",
        now,
        seq,
    )
    set_inputs(tx, [(seq, input)])


def reopen(tx: Transaction, seq: int, cut: RetryScope, *, handlers: int, newest_version: bool) -> None:
    tx.run(
        f"""UPDATE runs SET status = 'pending', ready = {RESUMED}, finished_at = NULL, timed_from = NULL,
            held_for = 'start', output = NULL,
            singleton = iif(EXISTS (SELECT 1 FROM singletons WHERE run = seq), singleton, NULL),
            version = iif(?, NULL, version),
            error = NULL, error_step = NULL, error_code = NULL, crashes = 0, strikes = 0, not_undone = NULL,
            retries = retries + 1, handled = handled + ?, cut = ? WHERE seq = ?""",
        newest_version,
        handlers,
        cut.dumps(),
        seq,
    )


def put_off(tx: Transaction, seq: int, until: int) -> None:
    """Have a reopened run wait out a back-off."""
    tx.run(
        "UPDATE runs SET status = 'suspended', ready = NULL, wake_at = ?, held_for = 'retry' WHERE seq = ?",
        until,
        seq,
    )


def end_back_off(tx: Transaction, now: int, seq: int) -> bool:
    """False if the run is not waiting to be retried."""
    waits = "held_for = 'retry' AND wake_at IS NOT NULL"
    return bool(tx.run(f"UPDATE runs SET wake_at = ? WHERE seq = ? AND {waits}", now, seq))


def unblock(tx: Transaction, codes: Sequence[str], *, scoped: bool) -> int:
    return tx.run(
        f"""UPDATE runs INDEXED BY runs_by_status SET status = 'pending', ready = {RESUMED},
            error = NULL, error_step = NULL, error_code = NULL
            WHERE status = 'blocked' AND error_code {AMONG} {within_scope(scoped)}""",
        compact(codes),
    )


def set_standing(tx: Transaction, standings: Sequence[tuple[int, str, str | None]]) -> None:
    """The status and location of runs in memory. A cancel that came meanwhile stays."""
    tx.run_for(
        """UPDATE runs SET status = iif(status = 'cancelling', status, new.column2), location = new.column3
           FROM (VALUES ...) AS new WHERE seq = new.column1""",
        standings,
    )


def set_state(tx: Transaction, states: Sequence[tuple[int, str]]) -> None:
    tx.run_for("UPDATE runs SET state = new.column2 FROM (VALUES ...) AS new WHERE seq = new.column1", states)


def set_traces(tx: Transaction, traces: Sequence[tuple[int, str]]) -> None:
    tx.run_for(
        "UPDATE runs SET trace = nullif(new.column2, '') FROM (VALUES ...) AS new WHERE seq = new.column1",
        traces,
    )
