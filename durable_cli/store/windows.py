"""The `windows` table, and the starts that executions cover."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from durable_cli.model.records.runs import Covers
from durable_cli.model.scheduling.windows import Start, Window
from durable_cli.store import holds
from durable_cli.store.database import AMONG, Transaction, among
from durable_cli.store.runs import NEW, RESUMED

# Between the items of a batch, until an engine has made a list of them. Stored JSON has no line break.
BETWEEN_ITEMS = ",\n"

_COLUMNS = ", ".join(field.name for field in dataclasses.fields(Window))
_START = ", ".join(Start._fields)
_COVERED = f"runs INDEXED BY runs_covered WHERE covered_by IS NOT NULL AND covered_by {among(1)}"
_WAITING = f"{_COVERED} AND finished_at IS NULL"


def open_for(tx: Transaction, keys: Collection[str]) -> dict[str, Window]:
    """The keys are then held."""
    holds.windows(tx, keys)
    rows = tx.rows(f"SELECT {_COLUMNS} FROM windows WHERE key {AMONG} AND is_open = 1", tx.array(keys))
    return {window.key: window for window in (Window(*row) for row in rows)}


def of(tx: Transaction, executions: Collection[int]) -> list[Window]:
    sql = f"SELECT {_COLUMNS} FROM windows WHERE run {AMONG} ORDER BY run"
    return [Window(*row) for row in tx.rows(sql, tx.array(executions))] if executions else []


def hold(tx: Transaction, executions: Collection[int]) -> None:
    if tx.is_concurrent:
        holds.windows(tx, {window.key for window in of(tx, executions)})


def save(tx: Transaction, windows: Sequence[Window]) -> None:
    """An execution that sleeps is given the window's new time."""
    tx.run_for(
        f"""INSERT INTO windows ({_COLUMNS}) VALUES ... ON CONFLICT (run) DO UPDATE SET opened_at = excluded.opened_at,
            due_at = excluded.due_at, is_open = excluded.is_open, starts = excluded.starts, bytes = excluded.bytes""",
        [dataclasses.astuple(window) for window in windows],
    )
    tx.run_for(
        """UPDATE runs SET wake_at = new.column2 FROM (VALUES ...) AS new
           WHERE seq = new.column1 AND wake_at + 0 != new.column2""",
        [(window.run, window.due_at) for window in windows if window.is_open],
    )


def shut(tx: Transaction, executions: Collection[int]) -> None:
    tx.run(f"UPDATE windows SET is_open = 0 WHERE run {AMONG}", tx.array(executions))


def mark_open(tx: Transaction, executions: Collection[int]) -> None:
    tx.run(f"UPDATE runs SET covers = '{Covers.OPEN}' WHERE seq {AMONG}", tx.array(executions))


def put_back(tx: Transaction, runs: Collection[int]) -> None:
    """Let go of runs as if they had never been claimed, apart from being ready."""
    tx.run(
        f"""UPDATE runs SET owner = NULL, version = NULL, began_at = NULL, timed_from = NULL, misfits = NULL,
            crashes = 0, strikes = 0, held_for = 'start',
            status = CASE WHEN status = 'cancelling' THEN status ELSE 'pending' END WHERE seq {AMONG}""",
        tx.array(runs),
    )


def sleep(tx: Transaction, windows: Sequence[Window]) -> None:
    tx.run_for(
        """UPDATE runs SET status = 'suspended', wake_at = new.column2
           FROM (VALUES ...) AS new WHERE seq = new.column1""",
        [(window.run, window.due_at) for window in windows],
    )


def join(tx: Transaction, places: Sequence[tuple[int, int]]) -> None:
    """Takes each start with its execution."""
    tx.run_for(
        "UPDATE runs SET covered_by = new.column2 FROM (VALUES ...) AS new WHERE seq = new.column1", places
    )


def leave(tx: Transaction, starts: Sequence[tuple[int, int]]) -> None:
    """Take starts, each given with its execution, out of windows that are held."""
    sql = f"SELECT run, input FROM inputs WHERE run {AMONG}"
    inputs = dict(tx.rows(sql, tx.array([start for start, _ in starts])))
    found = {window.run: window for window in of(tx, {execution for _, execution in starts})}
    for start, execution in starts:
        found[execution].starts -= 1
        found[execution].bytes -= len(inputs[start].encode())
    save(tx, list(found.values()))
    tx.run(f"UPDATE runs SET covered_by = NULL WHERE seq {AMONG}", tx.array(inputs))


def starts_of(tx: Transaction, executions: Collection[int]) -> Mapping[int, list[Start]]:
    found = defaultdict(list)
    for execution, *start in tx.rows(f"SELECT covered_by, {_START} FROM {_COVERED}", tx.array(executions)):
        found[execution].append(Start(*start))
    return found


def last_used(tx: Transaction, keys: Collection[str]) -> dict[str, Start]:
    """For each key, the last start whose input a debounced execution had, of those neither cancelled nor pruned."""
    # The number of a pruned start may have gone to another run.
    stands = """SELECT 1 FROM runs AS used WHERE used.seq = sealed.input_from AND used.pruned + 0 = 0
                AND +used.status NOT IN ('cancelling', 'cancelled')
                AND (SELECT key FROM windows AS its WHERE its.run = used.covered_by) = sealed.key"""
    rows = tx.rows(
        f"""SELECT given.value, {_START} FROM json_each(?) AS given CROSS JOIN runs ON seq = (
                SELECT input_from FROM windows AS sealed INDEXED BY windows_sealed
                WHERE key = given.value AND input_from IS NOT NULL AND ({stands}) IS NOT NULL
                ORDER BY run DESC LIMIT 1)""",
        tx.array(keys),
    )
    return {key: Start(*start) for key, *start in rows}


def later_execution(tx: Transaction, execution: int) -> str | None:
    """The id of the last one of the same key that has had another input since, and was not cancelled."""
    return tx.value(  # type: ignore[no-any-return]
        """SELECT (SELECT id FROM runs WHERE seq = later.run) FROM windows AS own
           CROSS JOIN windows AS later INDEXED BY windows_sealed
           ON later.key = own.key AND later.input_from IS NOT NULL AND later.run > own.run
           WHERE own.run = ? AND later.input_from + 0 != coalesce(own.input_from, 0)
           AND (SELECT status FROM runs WHERE seq = later.run) != 'cancelled' ORDER BY later.run DESC LIMIT 1""",
        execution,
    )


def give_one_input(tx: Transaction, sources: Sequence[tuple[int, int, int]]) -> None:
    """Takes each execution with the start whose input it gets, and one of its own in case that has just been pruned."""
    input_of = "(SELECT input FROM inputs AS own WHERE own.run = new.column{})".format
    tx.run_for(
        f"""UPDATE inputs SET is_raw = 1, input = coalesce({input_of(2)}, {input_of(3)})
            FROM (VALUES ...) AS new WHERE run = new.column1""",
        sources,
    )
    tx.run_for(
        "UPDATE windows SET input_from = new.column2 FROM (VALUES ...) AS new WHERE run = new.column1",
        [each[:2] for each in sources],
    )


def give_all_inputs(tx: Transaction, execution: int, starts: Sequence[int]) -> None:
    items = """SELECT own.input FROM json_each(?) AS given
               CROSS JOIN inputs AS own ON own.run = CAST(given.value AS BIGINT) ORDER BY given.key"""
    joined = f"SELECT '[' || group_concat(input, '{BETWEEN_ITEMS}') || ']' FROM ({items}) AS items"
    tx.run(f"UPDATE inputs SET is_raw = 1, input = ({joined}) WHERE run = ?", tx.array(starts), execution)


def seal(tx: Transaction, latest: Mapping[int, int]) -> None:
    """Make executions ready, with what they take from their starts. Each is given with its latest."""
    shut(tx, latest)
    tx.run_for(
        """UPDATE runs SET (trace, policy, scheduled_at) = (
               SELECT trace, policy, scheduled_at FROM runs AS start WHERE start.seq = new.column2)
           FROM (VALUES ...) AS new WHERE seq = new.column1""",
        list(latest.items()),
    )
    tx.run(
        f"""UPDATE runs SET ready = {RESUMED}, covers = (SELECT covers FROM windows WHERE run = execution),
            priority = highest, events_after = earliest
            FROM (SELECT covered_by AS execution, max(priority) AS highest, min(events_after) AS earliest
                  FROM {_WAITING} GROUP BY covered_by) AS starts
            WHERE seq = execution""",
        tx.array(latest),
    )


def dissolve(tx: Transaction, executions: Collection[int]) -> None:
    """Their starts are as new again. What did not fit may have been an earlier input of the key, so none is kept."""
    tx.run(
        f"""UPDATE windows SET input_from = NULL
            WHERE input_from IS NOT NULL AND key IN (SELECT key FROM windows WHERE run {AMONG})""",
        tx.array(executions),
    )
    tx.run(
        f"""UPDATE runs SET covered_by = NULL, ready = CASE WHEN finished_at IS NULL THEN {NEW} END
            WHERE seq IN (SELECT seq FROM {_COVERED})""",
        tx.array(executions),
    )
    tx.run(f"UPDATE windows SET starts = 0, bytes = 0 WHERE run {AMONG}", tx.array(executions))
    mark_open(tx, executions)


def awaited(tx: Transaction, executions: Collection[int], *, but_by: Collection[int] = ()) -> set[int]:
    """Those for which some other start waits."""
    sql = f"""SELECT run FROM windows WHERE run {among(1)} AND (
                  SELECT seq FROM runs INDEXED BY runs_covered WHERE covered_by IS NOT NULL AND covered_by = run
                  AND finished_at IS NULL AND NOT (seq + 0 {among(2)}) LIMIT 1) IS NOT NULL"""
    return set(tx.column(sql, tx.array(executions), tx.array(but_by)))


def mark_cancelling(tx: Transaction, starts: Collection[int]) -> None:
    tx.run(f"UPDATE runs SET status = 'cancelling' WHERE seq {AMONG}", tx.array(starts))


def end_starts(tx: Transaction, now: int, executions: Collection[int]) -> dict[int, str]:
    """Give the starts of ended executions their status. Returns the id of each, by its number."""
    starts = dict(tx.rows(f"SELECT seq, id FROM {_WAITING}", tx.array(executions)))
    holds.ending_runs(tx, starts)
    tx.run(
        f"""UPDATE runs SET finished_at = ?, (status, version) = (
                SELECT status, version FROM runs AS execution WHERE execution.seq = runs.covered_by)
            WHERE seq {AMONG} AND finished_at + 0 IS NULL""",
        now,
        tx.array(starts),
    )
    return starts


def reopen_starts(tx: Transaction, execution: int) -> None:
    """Those that ended with it wait for it again."""
    _reopen(tx, f"SELECT seq FROM {_COVERED} AND finished_at IS NOT NULL AND error IS NULL", execution)


def rejoin(tx: Transaction, start: int) -> bool:
    """Have a start that was cancelled by itself wait for its execution again. False for any other."""
    return _reopen(tx, f"SELECT seq FROM runs WHERE seq {AMONG} AND error IS NOT NULL", start)


def executions_in_place_of(tx: Transaction, ids: Sequence[str]) -> list[str]:
    """These runs, with each execution once in the place of the starts that share its fate."""
    sql = f"""SELECT id, (SELECT id FROM runs AS execution WHERE execution.seq = runs.covered_by) FROM runs
              WHERE id {AMONG} AND covered_by + 0 IS NOT NULL AND error IS NULL"""
    executions = dict(tx.rows(sql, tx.array(ids)))
    return list(dict.fromkeys(executions.get(id, id) for id in ids))


def _reopen(tx: Transaction, starts: str, given: int) -> bool:
    sql = f"""UPDATE runs SET status = 'pending', version = NULL, finished_at = NULL, error = NULL, error_code = NULL,
              retries = retries + 1 WHERE seq IN ({starts}) AND pruned = 0"""
    return bool(tx.changed(sql, tx.array([given])))
