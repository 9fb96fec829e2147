"""The life of a run in the `runs` table: created, ended, reopened."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple

from durable_cli.model.formats.erasure import ERASED
from durable_cli.model.records.runs import Covers, Ending, NewRun, RetryScope, Status, former_id
from durable_cli.store import erasures, holds
from durable_cli.store.database import AMONG, BY_INDEX, Transaction, among
from durable_cli.store.scope import within_scope

# Why a run is ready. The first three are woken: they may need no slot, so they do not wait for room in the line.
CANCELLED, MAILED, TIMED, RESUMED, NEW = READY_REASONS = range(1, 6)
WOKEN = (CANCELLED, MAILED, TIMED)
HAS_JOURNAL = "EXISTS (SELECT 1 FROM operations WHERE run = seq)"
_IS_PUT_OFF = "held_for = 'retry' AND wake_at IS NOT NULL"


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
    covered_by: int | None
    covers: str | None


_HEAD = f"SELECT {', '.join(Head._fields)} FROM runs"


def of_statuses(conditions: str = "", order: str = "") -> str:
    """What follows FROM, for the first ?2 runs by number of those whose status is in ?1.

    Each workflow's runs of each status are in order in the index, so this reads little however many there are.
    """
    return f"""(SELECT workflow AS its_workflow, status AS its_status FROM run_counts WHERE status {among(1)}
                GROUP BY 1, 2 HAVING sum(count) > 0) AS kinds CROSS JOIN runs
               WHERE seq IN (SELECT seq FROM runs INDEXED BY runs_by_status
                             WHERE status = its_status AND workflow = its_workflow {conditions}
                             ORDER BY {BY_INDEX} {order} LIMIT ?2)
               ORDER BY seq {order} LIMIT ?2"""


def insert(tx: Transaction, now: int, runs: Sequence[NewRun]) -> Sequence[int]:
    """Returns their sequence numbers."""
    if not runs:
        return ()
    seqs, last_event = tx.number_runs(len(runs))
    numbered = list(zip(seqs, runs, strict=True))
    rows = []
    for seq, run in numbered:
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
    inputs = [(seq, 1 if run.is_raw else None, run.fingerprint, run.input) for seq, run in numbered]
    tx.run_for("INSERT INTO inputs (run, is_raw, fingerprint, input) VALUES ...", inputs)
    add_tags(tx, [(seq, tag) for seq, run in numbered for tag in run.tags])
    return seqs


def add_tags(tx: Transaction, tags: Sequence[tuple[int, str]]) -> None:
    tx.run_for("INSERT INTO tags (run, tag) VALUES ... ON CONFLICT DO NOTHING", tags)


def head(tx: Transaction, run_id: str) -> Head | None:
    row = tx.row(f"{_HEAD} WHERE id = ?", run_id)
    return Head(*row) if row else None


def heads(tx: Transaction, seqs: Sequence[int]) -> list[Head]:
    return [Head(*row) for row in tx.rows(f"{_HEAD} WHERE seq {AMONG}", tx.array(seqs))]


def again(tx: Transaction, run: Head) -> Head | None:
    """The run as it stands, even if it has given up its id. Once it is pruned, another may have its number."""
    ids = run.id, former_id(run.id, run.seq)
    return next((each for each in heads(tx, [run.seq]) if each.id in ids), None)


def acting_for(tx: Transaction, run: Head) -> Head:
    """The execution that covers this start, or else the run itself."""
    return heads(tx, [run.covered_by])[0] if run.covered_by else run


def held(tx: Transaction, runs: Sequence[Head]) -> list[Head]:
    """Hold these runs, and return them as they then stand."""
    if not (tx.is_concurrent and runs):
        return list(runs)
    holds.runs(tx, seqs := [run.seq for run in runs])
    return heads(tx, seqs)


def hold_family(tx: Transaction, run: Head, *, above: bool = True) -> Head | None:
    """Hold the run, those below it and those above, which a retry's plan depends on. Returns it as it stands."""
    if not tx.is_concurrent:
        return run
    line = [run]
    while above and line[0].parent and (parent := heads(tx, [line[0].parent])):
        line[:0] = parent
    holds.runs(tx, [each.seq for each in line])
    hold_descendants(tx, run.seq)
    return next(iter(heads(tx, [run.seq])), None)


def hold_descendants(tx: Transaction, seq: int) -> None:
    below = [seq]
    while tx.is_concurrent and (
        below := tx.column(f"SELECT seq FROM runs WHERE parent {AMONG}", tx.array(below))
    ):
        holds.runs(tx, below)


def taken(tx: Transaction, ids: Sequence[str]) -> dict[str, Head]:
    return {row[1]: Head(*row) for row in tx.rows(f"{_HEAD} WHERE id {AMONG}", tx.array(ids))}


def unfinished_children(tx: Transaction, parents: Sequence[int]) -> list[Head]:
    return attached_children(tx, parents, "AND finished_at IS NULL")


def attached_children(tx: Transaction, parents: Sequence[int], condition: str = "") -> list[Head]:
    sql = f"{_HEAD} WHERE parent {AMONG} AND parent IS NOT NULL AND detached = 0 {condition}"
    rows = tx.rows(sql, tx.array(parents)) if parents else ()
    return [Head(*row) for row in rows]


def input_of(tx: Transaction, seq: int) -> str:
    return tx.value("SELECT input FROM inputs WHERE run = ?", seq)  # type: ignore[no-any-return]


def inputs_of(tx: Transaction, seqs: Sequence[int]) -> dict[int, tuple[str, str | None]]:
    """Each run's input and its fingerprint."""
    rows = tx.rows(f"SELECT run, input, fingerprint FROM inputs WHERE run {AMONG}", tx.array(seqs))
    return {run: (input, fingerprint) for run, input, fingerprint in rows}


def fingerprint_of(tx: Transaction, seq: int) -> str | None:
    return tx.value("SELECT fingerprint FROM inputs WHERE run = ?", seq)  # type: ignore[no-any-return]


def set_inputs(tx: Transaction, inputs: Sequence[tuple[int, str]]) -> None:
    for seq, input in inputs:
        if input == ERASED:
            erasures.erase_sources_of_input(tx, seq)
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
        f"""SELECT id, status, coalesce(output, error, (
                SELECT coalesce(output, error) FROM runs AS execution WHERE execution.seq = runs.covered_by))
            FROM runs WHERE id {AMONG} AND finished_at + 0 IS NOT NULL""",
        tx.array(ids),
    )
    return {id: (status, data) for id, status, data in rows}


def being_cancelled(tx: Transaction, seqs: Sequence[int]) -> set[int]:
    return set(
        tx.column(f"SELECT seq FROM runs WHERE +status = 'cancelling' AND seq {AMONG}", tx.array(seqs))
    )


def mark_cancelling(tx: Transaction, seqs: Sequence[int]) -> None:
    tx.run(
        f"""UPDATE runs SET status = 'cancelling', wake_at = NULL, ready = CASE WHEN owner IS NULL THEN {CANCELLED} END,
            error = NULL, error_step = NULL, error_code = NULL WHERE seq {AMONG}""",
        tx.array(seqs),
    )


def complete(tx: Transaction, outputs: Sequence[tuple[int, int, str | None]]) -> None:
    """Takes the run, the time and the output."""
    tx.run_for(
        """UPDATE runs SET status = 'completed', finished_at = new.column2, output = new.column3,
           owner = NULL, location = NULL, misfits = NULL FROM (VALUES ...) AS new WHERE seq = new.column1""",
        outputs,
    )


def stop(tx: Transaction, now: int, endings: Sequence[tuple[int, Ending]]) -> None:
    """Store runs as failed, cancelled or blocked."""
    rows = []
    for seq, (status, _, error, cut, not_undone) in endings:
        assert error is not None
        finished_at = None if status == Status.BLOCKED else now
        rows.append(
            (
                seq,
                status,
                finished_at,
                error.dumps(),
                error.step,
                error.code,
                cut and cut.dumps(),
                not_undone or None,
            )
        )
    tx.run_for(
        """UPDATE runs SET status = new.column2, finished_at = new.column3, error = new.column4,
           error_step = new.column5, error_code = new.column6, cut = coalesce(new.column7, cut),
           not_undone = new.column8, location = CASE WHEN new.column2 = 'blocked' THEN location END,
           owner = NULL, ready = NULL, wake_at = NULL, timed_from = NULL, misfits = NULL
           FROM (VALUES ...) AS new WHERE seq = new.column1""",
        rows,
    )


def start_over(tx: Transaction, now: int, inputs: Sequence[tuple[int, str]]) -> None:
    """For `continue_as_new`: a new seed, and with it new keys."""
    tx.run_for(
        f"""UPDATE runs SET status = 'pending', ready = {NEW}, owner = NULL, version = NULL, began_at = NULL,
            seed = new.column2, cut = NULL, location = NULL, singleton = NULL, held_for = 'start',
            ready_at = new.column3, continued_at = new.column3,
            covers = coalesce(covers, '{Covers.ITSELF}')
            FROM (VALUES ...) AS new WHERE seq = new.column1""",
        [(seq, os.urandom(16).hex(), now) for seq, _ in inputs],
    )
    set_inputs(tx, inputs)


def reopen(tx: Transaction, seq: int, cut: RetryScope, *, handlers: int, newest_version: bool) -> None:
    tx.run(
        f"""UPDATE runs SET status = 'pending', ready = {RESUMED}, finished_at = NULL, timed_from = NULL,
            held_for = 'start', output = NULL, covered_by = NULL, unread_signals = NULL,
            singleton = CASE WHEN EXISTS (SELECT 1 FROM singletons WHERE run = seq) THEN singleton END,
            version = CASE WHEN ? = 0 THEN version END,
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


def is_put_off(tx: Transaction, seq: int) -> bool:
    return bool(tx.value(f"SELECT 1 FROM runs WHERE seq = ? AND {_IS_PUT_OFF}", seq))


def end_back_off(tx: Transaction, now: int, seq: int) -> bool:
    """False if the run is not waiting to be retried."""
    return bool(tx.changed(f"UPDATE runs SET wake_at = ? WHERE seq = ? AND {_IS_PUT_OFF}", now, seq))


def unblock(tx: Transaction, codes: Sequence[str], scope: int | None) -> None:
    tx.run(
        f"""UPDATE runs INDEXED BY runs_by_status SET status = 'pending', ready = {RESUMED},
            error = NULL, error_step = NULL, error_code = NULL
            WHERE status = 'blocked' AND error_code {AMONG} {within_scope(scope)}""",
        tx.array(codes),
    )


def set_standing(tx: Transaction, standings: Sequence[tuple[int, str, str | None]]) -> None:
    """The status and location of runs in memory. A cancel that came meanwhile stays."""
    tx.run_for(
        """UPDATE runs SET status = CASE WHEN status = 'cancelling' THEN status ELSE new.column2 END,
           location = new.column3 FROM (VALUES ...) AS new WHERE seq = new.column1""",
        standings,
    )


def set_state(tx: Transaction, states: Sequence[tuple[int, str]]) -> None:
    tx.run_for("UPDATE runs SET state = new.column2 FROM (VALUES ...) AS new WHERE seq = new.column1", states)


def set_traces(tx: Transaction, traces: Sequence[tuple[int, str]]) -> None:
    tx.run_for(
        "UPDATE runs SET trace = nullif(new.column2, '') FROM (VALUES ...) AS new WHERE seq = new.column1",
        traces,
    )
