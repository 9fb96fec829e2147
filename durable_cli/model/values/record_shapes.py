"""The shape of a model, a dataclass or a TypedDict."""

from __future__ import annotations

import dataclasses
import functools
import weakref
from itertools import repeat
from operator import attrgetter, itemgetter, setitem
from typing import Any

from pydantic import BaseModel

from durable_cli.model.values.notes import Note, fields_note
from durable_cli.model.values.schemas import is_table_row
from durable_cli.model.values.sources import SETTERS, function_of
from durable_cli.model.values.surveys import (
    Shape,
    are_held_once,
)
from durable_cli.model.values.unhinted import has_lax_equality

_fields_set = attrgetter("__pydantic_fields_set__")


def _load_columns(row: Any) -> None:
    """pydantic would leave out a column that SQLAlchemy has deferred or let expire."""
    for name in sorted(getattr(type(row), "model_fields", {}).keys() - vars(row).keys()):
        try:
            getattr(row, name)
        except Exception:
            raise ValueError(
                f"the column {name} of a {type(row).__name__} is not loaded; call session.refresh(row) first"
            ) from None


class Record(Shape):
    """`is_simple` says that loading it does nothing but set its fields."""

    def __init__(self, kind: type, fields: dict[str, Shape], *, is_simple: bool) -> None:
        self.kinds = (kind,)
        self._kind = kind
        self._fields = fields
        self._is_simple = is_simple
        self._is_model = issubclass(kind, BaseModel)
        self._has_slots = not self._is_model and any(vars(base).get("__slots__") for base in kind.__mro__)
        scope = {
            "KIND": kind,
            "NAMES": set(fields),
            "load_columns": _load_columns,
            "note": functools.lru_cache(maxsize=64)(self._note),
            **{f"shape{index}": shape for index, shape in enumerate(fields.values())},
        }
        vars(self)["survey"] = function_of("value, found", self._survey_lines(), scope)
        vars(self)["copy"] = function_of("value", self._copy_lines(), scope)
        if self._is_model and is_simple and all(shape.test != Shape.test for shape in fields.values()):
            scope["note_of"] = functools.lru_cache(maxsize=64)(lambda given: self._note(given, None))
            vars(self)["survey_each"] = function_of(
                "values, found", self._survey_each_lines(), scope | {"each": self}
            )

    def part(self, kind: type, key: str | int | None) -> Shape | None:
        return self._fields.get(key) if isinstance(key, str) else None

    def copy_each(self, values: list[Any]) -> list[Any]:
        if not self._is_model:
            return super().copy_each(values)
        states: list[Any] = list(map(dict.copy, map(attrgetter("__dict__"), values)))
        for name, shape in self._fields.items():
            if shape.copies:
                parts = list(map(itemgetter(name), states))
                if (copies := shape.copy_each(parts)) is not parts:
                    list(map(setitem, states, repeat(name), copies))
        made: list[Any] = list(map(object.__new__, repeat(self._kind, len(values))))
        columns = states, map(set.copy, map(_fields_set, values)), repeat(None), repeat(None)
        for setter, column in zip(SETTERS.values(), columns, strict=True):
            list(map(setter, made, column))
        return made

    def is_unshared(self, values: list[Any]) -> bool:
        if not are_held_once(values) or any(map(weakref.getweakrefcount, values)):
            return False
        if self._is_model and not are_held_once(list(map(_fields_set, values))):
            return False
        states = list(map(vars, values))
        return are_held_once(states) and all(
            shape.is_unshared(list(map(itemgetter(name), states)))
            for name, shape in self._fields.items()
            if shape.copies
        )

    def _survey_lines(self) -> list[str]:
        state = "value" if self._kind is dict else "value.__dict__"
        if self._has_slots:
            state = "{name: getattr(value, name) for name in NAMES}"
        raised = [
            "needs_copy",
            *["in_doubt"] * (not self._is_simple),
            *["needs_load"] * (self._kind is dict or self._has_slots),
        ]
        raised += ["lax_equality"] * has_lax_equality(self._kind)
        lines = [
            "if type(value) is not KIND: return survey_stranger(value, found)",
            *["load_columns(value)"] * is_table_row(self._kind),
            *(f"found.{flag} = True" for flag in raised),
            f"state = {state}",
            f"if len(state) != {len(self._fields)}: found.in_doubt = True"
            + "; found.lax_equality = True" * dataclasses.is_dataclass(self._kind),
        ]
        for index, (name, shape) in enumerate(self._fields.items()):
            lines += [
                f"part = state.get({name!r}, ABSENT)",
                f"note{index} = None if {shape.test} else shape{index}.survey(part, found)",
            ]
        notes = [f"note{index}" for index in range(len(self._fields))]
        given, extras, is_needed = "None", "None", list(notes)
        if self._is_model:
            lines.append("given = value.__pydantic_fields_set__")
            lines.append("if not (is_whole := given == NAMES) and not given < NAMES: found.in_doubt = True")
            given, is_needed = "frozenset(given)", [*notes, "not is_whole"]
            if not self._is_simple:
                lines.append("extras = ANY.survey(getattr(value, '__pydantic_extra__', None), found)")
                extras, is_needed = "extras", [*is_needed, "extras"]
        return [
            *lines,
            f"if {' or '.join(is_needed) or False}: return note({', '.join([given, extras, *notes])})",
        ]

    def _survey_each_lines(self) -> list[str]:
        """For rows of scalars, which are most of what is large. The first, and any unusual one, goes to `survey`."""
        tests = [
            shape.test.replace("part", f"(part := state[{name!r}])", 1)
            for name, shape in self._fields.items()
        ]
        is_usual = [
            "notes",
            "type(value) is KIND",
            f"len(state := value.__dict__) == {len(self._fields)}",
            *tests,
        ]
        return [
            "notes, usual = [], {}",
            "for value in values:",
            "    try:",
            f"        if {' and '.join(is_usual)}:",
            "            if (given := value.__pydantic_fields_set__) == NAMES: notes.append(None); continue",
            # A tuple is quicker to make and to look up than a frozenset.
            "            if known := usual.get(key := tuple(given)): notes.append(known); continue",
            "            if given < NAMES: notes.append(usual.setdefault(key, note_of(frozenset(given)))); continue",
            "    except KeyError: pass",
            "    notes.append(each.survey(value, found))",
            "return notes",
        ]

    def _note(self, given: frozenset[str] | None, extras: Note, *notes: Note) -> Note:
        unset = () if given is None else tuple(name for name in self._fields if name not in given)
        note = fields_note(unset, self._fields, notes)
        return ("fields", unset, (*(note[2] if note else ()), *extras[2])) if extras else note

    def _copy_lines(self) -> list[str]:
        lines = ["state = value.__dict__.copy()", "made = new(KIND)"]
        for index, (name, shape) in enumerate(self._fields.items()):
            if shape.copies:
                lines.append(f"state[{name!r}] = shape{index}.copy(state[{name!r}])")
        if not self._is_model:
            return [*lines, "assign(made, '__dict__', state)", "return made"]
        return [
            *lines,
            "set_dict(made, state)",
            "set_pydantic_fields_set(made, value.__pydantic_fields_set__.copy())",
            "set_pydantic_extra(made, None)",
            "set_pydantic_private(made, None)",
            "return made",
        ]
