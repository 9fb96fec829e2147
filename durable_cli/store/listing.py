"""Reads runs for people and clients."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from durable_cli.model.records.operations import FOR_REQUEST, Kind, State
from durable_cli.model.records.runs import (
    ENDED,
    LIVE,
    STATUSES,
    UNSUCCESSFUL,
    Run,
    RunFilter,
    Status,
    Wait,
    revision_of,
)
from durable_cli.model.records.webhooks import signal_name
from durable_cli.model.times import to_datetime
from durable_cli.store import singletons, undos, windows
from durable_cli.store.database import (
    AMONG,
    BY_INDEX,
    CODE_BY_INDEX,
    NO_LIMIT,
    Transaction,
    among,
    beginning_with,
)
from durable_cli.store.runs import of_statuses

MOST_WAITS = 20
_FEW = 20_000
_COLUMNS = """runs.id, workflow, status, created_at, seq, version, priority,
    (SELECT id FROM runs AS above WHERE above.seq = runs.parent), began_at, finished_at, wake_at, error, state"""
# A tag is printable, so it has no line break.
_TAGS = "(SELECT group_concat(tag, '\n') FROM tags WHERE tags.run = seq)"
_EXTRAS = f"retries, covered_by, covers, {_TAGS}"
_WHOLE = f"SELECT {_COLUMNS}, input, output, {_EXTRAS} FROM runs JOIN inputs ON inputs.run = seq"
# A start counts as blocked while its execution is.
_STANDING = """CASE WHEN covered_by IS NOT NULL AND finished_at IS NULL
    THEN (SELECT status FROM runs AS execution WHERE execution.seq = runs.covered_by) ELSE status END"""
_BRIEF = f"SELECT {_COLUMNS}, NULL, NULL, {_EXTRAS} FROM runs"


def whole(tx: Transaction, ids: Sequence[str]) -> dict[str, Run[Any]]:
    return {run.run_id: run for run in _runs(tx, _WHOLE, "id", ids)}


def brief(tx: Transaction, ids: Sequence[str]) -> dict[str, Run[Any]]:
    return {run.run_id: run for run in _runs(tx, _BRIEF, "id", ids)}


def first_live(tx: Transaction, ids: Sequence[str]) -> int | None:
    """The index of the first of these runs that is neither ended nor blocked."""
    found = first_live_run(tx, ids)
    return found and found[0]


def first_live_run(tx: Transaction, ids: Sequence[str]) -> tuple[int, int] | None:
    """Its index and its number."""
    return tx.row(  # type: ignore[no-any-return]
        f"""SELECT given.key, (SELECT seq FROM runs WHERE runs.id = given.value) FROM json_each(?) AS given
            WHERE (SELECT {_STANDING} FROM runs WHERE runs.id = given.value) IN {LIVE} LIMIT 1""",
        tx.array(ids),
    )


def live_runs(tx: Transaction, ids: Sequence[str]) -> dict[str, int]:
    """The number of each of these that is neither ended nor blocked."""
    return dict(
        tx.rows(f"SELECT id, seq FROM runs WHERE id {AMONG} AND {_STANDING} IN {LIVE}", tx.array(ids))
    )


def count_by_status(tx: Transaction, ids: Sequence[str]) -> dict[str, int]:
    return dict(tx.rows(f"SELECT +status, count(*) FROM runs WHERE id {AMONG} GROUP BY 1", tx.array(ids)))


def ids_with_prefix(tx: Transaction, prefix: str, limit: int) -> list[str]:
    return tx.column(
        "SELECT id FROM runs WHERE id >= ? AND id < ? ORDER BY id LIMIT ?", *beginning_with(prefix), limit
    )


def newest_ids(tx: Transaction, limit: int) -> list[str]:
    return tx.column("SELECT id FROM runs ORDER BY seq DESC LIMIT ?", limit)


def matching(
    tx: Transaction, filter: RunFilter, limit: int | None, before: int | None = None
) -> list[Run[Any]]:
    """Newest first, without payloads. `before` is the `seq` of the previous page's last run."""
    seqs = _selected(tx, "seq", filter, limit, before)
    found = {run.seq: run for run in _runs(tx, _BRIEF, "seq", seqs, as_stored=True)}
    return [found[seq] for seq in seqs]


def matching_ids(tx: Transaction, filter: RunFilter) -> list[str]:
    return _selected(tx, "id", filter, None, None)


def count_matching(tx: Transaction, filter: RunFilter, most: int) -> tuple[int, bool]:
    """How many runs `matching` has to give, and whether it has stopped counting at `most`."""
    if filter == RunFilter(filter.status, filter.workflow):
        return _count_kinds(tx, filter), False
    found = len(_selected(tx, "seq", filter, most + 1, None))
    return min(found, most), found > most


def revisions(tx: Transaction, ids: Sequence[str]) -> dict[str, str]:
    """In the order given."""
    rows = tx.rows(f"SELECT id, seq, retries, status FROM runs WHERE id {AMONG}", tx.array(ids))
    found = {id: revision_of(*rest) for id, *rest in rows}
    return {id: found[id] for id in ids}


def counts(tx: Transaction) -> list[tuple[str, int | None, str, int]]:
    """The number of runs for each workflow, version and status."""
    return tx.rows(
        """SELECT workflow, nullif(version, 0), status, sum(count) FROM run_counts
           GROUP BY workflow, version, status HAVING sum(count) > 0 ORDER BY workflow, version, status"""
    )


def location_of(tx: Transaction, seq: int) -> str | None:
    return tx.value("SELECT location FROM runs WHERE seq = ?", seq)  # type: ignore[no-any-return]


def _selected(
    tx: Transaction, column: str, filter: RunFilter, limit: int | None, before: int | None
) -> list[Any]:
    """Each filter has an index that is already in the order wanted. Of several, the narrowest is used."""
    index = None if filter.tag else _narrowest_index(tx, filter)
    place = "wanted.run" if filter.tag else BY_INDEX if index else "seq"
    conditions: list[tuple[str, object]] = [
        ("its_workflow = ?" if index == "status" else "workflow = ?", filter.workflow),
        ("parent = (SELECT seq FROM runs WHERE id = ?)", filter.parent),
        ("error_step = ?", filter.step),
        (f"{CODE_BY_INDEX} = ?", filter.code),
        ("created_at >= ?", filter.since),
        ("created_at < ?", filter.until),
        ("finished_at >= ? AND covered_by IS NULL", filter.ended_since),
        (f"{place} < ?", before),
        *(("wanted.tag = ?", tag) for tag in filter.tag[:1]),
        *(("EXISTS (SELECT 1 FROM tags WHERE tag = ? AND run = seq)", tag) for tag in filter.tag[1:]),
    ]
    given = [(condition, value) for condition, value in conditions if value is not None]
    where = "".join(
        f" AND {condition.replace('?', f'?{number}')}" for number, (condition, _) in enumerate(given, 3)
    )
    if index == "status":
        selection = of_statuses(where, "DESC")
    else:
        source = f"runs INDEXED BY runs_by_{index}" if index else "runs"
        source = "tags AS wanted CROSS JOIN runs ON seq = wanted.run" if filter.tag else source
        order = f"{'created_at DESC, ' * (index == 'creation')}{place} DESC"
        status = "status" if index == "end" else "+status"
        selection = f"{source} WHERE {status} {among(1)} {where} ORDER BY {order} LIMIT ?2"
    parameters = tx.array(filter.status or STATUSES), limit or NO_LIMIT, *(value for _, value in given)
    return tx.column(f"SELECT {column} FROM {selection}", *parameters)


def _narrowest_index(tx: Transaction, filter: RunFilter) -> str | None:
    if filter.ended_since is not None and filter.parent is None and _few_have_ended(tx, filter):
        return "end"
    for index, value in (("parent", filter.parent), ("error_code", filter.code), ("error_step", filter.step)):
        if value is not None:
            return index
    has_span = filter.since is not None or filter.until is not None
    if not (filter.status or filter.workflow):
        return "creation" if has_span else None
    # How many runs a span of time holds is not known, so it is taken for the narrower unless the others are few.
    return "creation" if has_span and _count_kinds(tx, filter) > _FEW else "status"


def _count_kinds(tx: Transaction, filter: RunFilter) -> int:
    """The runs that have the filter's workflow and one of its statuses."""
    return sum(
        count
        for workflow, _, status, count in counts(tx)
        if status in (filter.status or STATUSES) and filter.workflow in (None, workflow)
    )


def _few_have_ended(tx: Transaction, filter: RunFilter) -> bool:
    """That index is in another order, so all that it finds has to be sorted."""
    sql = f"""SELECT count(*) FROM (SELECT 1 FROM runs INDEXED BY runs_by_end
              WHERE status {AMONG} AND finished_at >= ? LIMIT {_FEW}) AS sample"""
    return bool(tx.value(sql, tx.array(filter.status or ENDED), filter.ended_since) < _FEW)


def _runs(
    tx: Transaction,
    select: str,
    column: str,
    wanted: Collection[int] | Collection[str],
    *,
    as_stored: bool = False,
) -> list[Run[Any]]:
    """`as_stored` leaves each run the status by which a filter has found it."""
    rows = tx.rows(f"{select} WHERE {column} {AMONG}", tx.array(wanted))
    runs: list[Run[Any]] = [Run(*row[:-4]) for row in rows]
    starts, executions = [], {}
    for run, row in zip(runs, rows, strict=True):
        run.retries = row[-4]
        if row[-1]:
            run.tags = sorted(row[-1].split("\n"))
        if row[-2]:
            executions[run.seq] = run
        elif row[-3]:
            starts.append((run, row[-3]))
    if unfinished := [run for run in runs if run.finished_ms is None]:
        _fill_in_waits(tx, unfinished)
    if unsuccessful := [run for run in runs if run.status in UNSUCCESSFUL]:
        counts = undos.counts_in_trees(tx, [run.seq for run in unsuccessful])
        for run in unsuccessful:
            run.not_undone = counts.get(run.seq, 0)
    for window in windows.of(tx, executions):
        executions[window.run].covers = window.starts
    if starts:
        executions = {run.seq: run for run in _runs(tx, select, "seq", {seq for _, seq in starts})}
        for start, seq in starts:
            _take_outcome(start, executions[seq], as_stored=as_stored)
    return runs


def _take_outcome(start: Run[Any], execution: Run[Any], *, as_stored: bool) -> None:
    start.covered_by = execution.run_id
    if start.finished_ms is None:
        start.waiting_on = [Wait("execution", execution.run_id, start.created_at)]
        if execution.status == Status.BLOCKED and not as_stored:
            start.status, start.error_text = execution.status, execution.error_text
    elif start.error_text is None:
        start.output_text, start.error_text = execution.output_text, execution.error_text
        start.not_undone = execution.not_undone


def _fill_in_waits(tx: Transaction, runs: Sequence[Run[Any]]) -> None:
    holders = singletons.holders_ahead_of(tx, [run.seq for run in runs if run.status == Status.PENDING])
    waits = _open_operations(tx, [run.seq for run in runs if run.status != Status.PENDING])
    for run in runs:
        if run.status == Status.PENDING:
            holder = holders.get(run.seq)
            run.waiting_on = [Wait("singleton" if holder else "engine", holder or "start", run.created_at)]
        elif run.status == Status.SUSPENDED and run.started_ms is None:
            run.waiting_on = [
                Wait("timer", "start", run.created_at, to_datetime(run.wake_ms or run.created_ms))
            ]
        elif run.seq not in waits and run.wake_ms:
            run.waiting_on = [Wait("retry", run.workflow, run.created_at, to_datetime(run.wake_ms))]
        else:
            run.waiting_on = waits.get(run.seq, [])


def _open_operations(tx: Transaction, seqs: Sequence[int]) -> dict[int, list[Wait]]:
    is_open = "run = CAST(given.value AS BIGINT) AND ended_at IS NULL AND turn IS NOT NULL"
    sql = f"""SELECT run, CASE WHEN kind = 'receive' AND input = '{FOR_REQUEST}' THEN 'request' ELSE kind END, status,
                     CASE WHEN kind = 'join' THEN input WHEN status = 'queued' THEN queue ELSE name END,
                     topic IS NOT NULL, coalesce(started_at, asked_at), wake_at,
                     CASE WHEN status = 'queued' THEN queue_key END, number
              FROM json_each(?) AS given CROSS JOIN operations WHERE {is_open} AND number <= coalesce(
                  (SELECT number FROM operations WHERE {is_open} ORDER BY number LIMIT 1 OFFSET {MOST_WAITS - 1}),
                  {NO_LIMIT})"""
    waits = defaultdict(list)
    rows = sorted(tx.rows(sql, tx.array(seqs)), key=lambda row: row[-1]) if seqs else ()
    for run, kind, status, name, has_topic, since, wake, key, _ in rows:
        name = json.loads(name) if kind == Kind.JOIN else name or ""
        waits[run].append(
            Wait(
                _wait_kind(kind, status, name, has_topic),
                name,
                to_datetime(since),
                wake and to_datetime(wake),
                key or None,
            )
        )
    return waits


def _wait_kind(kind: str, status: str, name: str, has_topic: bool) -> str:
    if kind == Kind.RECEIVE:
        return "event" if has_topic else "webhook" if name.startswith(signal_name("")) else "signal"
    if kind in (Kind.JOIN, Kind.SPAWN):
        return "child"
    return {State.RETRYING: "retry", State.QUEUED: "queue", State.BLOCKED: "person"}.get(status, kind)
