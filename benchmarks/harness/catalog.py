"""Finds the rows: each package in `benchmarks.rows` lists its own in `ROWS`."""

import importlib
import pkgutil
from dataclasses import replace

import benchmarks.rows
from benchmarks.harness.goals import Within
from benchmarks.harness.row import Row


def all_rows() -> list[Row]:
    rows = [
        replace(row, group=group.name)
        for group in pkgutil.iter_modules(benchmarks.rows.__path__)
        for row in importlib.import_module(f"benchmarks.rows.{group.name}").ROWS
    ]
    names = [row.name for row in rows]
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise ValueError(f"more than one row is named {', '.join(repeated)}")
    return rows


def select(names: list[str]) -> list[Row]:
    """The named rows and groups, with the rows that their goals are measured against."""
    rows = all_rows()
    known = {name for row in rows for name in _names_of(row)}
    for name in names:
        if name not in known:
            raise LookupError(f"no row or group {name!r}; choose from {', '.join(sorted(known))}")
    chosen = [row for row in rows if (_names_of(row) & set(names) if names else not row.only_if_named)]
    baselines = {goal.of for row in chosen for goal in row.goals if isinstance(goal, Within)}
    return [row for row in rows if row in chosen or row.name in baselines]


def _names_of(row: Row) -> set[str]:
    return {row.name, row.group, *(["throughput"] if row.is_throughput else [])}
