"""Finds all that a module defines, including what no name in it leads to any more.

A second `def` of one name, a loop, a factory and a later import each leave a definition without a name. So
each one is noted, as it is made, in the module whose top level is running. Those that one import took from
another are found by reading the import statements.
"""

from __future__ import annotations

import ast
import importlib.util
import inspect
import linecache
import sys
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from durable_cli.model.records.failures import is_our_code

_NOTES = "__durable_definitions__"

Namespace = Mapping[str, Any]


class _Note(NamedTuple):
    # How many names the module had by then, which places it among them.
    place: int
    definition: Any


class Definition:
    """What is loaded with the module that made it, whether or not it has a name there."""

    def _note_origin(self) -> None:
        frame, is_direct = inspect.currentframe(), True
        while frame and frame.f_code.co_name != "<module>":
            is_direct = is_direct and is_our_code(frame.f_code.co_filename)
            frame = frame.f_back
        # The main module's top level runs as long as the process does, and does not own all that it sets off.
        if frame and (is_direct or frame.f_globals.get("__name__") != "__main__"):
            frame.f_globals.setdefault(_NOTES, []).append(_Note(len(frame.f_globals), self))


def contents_of(names: Namespace) -> list[Any]:
    """A module's values and its hidden definitions, in the order in which it came by them."""
    places = {name: place for place, name in enumerate(names)}
    found = [(place, each) for place, each in names.get(_NOTES, ())]
    found += [(places.get(name, 0), each) for name, each in _imported(names, set())]
    found += enumerate(names.values())
    return [each for _, each in sorted(found, key=lambda pair: pair[0])]


def hidden_under(names: Namespace, name: str) -> list[object]:
    """The definitions whose `def` had this name, and which a later one has hidden."""
    return (
        [each for each in _hidden(names) if getattr(each, "__name__", None) == name]
        if _NOTES in names
        else []
    )


def import_statements(names: Namespace) -> list[ast.Import | ast.ImportFrom]:
    """Those that are sure to have run. One under an `if` or a `try` may not have."""
    file = names.get("__file__") or ""
    linecache.checkcache(file)
    body = ast.parse("".join(linecache.getlines(file)) if file.endswith(".py") else "").body
    return [each for each in body if isinstance(each, ast.Import | ast.ImportFrom)]


def _hidden(names: Namespace) -> list[object]:
    named = {id(value) for name, value in names.items() if name != "_"}
    return [each for _, each in names.get(_NOTES, ()) if id(each) not in named]


def _imported(names: Namespace, seen: set[int]) -> Iterator[tuple[str, object]]:
    """What the module's `from` imports have brought, and what that had hidden, each with the name it came by."""
    seen.add(id(names))
    for statement in import_statements(names):
        if not isinstance(statement, ast.ImportFrom):
            continue
        relative = "." * statement.level + (statement.module or "")
        module = sys.modules.get(importlib.util.resolve_name(relative, names.get("__package__")))
        source: Namespace = getattr(module, "__dict__", {})
        wanted = {alias.name: alias.asname or alias.name for alias in statement.names}
        if takes_all := "*" in wanted:
            public = source.get("__all__", [name for name in source if not name.startswith("_")])
            wanted = {name: name for name in public}
        wanted = {name: alias for name, alias in wanted.items() if name in source}
        if takes_all and "__all__" not in source:
            yield from ((getattr(each, "__name__", ""), each) for each in _hidden(source))
        for name, alias in wanted.items():
            yield from ((alias, each) for each in (*hidden_under(source, name), source[name]))
        # A package often hands on what its modules define.
        if id(source) not in seen and (takes_all or any(_is_definition(source[name]) for name in wanted)):
            for name, each in _imported(source, set(seen)):
                if name in wanted or (takes_all and "__all__" not in source and name not in source):
                    yield wanted.get(name, name), each


def _is_definition(value: object) -> bool:
    return issubclass(type(value), Definition)
