"""The `stream_items` table."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from durable_cli.model.records.operations import key_of
from durable_cli.model.records.streams import Emitted, StreamItem
from durable_cli.store.database import AMONG, NO_LIMIT, Transaction

_SELECT = "SELECT place, at, operation, step, attempt, {} FROM stream_items WHERE run = ?"
_ITEMS_AT_ONCE, _BYTES_AT_ONCE = 2000, 4 * 2**20
# A run, and a number in its journal.
_Step = tuple[int, int]


def append(tx: Transaction, items: Sequence[Emitted]) -> None:
    """The runs are held, so offsets rise in the order of their commits.

    A journal's numbers begin again after `continue_as_new`, and the stream goes on. So a step's items are stored with
    the offset of its first as their `operation`. That item has the step's key as its origin, so later ones can find it.
    """
    last_place = "coalesce((SELECT max(place) FROM stream_items WHERE run = seq), 0)"
    runs = tx.rows(
        f"SELECT seq, seed, {last_place} FROM runs WHERE seq {AMONG}", tx.array({item.run for item in items})
    )
    last: dict[int, int] = {run: place for run, _, place in runs}
    seeds: dict[int, str] = {run: seed for run, seed, _ in runs}
    steps = {(item.run, item.operation) for item in items if item.operation is not None}
    firsts = _first_places(tx, steps, seeds)
    rows = []
    for run, at, number, step, attempt, origin, data in items:
        place = last[run] = last[run] + 1
        first = None
        if number is not None and (first := firsts.setdefault((run, number), place)) == place:
            origin = key_of(seeds[run], number)
        rows.append((place, run, at, first, step, attempt, origin, data))
    tx.run_for(
        f"INSERT INTO stream_items (place, {', '.join(Emitted._fields)}) VALUES ... ON CONFLICT DO NOTHING",
        rows,
    )


def _first_places(tx: Transaction, steps: Iterable[_Step], seeds: Mapping[int, str]) -> dict[_Step, int]:
    """Of those steps that have emitted before."""
    numbers: defaultdict[int, dict[str, int]] = defaultdict(dict)
    for run, number in steps:
        numbers[run][key_of(seeds[run], number)] = number
    sql = f"SELECT origin, place FROM stream_items WHERE run = ? AND origin IS NOT NULL AND origin {AMONG}"
    asked = {run: tx.later(sql, run, tx.array(list(keys))) for run, keys in numbers.items()}
    return {(run, numbers[run][key]): place for run, rows in asked.items() for key, place in rows()}


def after(tx: Transaction, run: int, offset: int) -> list[StreamItem]:
    """The next few."""
    sql = f"{_SELECT.format('data')} AND place > ? ORDER BY place LIMIT {_ITEMS_AT_ONCE}"
    return [StreamItem(*row) for row in tx.rows_within(_BYTES_AT_ONCE, "data", sql, run, offset)]


def latest(tx: Transaction, run: int, count: int, longest: int, before: int = NO_LIMIT) -> list[StreamItem]:
    """Oldest first, with each text cut to `longest`."""
    sql = f"{_SELECT.format(f'substr(data, 1, {longest:d})')} AND place < ? ORDER BY place DESC LIMIT ?"
    return [StreamItem(*row) for row in reversed(tx.rows(sql, run, before, count))]
