"""Turns the spellings that `store/database.py` lists into PostgreSQL's, and Python's values into its text."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Collection, Sequence
from typing import Any

from durable_cli.store.database import (
    ANY_QUEUED,
    BY_INDEX,
    CODE_BY_INDEX,
    EVENT_BY_INDEX,
    FROM_EACH_FRONT,
    FROM_THE_FRONT,
    KNOWN_LANES,
    KNOWN_QUEUES,
    MAY_BE_QUEUED,
    MESSAGE_BY_INDEX,
    PRIORITY_BY_INDEX,
    STEP_PRIORITY_BY_INDEX,
)

_TABLES = (
    "attempt_totals|attempts|endings|engine_code|engines|event_shapes|event_topics|events|heartbeats|identity|inbox|"
    "inputs|operations|payloads|permits|queues|receipts|run_counts|runs|schedule_history|schedules|scopes|singletons|"
    "checkpoints|stream_items|tags|workflows|windows|renewals|former_keys|key_changes|key_permits|queue_keys|"
    "uncounted_starts|deliveries|event_cursors|outcomes|ended_sessions|message_types|declarers"
)
_TYPES = {int: "bigint", bool: "bigint", float: "double precision", str: "text", type(None): ""}
_NUL_STAND_IN = "\N{REPLACEMENT CHARACTER}"
# How the names of our settings begin. `in_schema` adds the schema's.
_FRONTS = "durable_fronts."


def _front_of(name: str, type: str) -> str:
    """SQL for what `move_fronts` has left in the session under that name, or NULL."""
    return f"(SELECT CAST(nullif(current_setting('{_FRONTS}{name}', true), '') AS {type}))"


def _around(marks: str) -> str:
    return "(?s)" + "(.*?)".join(map(re.escape, marks.split("{}")))


_FRONT = re.escape(FROM_THE_FRONT)
_LANES = _front_of("lanes", "jsonb")
_PLACE = "(CAST(front.place AS bigint[]))"
# For the first condition of a join. With a plain =, a table that was empty when it was last analysed is put on the
# outside and read whole, however it has grown since. This way the planner has no use for the order of its index.
_BY_SEEK = r"\1 = ANY(ARRAY[\2])"
_OPERAND = r"CAST\((?:[^()]|\([^()]*\))*\)|[a-z][\w.]*(?![\w.(])"
_SPELLINGS = (
    (
        rf"(\w+)\.fresh = 1 {_FRONT}",
        r"fresh = 1 AND \1.written_by >= coalesce(" + _front_of(r"\1", "bigint") + ", 0)",
    ),
    (rf"wake_at IS NOT NULL {_FRONT}", f"wake_at >= {_front_of('wake_at', 'bigint')}"),
    (rf"paused = 0 {_FRONT}", f"paused = 0 AND due_at >= {_front_of('due_at', 'bigint')}"),
    (
        rf"(?<=lane\.value, 2\)) {_FRONT}",
        f" AND (-priority, seq + 0) >= ({_PLACE}[1], {_PLACE}[2]) AND -priority <= {_PLACE}[3]",
    ),
    # The fronts are in order, and a later one is looked at only if the earlier ones gave too few.
    (
        _around(FROM_EACH_FRONT),
        rf"""SELECT seq FROM jsonb_array_elements_text({_LANES} -> lane.value) AS front (place),
             LATERAL (\1) AS behind LIMIT $2""",
    ),
    (_around(KNOWN_LANES), f"(SELECT string_agg(name, '\n') FROM jsonb_object_keys({_LANES}) AS name)"),
    (
        rf"(?<=queue = \$1) {_FRONT}",
        """ AND (-operations.priority, operations.rowid) >= (
                SELECT place[1], place[2] FROM durable.queue_front($1) AS place)""",
    ),
    (
        _around(ANY_QUEUED),
        "(SELECT CASE WHEN EXISTS (SELECT FROM queues) THEN durable.move_queue_fronts() ELSE FALSE END)",
    ),
    (
        _around(KNOWN_QUEUES),
        f"""SELECT jsonb_object_keys({_front_of("queues", "jsonb")}) COLLATE "C" AS queue_name""",
    ),
    (re.escape(MAY_BE_QUEUED), ", written_by = DEFAULT"),
    (re.escape(STEP_PRIORITY_BY_INDEX) + " DESC", "-operations.priority"),
    (r"IN \(SELECT value FROM json_each\((\$\d+)\)\)", r"= ANY(\1)"),
    (
        r"json_each\((\$\d+)\) AS (\w+)",
        r"""(SELECT value COLLATE "C" AS value, key - 1 AS key
             FROM unnest(CAST(\1 AS text[])) WITH ORDINALITY AS items (value, key)) AS \2""",
    ),
    (r" INDEXED BY \w+", ""),
    (r"CROSS JOIN (\w+(?: AS \w+)?\s+ON)\b", r"JOIN \1"),
    (rf"((?<!LEFT )JOIN \w+(?: AS \w+)?\s+(?:ON|WHERE) [\w.]+) = ({_OPERAND})", _BY_SEEK),
    (r"\+((?:\w+\.)?status)\b", r"(\1 || '')"),
    (re.escape(BY_INDEX), "(seq + 0)"),
    (re.escape(PRIORITY_BY_INDEX) + " DESC", "-priority"),
    (re.escape(PRIORITY_BY_INDEX) + r" (>?=) (\$?\d+)", r"-CAST(\2 AS bigint) \1 -priority"),
    (re.escape(MESSAGE_BY_INDEX), "(inbox.id + 0)"),
    (re.escape(EVENT_BY_INDEX), "written_by, id"),
    (rf"{re.escape(CODE_BY_INDEX)} = (\$\d+)", r"left(error_code, 200) = left(\1, 200) AND error_code = \1"),
    (r"\b_rowid_\b", "ctid"),
    (r"\bgroup_concat\(", "string_agg("),
)
_numbers = json.JSONEncoder(separators=(",", ":")).encode


@functools.lru_cache(maxsize=2048)
def translate(sql: str, schema: str) -> str:
    """Each table is named with its schema, since neither a pooler nor a caller's connection keeps a search path."""
    sql = _number_parameters(sql)
    for theirs, ours in _SPELLINGS:
        sql = re.sub(theirs, ours, sql)
    sql = re.sub(rf"\b(FROM|JOIN|INTO|UPDATE|TABLE)\s+({_TABLES})\b", r"\1 durable.\2", sql)
    return in_schema(_probe_with_subqueries(sql), schema)


def in_schema(sql: str, schema: str) -> str:
    return re.sub(r"\bdurable\.", f'"{schema}".', sql).replace(_FRONTS, f"{_FRONTS}{schema}_")


def with_rows(sql: str, rows: Sequence[Sequence[Any]]) -> tuple[str, list[Any]]:
    """A statement with `VALUES ...` as one that takes an array for each column, and those arrays.

    One row goes as it is, which is quicker at both ends.
    """
    if len(rows) == 1:
        given = [value for value in rows[0] if value is not None]
        classes: tuple[type, ...] = tuple(map(type, rows[0]))
        return _with_columns(sql, classes, is_one_row=True), given
    kinds: list[type] = []
    arrays = []
    for column in zip(*rows, strict=True):
        sample = (
            column[0] if column[0] is not None else next((each for each in column if each is not None), None)
        )
        kinds.append(type(sample))
        if sample is not None:
            arrays.append(array(column, sample))
    return _with_columns(sql, tuple(kinds), is_one_row=False), arrays


def array(values: Collection[Any], sample: Any = None) -> str:
    """`sample` is one that is not None, where the first may be."""
    if not values:
        return "{}"
    if not isinstance(next(iter(values)) if sample is None else sample, str):
        text = _numbers(values if isinstance(values, list | tuple) else list(values))
        return f"{{{text[1:-1]}}}".replace("true", "1").replace("false", "0")
    if None in values:
        return f"{{{','.join(['NULL' if each is None else array([each])[1:-1] for each in values])}}}"
    # No text can hold NUL, so it can stand between them while all are escaped at once.
    if (text := "\0".join(values)).count("\0") >= len(values):
        text = "\0".join([each.replace("\0", _NUL_STAND_IN) for each in values])
    text = text.replace("\\", "\\\\").replace('"', '\\"').replace("\0", '","')
    return f'{{"{text}"}}'


def as_text(value: object) -> str | None:
    if isinstance(value, str):
        return value.replace("\0", _NUL_STAND_IN)
    return None if value is None else str(int(value) if isinstance(value, bool) else value)


@functools.lru_cache(maxsize=1024)
def _with_columns(sql: str, classes: tuple[type, ...], *, is_one_row: bool) -> str:
    """A column of nothing but NULL has no type, so it is written in place."""
    kinds = [_TYPES[str if issubclass(each, str) else each] for each in classes]
    columns = [f"column{place}" if kind else "NULL" for place, kind in enumerate(kinds, 1)]
    given = ", ".join(f"CAST(? AS {kind}{'' if is_one_row else '[]'})" for kind in kinds if kind)
    source = f"(SELECT {given})" if is_one_row else f"unnest({given})"
    names = ", ".join(name for name in columns if name != "NULL")
    if "(VALUES ...) AS" not in sql:
        return sql.replace("VALUES ...", f"SELECT {', '.join(columns)} FROM {source} AS given ({names})")
    before, rows, after = sql.partition("(VALUES ...) AS new")
    sql = before + rows + re.sub(r"(\w) = (new\.column\d+)", _BY_SEEK, after, count=1)
    sql = re.sub(r"\(VALUES \.\.\.\) AS (\w+)", rf"{source} AS \1 ({names})", sql)
    return re.sub(r"\bnew\.column(\d+)", lambda found: found[0] if kinds[int(found[1]) - 1] else "NULL", sql)


def _number_parameters(sql: str) -> str:
    """As in SQLite, a bare ? comes after the highest so far."""
    highest = 0

    def numbered(found: re.Match[str]) -> str:
        nonlocal highest
        number = int(found[1] or highest + 1)
        highest = max(highest, number)
        return f"${number}"

    return re.sub(r"\?(\d*)", numbered, sql)


def _probe_with_subqueries(sql: str) -> str:
    """`x IN (SELECT ...)` then runs as it does on SQLite: the subquery once, and a seek for each of its rows."""
    while found := re.search(r"\bIN \((?=\s*SELECT\b)", sql):
        depth, end = 1, found.end()
        while depth:
            depth, end = depth + {"(": 1, ")": -1}.get(sql[end], 0), end + 1
        sql = f"{sql[: found.start()]}= ANY(ARRAY({sql[found.end() : end]}){sql[end:]}"
    return sql
