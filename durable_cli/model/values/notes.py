"""What an envelope says of a value, beyond its plain JSON. A note is None, or one of these:

    "decimal"                                   text that stands for this kind of scalar
    ("zone", kind, name, fold)                  a datetime or a time in a named zone, or in a repeated hour
    ("zone", kind, name, fold, offset)          the same, where a serializer may have written it at another offset
    ("items", container, runs)                  notes on the items of a list, which may stand for a tuple or a set
    ("fields", unset, ((note, *names), ...))    a model's unset fields, and notes on named fields or members
    ("entries", runs, runs)                     notes on the keys and the values of a dict, by position
    ("key", plain, note)                        a key that its text does not give back
    ("custom", name, note)                      the data of a registered type

`runs` is the distinct notes, then an index and a count for each stretch of items with one note. So rows that are
alike share one note, and appending to a list changes only the ends.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import ne, sub
from typing import Any

Note = Any


def runs_of(notes: Sequence[Note] | None) -> Note:
    if not notes or not any(notes):
        return None
    if notes.count(notes[0]) == len(notes):
        return (notes[0],), (0, len(notes))
    starts = [0, *itertools.compress(range(1, len(notes)), map(ne, notes, notes[1:]))]
    indexes: dict[Note, int] = defaultdict(itertools.count().__next__)
    stretches = starts * 2
    stretches[::2] = map(indexes.__getitem__, map(notes.__getitem__, starts))
    stretches[1::2] = map(sub, [*starts[1:], len(notes)], starts)
    return tuple(indexes), tuple(stretches)


def places_in(runs: Note) -> Iterator[tuple[Note, list[int]]]:
    """Each note, with the positions that have it."""
    distinct, stretches = runs or ((), ())
    places: list[list[int]] = [[] for _ in distinct]
    at = 0
    for index, count in zip(stretches[::2], stretches[1::2], strict=True):
        places[index] += range(at, at + count)
        at += count
    return ((note, where) for note, where in zip(distinct, places, strict=True) if note)


def items_note(container: str | None, notes: Sequence[Note] | None) -> Note:
    runs = runs_of(notes) if notes and any(notes) else None
    return ("items", container, runs) if container or runs else None


def fields_note(unset: Sequence[str], names: Iterable[str], notes: Iterable[Note]) -> Note:
    by_note: dict[Note, list[str]] = {}
    for name, note in zip(names, notes, strict=False):
        if note:
            by_note.setdefault(note, []).append(name)
    groups = tuple((note, *names) for note, names in by_note.items())
    return ("fields", unset, groups) if unset or groups else None


def entries_note(keys: Sequence[Note] | None, values: Sequence[Note] | None) -> Note:
    both = runs_of(keys), runs_of(values)
    return ("entries", *both) if any(both) else None


def drop_unset(data: Any, note: Note) -> None:
    """Take out of plain data the fields that defaults filled in."""
    match note, data:
        case ["fields", unset, groups], dict():
            for name in unset:
                data.pop(name, None)
            for inner, *names in groups:
                for name in names:
                    drop_unset(data.get(name), inner)
        case ["entries", _, runs], dict():
            drop_unset(list(data.values()), ["items", None, runs])
        case ["items", _, runs], list():
            for inner, places in places_in(runs):
                for place in places:
                    drop_unset(data[place], inner)


def mentions_custom(note: Note) -> bool:
    if not isinstance(note, list | tuple) or not note:
        return False
    return (len(note) == 3 and note[0] == "custom") or any(map(mentions_custom, note))
