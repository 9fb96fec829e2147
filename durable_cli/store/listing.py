"""Reads runs for people and clients."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from durable_cli.model.formats.documents import compact
from durable_cli.model.records.operations import Kind, State
from durable_cli.model.records.runs import LIVE, STATUSES, UNSUCCESSFUL, Run, RunFilter, Status, Wait
from durable_cli.model.records.webhooks import signal_name
from durable_cli.model.times import to_datetime
from durable_cli.store import singletons, undos
from durable_cli.store.database import Transaction
from durable_cli.store.runs import AMONG, ANY_WORKFLOW

MOST_WAITS = 20
_FEW = 20_000
_COLUMNS = """runs.id, workflow, status, created_at, seq, version, priority,
    (SELECT id FROM runs AS above WHERE above.seq = runs.parent), began_at, finished_at, wake_at, error, state"""
_TAGS = "(SELECT nullif(json_group_array(tag), '[]') FROM tags WHERE tags.run = seq)"
_WHOLE = f"SELECT {_COLUMNS}, input, output, {_TAGS} FROM runs JOIN inputs ON inputs.run = seq"
_BRIEF = f"SELECT {_COLUMNS}, NULL, NULL, {_TAGS} FROM"


def whole(tx: Transaction, ids: Sequence[str]) -> dict[str, Run[Any]]:
    return {row[0]: _run(tx, row) for row in tx.rows(f"{_WHOLE} WHERE id {AMONG}", compact(ids))}


def brief(tx: Transaction, ids: Sequence[str]) -> dict[str, Run[Any]]:
    return {row[0]: _run(tx, row) for row in tx.rows(f"{_BRIEF} runs WHERE id {AMONG}", compact(ids))}


def first_live(tx: Transaction, ids: Sequence[str]) -> int | None:
    """The index of the first of these runs that is neither ended nor blocked."""
    return tx.value(  # type: ignore[no-any-return]
        f"""SELECT given.key FROM json_each(?) AS given CROSS JOIN runs ON runs.id = given.value
            WHERE +status IN {LIVE} LIMIT 1""",
        compact(ids),
    )


def count_by_status(tx: Transaction, ids: Sequence[str]) -> dict[str, int]:
    return dict(tx.rows(f"SELECT status, count(*) FROM runs WHERE id {AMONG} GROUP BY +status", compact(ids)))


def ids_with_prefix(tx: Transaction, prefix: str, limit: int) -> list[str]:
    return tx.column(
        "SELECT id FROM runs WHERE id >= ?1 AND id < ?1 || char(1114111) ORDER BY id LIMIT ?", prefix, limit
    )


def newest_ids(tx: Transaction, limit: int) -> list[str]:
    return tx.column("SELECT id FROM runs ORDER BY seq DESC LIMIT ?", limit)


def matching(
    tx: Transaction, filter: RunFilter, limit: int | None, before: int | None = None
) -> list[Run[Any]]:
    """Newest first, without payloads. `before` is the `seq` of the previous page's last run."""
    clauses, parameters = _selection(tx, filter, before)
    return [_run(tx, row) for row in tx.rows(f"{_BRIEF} {clauses} LIMIT ?", *parameters, limit or -1)]


def matching_ids(tx: Transaction, filter: RunFilter) -> list[str]:
    clauses, parameters = _selection(tx, filter, None)
    return tx.column(f"SELECT id FROM {clauses}", *parameters)


def counts(tx: Transaction) -> list[tuple[str, int | None, str, int]]:
    """The number of runs for each workflow, version and status."""
    return tx.rows("SELECT workflow, nullif(version, 0), status, count FROM run_counts WHERE count > 0")


def location_of(tx: Transaction, seq: int) -> str | None:
    return tx.value("SELECT location FROM runs WHERE seq = ?", seq)  # type: ignore[no-any-return]


def _selection(tx: Transaction, filter: RunFilter, before: int | None) -> tuple[str, list[object]]:
    """Each filter has an index that is already in the order wanted. Of several, the narrowest is used."""
    index = None if filter.tag else _narrowest_index(tx, filter)
    statuses = filter.status or (STATUSES if index == "status" else None)
    conditions: list[tuple[str, object]] = [
        ("workflow = ?", filter.workflow),
        (f"status {AMONG}", statuses and compact(statuses)),
        ("parent = (SELECT seq FROM runs WHERE id = ?)", filter.parent),
        ("error_step = ?", filter.step),
        ("error_code = ?", filter.code),
        ("created_at >= ?", filter.since),
        ("created_at < ?", filter.until),
        ("seq < ?", before),
        *(("EXISTS (SELECT 1 FROM tags WHERE tag = ? AND run = seq)", tag) for tag in filter.tag[1:]),
    ]
    order = "seq DESC"
    if filter.tag:
        source, order = "tags AS wanted CROSS JOIN runs ON seq = wanted.run", "wanted.run DESC"
        conditions.append(("wanted.tag = ?", filter.tag[0]))
    else:
        source = f"runs INDEXED BY runs_by_{index}" if index else "runs"
        order = "created_at DESC, seq DESC" if index == "creation" else order
    given = [(condition, value) for condition, value in conditions if value is not None]
    where = " AND ".join(condition for condition, _ in given) or "TRUE"
    where += f" AND {ANY_WORKFLOW}" * (index == "status" and filter.workflow is None)
    return f"{source} WHERE {where} ORDER BY {order}", [value for _, value in given]


def _narrowest_index(tx: Transaction, filter: RunFilter) -> str | None:
    for index, value in (("parent", filter.parent), ("error_code", filter.code), ("error_step", filter.step)):
        if value is not None:
            return index
    has_span = filter.since is not None or filter.until is not None
    if not (filter.status or filter.workflow):
        return "creation" if has_span else None
    # How many runs a span of time holds is not known, so it is taken for the narrower unless the others are few.
    fitting = sum(
        count
        for workflow, _, status, count in (counts(tx) if has_span else ())
        if status in (filter.status or STATUSES) and filter.workflow in (None, workflow)
    )
    return "creation" if fitting > _FEW else "status"


def _run(tx: Transaction, row: Any) -> Run[Any]:
    run: Run[Any] = Run(*row[:-1])
    if row[-1]:
        run.tags = sorted(json.loads(row[-1]))
    if run.finished_ms is None:
        run.waiting_on = _waits(tx, run)
    elif run.status in UNSUCCESSFUL:
        run.not_undone = undos.count_in_tree(tx, run.seq)
    return run


def _waits(tx: Transaction, run: Run[Any]) -> list[Wait]:
    if run.status == Status.PENDING:
        holder = singletons.holder_ahead_of(tx, run.seq)
        return [Wait("singleton" if holder else "engine", holder or "start", run.created_at)]
    if run.status == Status.SUSPENDED and run.started_ms is None:
        return [Wait("timer", "start", run.created_at, to_datetime(run.wake_ms or run.created_ms))]
    rows = tx.rows(
        """SELECT kind, status, iif(kind = 'join', json_extract(input, '$'), iif(status = 'queued', queue, name)),
                  topic IS NOT NULL, coalesce(started_at, asked_at), wake_at
           FROM operations WHERE run = ? AND ended_at IS NULL AND turn IS NOT NULL LIMIT ?""",
        run.seq,
        MOST_WAITS,
    )
    if not rows and run.wake_ms:
        return [Wait("retry", run.workflow, run.created_at, to_datetime(run.wake_ms))]
    return [
        Wait(
            _wait_kind(kind, status, name or "", has_topic),
            name or "",
            to_datetime(since),
            wake and to_datetime(wake),
        )
        for kind, status, name, has_topic, since, wake in rows
    ]


def _wait_kind(kind: str, status: str, name: str, has_topic: bool) -> str:
    if kind == Kind.RECEIVE:
        return "event" if has_topic else "webhook" if name.startswith(signal_name("")) else "signal"
    if kind in (Kind.JOIN, Kind.SPAWN):
        return "child"
    return {State.RETRYING: "retry", State.QUEUED: "queue", State.BLOCKED: "person"}.get(status, kind)
