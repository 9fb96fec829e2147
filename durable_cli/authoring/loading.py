"""Finds users' definitions, by entry point or by module."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import os
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from durable_cli.authoring.configured import declare_configured
from durable_cli.authoring.registry import Registry
from durable_cli.authoring.workflows import Workflow
from durable_cli.model.failures import is_our_code
from durable_cli.model.problems import DefinitionError, DurableError

ENTRY_POINT_GROUP = "durable.workflows"


def load(modules: Sequence[str], folder: Path, schedules: Mapping[str, Any]) -> Registry:
    """The definitions in `modules`, or with none given, those that installed packages declare.

    Modules given by name are also looked for in `folder`. `schedules` are those in the settings.
    """
    registry = Registry()
    for name in modules:
        with explained(f"module {name}"):
            registry.add(_import_file(Path(name)) if name.endswith(".py") else _import_name(name, folder))
    if not modules:
        from importlib.metadata import entry_points

        for entry in sorted(entry_points(group=ENTRY_POINT_GROUP)):
            with explained(f"entry point {entry.name} ({entry.value})"):
                for definition in _definitions_of(entry.load()):
                    registry.add(definition)
    declare_configured(registry, schedules, folder)
    return registry


def _definitions_of(target: object) -> Iterable[object]:
    if callable(target) and not isinstance(target, Workflow):
        target = target()
    return target if isinstance(target, Iterable) else [target]


def _import_name(name: str, folder: Path) -> ModuleType:
    search_in(folder)
    return importlib.import_module(name)


def _import_file(path: Path) -> ModuleType:
    """Import a file under the name by which its neighbours and worker processes will import it."""
    path = path.resolve()
    if not path.is_file():
        raise DefinitionError("there is no such file", "give --module a module's name or a .py file")
    root, parts = path.parent, [] if path.stem == "__init__" else [path.stem]
    while (root / "__init__.py").exists():
        root, parts = root.parent, [root.name, *parts]
    search_in(root)
    name = ".".join(parts)
    spec = importlib.util.find_spec(name) if "." not in path.stem else None
    if spec is None or Path(spec.origin or "").resolve() != path:
        taken = f"is taken by {spec.origin}" if spec else "cannot be imported"
        raise DefinitionError(f"the module name {name!r} {taken}", "rename the file")
    return importlib.import_module(name)


def search_in(folder: Path) -> None:
    # At the end, so that a user's `queue.py` or `email.py` cannot stand in for a module that we need.
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()


@contextlib.contextmanager
def explained(source: str) -> Iterator[None]:
    """Turn whatever users' code raises while it is loaded into an error that names the line."""
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = [
            frame
            for frame in traceback.extract_tb(error.__traceback__)
            if not is_our_code(frame.filename) and "importlib" not in frame.filename
            if os.path.dirname(frame.filename) != os.path.dirname(os.__file__)
            and not frame.filename.startswith("<")
        ]
        where = f"\n  at {frames[-1].filename}:{frames[-1].lineno}" if frames else ""
        if isinstance(error, SyntaxError):
            where = f"\n  at {error.filename}:{error.lineno}"
        if isinstance(error, DurableError):
            raise DefinitionError(f"cannot load {source}: {error.message}{where}", error.hint) from error
        raise DefinitionError(
            f"cannot load {source}: {type(error).__name__}: {error}{where}",
            "correct the module or its name, and try again",
        ) from error
