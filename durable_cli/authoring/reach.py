"""Finds the steps and children that a workflow's code refers to, without running any of it.

It follows names from the body through helpers, modules, objects and containers. It does not go into a step, a child
or another package's functions, and cannot see a step that is made or chosen as the body runs, unless its library tells.
"""

from __future__ import annotations

import contextlib
import dis
import functools
import itertools
import sysconfig
import types
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from durable_cli.authoring.steps import Step
from durable_cli.authoring.tasks import StartableStep
from durable_cli.authoring.workflows import Workflow
from durable_cli.model.callables import source_of
from durable_cli.model.records.failures import is_our_code

_LIBRARIES = ("<frozen", *(sysconfig.get_path(each) for each in ("stdlib", "purelib", "platlib")))
_MOST_ITEMS = 1000
_MOST_OBJECTS = 10_000
_CALLED_BY_SYNTAX = (
    "__wrapped__",
    "__call__",
    "__aenter__",
    "__aexit__",
    "__aiter__",
    "__anext__",
)

# For a library's objects, by their class: the `MadeSteps` of one, and the user's code that it runs as part of a body.
LIBRARY_OBJECTS: dict[type, Callable[[Any], Iterable[object]]] = {}


class MadeSteps:
    """The steps that a library makes as a body runs."""

    def has(self, name: str) -> bool:
        raise NotImplementedError


class Reach:
    def __init__(self, workflow: Workflow[Any, Any]) -> None:
        self.steps: list[Step[..., Any]] = []
        # A child can be started by its name, so these include every text in the code.
        self.children: set[str] = set()
        # Of steps, and of whatever a function imports when it is called.
        self._names: set[str] = set()
        # The texts in code that says `.options(name=...)`, which may add to them, as an f-string does.
        self._prefixes: set[str] = set()
        self._made: list[MadeSteps] = []
        self._package = _package_of(source_of(workflow.function))
        self._seen: dict[int, object] = {}
        self._attributes = set(_CALLED_BY_SYNTAX)
        self._holders: list[Any] = []
        self._search(workflow.function)

    def has_step(self, name: str) -> bool:
        is_named = name in self._names or name.startswith(tuple(self._prefixes))
        return is_named or any(made.has(name) for made in self._made)

    def has_child(self, name: str) -> bool:
        return name in self.children or name in self._names

    def _search(self, body: object) -> None:
        waiting = deque([body])
        while waiting and len(self._seen) < _MOST_OBJECTS:
            known = len(self._attributes)
            while waiting and len(self._seen) < _MOST_OBJECTS:
                if id(value := waiting.popleft()) not in self._seen:
                    self._seen[id(value)] = value
                    waiting += self._parts_of(value)
            # Any attribute that the code names anywhere may be read from any object that it has.
            for holder in self._holders if len(self._attributes) > known else ():
                waiting += self._attributes_of(holder)
        self._seen, self._holders = {}, []

    def _parts_of(self, value: Any) -> Iterator[object]:
        kind = type(value)  # `isinstance` would wake a lazy proxy
        if issubclass(kind, Step):
            self._note(value)
            if issubclass(kind, StartableStep):
                self.children.add(value.workflow.name)
        elif issubclass(kind, Workflow):
            self.children.add(value.name)
        elif issubclass(kind, MadeSteps):
            self._made.append(value)
        elif kind is types.FunctionType:
            yield from self._used_by(value)
        elif kind is functools.partial:
            yield from (value.func, value.args, value.keywords)
        elif kind in (types.MethodType, classmethod, staticmethod):
            yield from (value.__func__, getattr(value, "__self__", None))
        elif kind is property:
            yield value.fget
        elif issubclass(kind, dict):
            yield from list(itertools.islice(dict.values(value), _MOST_ITEMS))
        elif kind in (list, set, frozenset) or issubclass(kind, tuple):
            yield from list(itertools.islice(value, _MOST_ITEMS))
        elif kind is str:
            self.children.add(value)
        elif kind.__module__ != "builtins" or kind in (type, types.ModuleType):
            for base, parts_of in LIBRARY_OBJECTS.items():
                if base in kind.__mro__:
                    yield from parts_of(value)
            self._holders.append(value)
            yield from self._attributes_of(value)

    def _used_by(self, function: types.FunctionType) -> Iterator[object]:
        yield vars(function).get("__wrapped__")
        file = function.__code__.co_filename
        if is_our_code(file) or (file.startswith(_LIBRARIES) and _package_of(function) != self._package):
            return
        yield from (function.__defaults__, function.__kwdefaults__)
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # it has no value yet
                yield cell.cell_contents
        codes = [function.__code__]
        for code in codes:
            codes += [each for each in code.co_consts if type(each) is types.CodeType]
            self._attributes.update(code.co_names)
            if any(each.opname == "IMPORT_NAME" for each in dis.get_instructions(code)):
                self._names.update(code.co_names)
            if "options" in code.co_names and any(
                type(each) is tuple and "name" in each for each in code.co_consts
            ):
                self._prefixes.update(each for each in code.co_consts if each and type(each) is str)
            yield code.co_consts
            yield from map(function.__globals__.get, code.co_names)

    def _attributes_of(self, holder: Any) -> Iterator[object]:
        is_class = issubclass(type(holder), type)
        names = self._attributes | {"__init__"} if is_class else self._attributes
        for owner in holder.__mro__ if is_class else (holder, *type(holder).__mro__):
            space = _own_attributes(owner)
            for value in map(space.get, names.intersection(space)):
                if type(value) is Step and not is_class and owner is not holder:
                    self._note(value.__get__(holder, type(holder)))
                else:
                    yield value

    def _note(self, step: Step[..., Any]) -> None:
        self.steps.append(step)
        self._names.add(step.name)


def _own_attributes(holder: Any) -> Mapping[str, Any]:
    if any(type(vars(kind).get("__dict__")) is property for kind in type(holder).__mro__):  # a proxy
        return {}
    try:
        return object.__getattribute__(holder, "__dict__")  # type: ignore[no-any-return]
    except Exception:
        return {}


def _package_of(function: object) -> str:
    return str(getattr(function, "__module__", "")).partition(".")[0]
