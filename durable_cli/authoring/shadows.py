"""Refuses a module that Python would pass over for another of the same name."""

from __future__ import annotations

import ast
import filecmp
import importlib.util
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType

from durable_cli.authoring.origins import import_statements
from durable_cli.model.problems import DefinitionError


def check_not_hidden(name: str, folder: Path) -> None:
    """Refuse `name` if it, or a package on the way to it, is in `folder` and would be taken from elsewhere."""
    parts = name.split(".")
    for depth in range(1, len(parts) + 1):
        prefix = ".".join(parts[:depth])
        for file in _files_of(prefix, folder):
            spec = importlib.util.find_spec(prefix)
            origin = spec.origin if spec and spec.origin else "another package"
            if not _is_same_code(file, Path(origin)):
                raise DefinitionError(
                    f"{file} is hidden, because the module name {prefix!r} is taken by {origin}",
                    "rename yours; or if that is an older copy of it, uninstall that or install it again",
                )
    check_not_standard(name)


def check_not_standard(name: str) -> None:
    package = name.partition(".")[0]
    spec = importlib.util.find_spec(package) if package in sys.stdlib_module_names else None
    standard = Path(filecmp.__file__).parent
    if spec and (not spec.has_location or Path(spec.origin or "").is_relative_to(standard)):
        raise DefinitionError(
            f"the module name {package!r} is taken by Python's standard library", "rename your module"
        )


def check_neighbours(module: ModuleType, folders: Iterable[Path]) -> None:
    """Refuse a module that imports its neighbour and is given the namesake from another of `folders`."""
    if not (file := getattr(module, "__file__", None)):
        return
    home = Path(file).parents[module.__name__.count(".") + hasattr(module, "__path__")]
    others = set(folders) - {home}
    for name in _absolute_imports(module) if others else ():
        if name not in sys.stdlib_module_names and any(_files_of(name, other) for other in others):
            check_not_hidden(name, home)


def _absolute_imports(module: ModuleType) -> Iterator[str]:
    for statement in import_statements(vars(module)):
        if isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif statement.module and not statement.level:
            yield statement.module


def _files_of(name: str, folder: Path) -> list[Path]:
    path = folder.joinpath(*name.split("."))
    return [each for each in (Path(f"{path}.py"), path / "__init__.py") if each.is_file()]


def _is_same_code(ours: Path, found: Path) -> bool:
    """An installed copy that is up to date hides nothing."""
    if not found.is_file() or found.name != ours.name:
        return False
    if found.samefile(ours):
        return True
    files = found.parent.rglob("*.py") if found.name == "__init__.py" else [found]
    pairs = ((each, ours.parent / each.relative_to(found.parent)) for each in files)
    return all(filecmp.cmp(copy, own, shallow=False) for copy, own in pairs if own.is_file())
