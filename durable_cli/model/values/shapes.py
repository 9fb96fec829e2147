"""The shapes of hinted types.

Those of lists and records write their loops as source code, as `dataclasses` does for `__init__`, with their
parts' tests in line. That makes a survey cheaper than the load that it saves.
"""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Collection, Sequence
from datetime import date, datetime, time, timezone
from decimal import Decimal
from itertools import chain, repeat
from operator import attrgetter, itemgetter, setitem
from typing import Any
from uuid import UUID

from pydantic import BaseModel
from pydantic_core import TzInfo

from durable_cli.model.values.lowering import ordered
from durable_cli.model.values.notes import Note, fields_note, items_note
from durable_cli.model.values.scalars import NAMES
from durable_cli.model.values.surveys import (
    SAFE_DEPTH,
    SAFE_INT,
    NoneType,
    Shape,
    Survey,
    are_held_once,
    is_ordinary,
    survey_moment,
)
from durable_cli.model.values.unhinted import ANY, has_lax_equality, key_notes, members_note, survey_stranger

_TESTS: dict[type, str] = {
    NoneType: "part is None",
    str: "type(part) is str",
    bool: "type(part) is bool",
    int: f"type(part) is int and part.bit_length() < {SAFE_INT.bit_length()}",
    float: "type(part) is float and part - part == 0.0",
    Decimal: "type(part) is Decimal and part.is_finite()",
    UUID: "type(part) is UUID",
    date: "type(part) is date",
    datetime: "type(part) is datetime and not part.fold "
    "and (part.tzinfo is None or type(part.tzinfo) is TzInfo and not part.tzinfo.utcoffset(None))",
}
_ABSENT = object()
_FEW = 32
_EXACT_INT = 2**53
_SETTERS = {
    f"set_{name.strip('_')}": vars(BaseModel)[name].__set__
    for name in ("__dict__", "__pydantic_fields_set__", "__pydantic_extra__", "__pydantic_private__")
}
_fields_set = attrgetter("__pydantic_fields_set__")
_SCOPE = {
    "Decimal": Decimal,
    "UUID": UUID,
    "date": date,
    "datetime": datetime,
    "TzInfo": TzInfo,
    "ABSENT": _ABSENT,
    "ANY": ANY,
    "survey_stranger": survey_stranger,
    "new": object.__new__,
    "assign": object.__setattr__,
    **_SETTERS,
}


class Scalar(Shape):
    """`check` tests a value against the type's constraints."""

    def __init__(self, kinds: Collection[type], check: Callable[[Any], bool] | None = None) -> None:
        self.kinds = kinds
        self.copies = datetime in kinds
        self._check = check
        # As in `discount: Decimal = 0`, which loads as an equal value of the hint's class.
        self._takes_ints = check is None and set(kinds) in ({Decimal}, {float})
        if check is None and (tests := [_TESTS[kind] for kind in kinds if kind in _TESTS]):
            self.test = f"({' or '.join(tests)})"

    def survey(self, value: Any, found: Survey) -> Note:
        kind = type(value)
        if kind not in self.kinds:
            if not (kind is int and self._takes_ints and abs(value) < _EXACT_INT):
                return survey_stranger(value, found)
            found.needs_copy = found.needs_load = True
            return None
        if self._check and not self._check(value):
            found.in_doubt = True
        if kind is datetime or kind is time:
            return survey_moment(value, found, TzInfo)
        found.in_doubt |= not is_ordinary(value)
        return None

    def copy(self, value: Any) -> Any:
        if self.copies and type(zone := value.tzinfo) is timezone:
            # As a load would give it, so that a body cannot tell its first turn from a replay.
            return datetime.combine(value, value.time(), _as_loaded(zone))
        return value

    def copy_each(self, values: list[Any]) -> list[Any]:
        has_other_zone = self.copies and timezone in map(type, map(attrgetter("tzinfo"), values))
        return super().copy_each(values) if has_other_zone else values

    def is_unshared(self, values: list[Any]) -> bool:
        return True


NONE = Scalar({NoneType})


class Alias(Shape):
    """Stands for another shape."""

    def __init__(self, inner: Shape) -> None:
        self.inner = inner

    @property
    def kinds(self) -> Collection[type]:  # type: ignore[override]
        return self.inner.kinds

    def copy(self, value: Any) -> Any:
        return self.inner.copy(value)

    def is_unshared(self, values: list[Any]) -> bool:
        return not values or self.inner.is_unshared(values)

    def admits(self, kind: type) -> bool:
        return self.inner.admits(kind)

    def part(self, kind: type, key: str | int | None) -> Shape | None:
        return self.inner.part(kind, key)


class Doubted(Alias):
    """A type whose loading runs code that we cannot see into. It loads as something like `inner`."""

    def survey(self, value: Any, found: Survey) -> Note:
        found.in_doubt = True
        return self.inner.survey(value, found)


class Recursive(Alias):
    """A type's mention of itself. `inner` is set once that type is built."""

    def survey(self, value: Any, found: Survey) -> Note:
        found.depth += 1
        found.in_doubt |= found.depth > SAFE_DEPTH // 2
        note = self.inner.survey(value, found)
        found.depth -= 1
        return note


class Unseen(Shape):
    """A field that is left out of the JSON, and so is right only if it has its default."""

    def survey(self, value: Any, found: Survey) -> Note:
        found.in_doubt = True
        return None


class Registered(Shape):
    def __init__(self, kind: type) -> None:
        self.kinds = (kind,)

    def survey(self, value: Any, found: Survey) -> Note:
        return survey_stranger(value, found)


class Choice(Shape):
    """A union. `is_clear` says that a load is sure to pick the choice that the value's class belongs to."""

    def __init__(self, choices: Sequence[Shape], is_clear: bool) -> None:
        self._choices = choices
        self._is_clear = is_clear
        self._optional = choices[1] if len(choices) == 2 and choices[0] is NONE else None
        self.copies = any(choice.copies for choice in choices)
        if is_clear:
            self.test = f"({' or '.join(choice.test for choice in choices)})"

    @functools.cached_property
    def kinds(self) -> dict[type, Shape]:  # type: ignore[override]
        """Those that only one choice has. Worked out late, since a type may contain itself."""
        every = [(kind, choice) for choice in self._choices for kind in choice.kinds]
        return {kind: choice for kind, choice in every if sum(each is kind for each, _ in every) == 1}

    def survey(self, value: Any, found: Survey) -> Note:
        kind = type(value)
        choice = self.kinds.get(kind, self._optional)
        if choice is NONE or (choice and self._is_clear):
            return choice.survey(value, found)
        found.in_doubt = True
        # A scalar says what it is, in case the load takes its text for another choice.
        return (ANY if choice is None or kind in NAMES else choice).survey(value, found)

    def copy(self, value: Any) -> Any:
        return value if value is None else self.kinds.get(type(value), self._optional or ANY).copy(value)

    def is_unshared(self, values: list[Any]) -> bool:
        by_kind = {
            kind: [each for each in values if type(each) is kind]
            for kind in set(map(type, values)) - {NoneType}
        }
        values.clear()
        return all(
            self.kinds.get(kind, self._optional or ANY).is_unshared(some) for kind, some in by_kind.items()
        )

    def admits(self, kind: type) -> bool:
        return any(choice.admits(kind) for choice in self._choices)

    def part(self, kind: type, key: str | int | None) -> Shape | None:
        return self.kinds.get(kind, self._optional or ANY).part(kind, key)


class Items(Shape):
    """A list, a set, or a tuple of any length."""

    def __init__(self, kind: type, item: Shape, lengths: range | None = None) -> None:
        self.kinds = (kind,)
        self._item = item
        self._lengths = lengths
        self._survey_each = _survey_each(item)

    def survey(self, value: Any, found: Survey) -> Note:
        kind = type(value)
        if kind not in self.kinds:
            return survey_stranger(value, found)
        if self._lengths is not None and len(value) not in self._lengths:
            found.in_doubt = True
        if kind is not tuple:
            found.needs_copy = True
        if kind is set or kind is frozenset:
            # A copy could have another order than a load gives.
            found.needs_lowering = found.needs_load = True
            found.in_doubt |= not isinstance(self._item, Scalar)
            value = ordered(value)
        notes = self._survey_each(value, found)
        return items_note(None, notes) if any(notes) else None

    def copy(self, value: Any) -> Any:
        if len(value) > _FEW:
            return type(value)(self._item.copy_each(list(value)))
        return type(value)(map(self._item.copy, value) if self._item.copies else value)

    def is_unshared(self, values: list[Any]) -> bool:
        if not self._item.copies:
            return tuple in self.kinds or are_held_once(values)
        return are_held_once(values) and self._item.is_unshared(list(chain.from_iterable(values)))

    def part(self, kind: type, key: str | int | None) -> Shape:
        return self._item


class Positions(Shape):
    """A tuple with a type for each place."""

    def __init__(self, kind: type, items: Sequence[Shape]) -> None:
        self.kinds = (kind,)
        self._items = items

    def survey(self, value: Any, found: Survey) -> Note:
        if type(value) not in self.kinds or len(value) != len(self._items):
            return survey_stranger(value, found)
        return items_note(
            None, [item.survey(part, found) for item, part in zip(self._items, value, strict=True)]
        )

    def copy(self, value: Any) -> Any:
        return tuple(item.copy(part) for item, part in zip(self._items, value, strict=True))

    def part(self, kind: type, key: str | int | None) -> Shape | None:
        return self._items[key] if isinstance(key, int) and key < len(self._items) else None


class Members(Shape):
    """A dict with one type for all its keys, and one for its values."""

    def __init__(self, kind: type, key: Shape, member: Shape) -> None:
        self.kinds = (kind,)
        self._key = key
        self._member = member
        self._survey_keys, self._survey_members = _survey_each(key), _survey_each(member)
        self._has_plain_keys = type(key) is Scalar and set(key.kinds) in ({str}, {int}, {UUID}, {date})

    def survey(self, value: Any, found: Survey) -> Note:
        if type(value) not in self.kinds:
            return survey_stranger(value, found)
        if type(value) is dict and self._key is ANY and self._member is ANY:
            return ANY.survey(value, found)
        found.needs_copy = True
        of_keys, of_members = None, self._survey_members(value.values(), found)
        if self._key is not ANY:
            of_keys = self._survey_keys(value, found)
            found.in_doubt |= not self._has_plain_keys
        elif not set(map(type, value)) <= {str}:
            found.in_doubt = found.needs_lowering = True
            of_keys = key_notes(value, found)
        return members_note(value, of_keys, of_members) if any(of_members) or any(of_keys or ()) else None

    def copy(self, value: Any) -> Any:
        if not self._member.copies:
            return value.copy()
        return dict(zip(value, map(self._member.copy, value.values()), strict=True))

    def is_unshared(self, values: list[Any]) -> bool:
        return are_held_once(values) and self._member.is_unshared(
            list(chain.from_iterable(map(dict.values, values)))
        )

    def part(self, kind: type, key: str | int | None) -> Shape:
        return self._key if key is None else self._member


class Record(Shape):
    """A model, a dataclass or a TypedDict. `is_simple` says that loading it does nothing but set its fields."""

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
            "note": functools.lru_cache(maxsize=64)(self._note),
            **{f"shape{index}": shape for index, shape in enumerate(fields.values())},
        }
        vars(self)["survey"] = _function("value, found", self._survey_lines(), scope)
        vars(self)["copy"] = _function("value", self._copy_lines(), scope)
        if self._is_model and is_simple and all(shape.test != Shape.test for shape in fields.values()):
            scope["note_of"] = functools.lru_cache(maxsize=64)(lambda given: self._note(given, None))
            vars(self)["survey_each"] = _function(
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
        for setter, column in zip(_SETTERS.values(), columns, strict=True):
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
            *(f"found.{flag} = True" for flag in raised),
            f"state = {state}",
            f"if len(state) != {len(self._fields)}: found.in_doubt = True",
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
            "notes = []",
            "for value in values:",
            "    try:",
            f"        if {' and '.join(is_usual)}:",
            "            if (given := value.__pydantic_fields_set__) == NAMES: notes.append(None); continue",
            "            if given < NAMES: notes.append(note_of(frozenset(given))); continue",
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


def _survey_each(item: Shape) -> Callable[[Any, Survey], list[Note]]:
    if own := vars(item).get("survey_each"):
        return own  # type: ignore[no-any-return]
    lines = [
        "survey = item.survey",
        f"return [None if {item.test} else survey(part, found) for part in parts]",
    ]
    return _function("parts, found", lines, {"item": item})


def _function(parameters: str, lines: Sequence[str], names: dict[str, Any]) -> Callable[..., Any]:
    scope = _SCOPE | names
    exec(_compiled("\n    ".join([f"def function({parameters}):", *lines])), scope)
    return scope["function"]  # type: ignore[no-any-return]


@functools.lru_cache(maxsize=1024)
def _compiled(source: str) -> Any:
    return compile(source, __file__, "exec")


@functools.lru_cache(maxsize=256)
def _as_loaded(zone: timezone) -> TzInfo:
    return TzInfo(zone.utcoffset(None).total_seconds())
