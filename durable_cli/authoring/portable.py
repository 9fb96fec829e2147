"""Pickles a callable for a worker process.

Code goes by the name under which it can be imported, although a decorator has usually put a step or a job
there. The objects of methods and partials go as copies. One that cannot be copied goes by name too, if a
module has it at its top level. The pickle passes from the engine to its own worker, and is never stored.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import io
import pickle
import sys
import types
from collections.abc import Iterator
from typing import Any, NamedTuple

# Where steps, jobs, descriptors and decorators keep what they were given.
_HOLDERS = ("function", "handler", "_undo", "func", "__func__", "__wrapped__")
_DESCRIPTORS = (classmethod, functools.partialmethod)
_DEEPEST = 8


class Address(NamedTuple):
    module: str
    path: tuple[str, ...]


# By id. Finding these means going through all modules, so it is done only when a pickle fails.
_top_level: dict[int, Address] = {}


def pack(value: object) -> bytes:
    for known in ({}, _top_level):
        with contextlib.suppress(Exception):
            return _Pickler.dumps(value, known)
    _top_level.update(_scan_modules())
    return _Pickler.dumps(value, _top_level)


def address_of(value: object) -> Address | None:
    """Where `value` is, going by its own name."""
    module, name = getattr(value, "__module__", None), getattr(value, "__qualname__", None)
    if isinstance(module, str) and isinstance(name, str) and module != "__main__":
        named = Address(module, tuple(name.split(".")))
        return next((address for each, address in _within(_loaded(named), named) if each is value), None)
    return None


def fetch(module: str, path: tuple[str, ...]) -> Any:
    return functools.reduce(_member, path, importlib.import_module(module))


def _member(holder: object, name: str) -> Any:
    """The attribute as it was assigned, and not bound."""
    found = inspect.getattr_static(holder, name)
    return found.__get__(holder) if type(found) is types.MemberDescriptorType else found


def _loaded(address: Address) -> Any:
    try:
        return functools.reduce(_member, address.path, sys.modules[address.module])
    except (AttributeError, KeyError):
        return None


def _within(value: object, address: Address, depth: int = _DEEPEST) -> Iterator[tuple[object, Address]]:
    """`value`, and the callables that it holds."""
    yield value, address
    for name in _HOLDERS if depth and (callable(value) or issubclass(type(value), _DESCRIPTORS)) else ():
        with contextlib.suppress(AttributeError, TypeError):
            yield from _within(
                _member(value, name), Address(address.module, (*address.path, name)), depth - 1
            )


def _scan_modules() -> dict[int, Address]:
    found: dict[int, Address] = {}
    for module_name, module in list(sys.modules.items()):
        is_ours = module_name.partition(".")[0] in ("__main__", "durable_cli", *sys.stdlib_module_names)
        if type(module) is types.ModuleType and module.__spec__ and not is_ours:
            for name, value in list(vars(module).items()):
                if not issubclass(type(value), type | types.ModuleType):
                    for each, address in _within(value, Address(module_name, (name,))):
                        found.setdefault(id(each), address)
    return found


class _Pickler(pickle.Pickler):
    known: dict[int, Address]

    @classmethod
    def dumps(cls, value: object, known: dict[int, Address]) -> bytes:
        pickler = cls(file := io.BytesIO())
        pickler.known = known
        pickler.dump(value)
        return file.getvalue()

    def reducer_override(self, value: Any) -> Any:
        if getattr(value, "__module__", None) == "__main__":
            raise pickle.PicklingError(f"{value!r:.80} is defined in the main script")
        if value is fetch or isinstance(value, type):
            return NotImplemented
        if type(value) is types.MethodType:
            # By its function: its name would find the step again, or a subclass's override.
            return _bind, (value.__func__, value.__self__)
        address = (address_of(value) if callable(value) else None) or self.known.get(id(value))
        return (fetch, tuple(address)) if address and _loaded(address) is value else NotImplemented


def _bind(function: Any, instance: object) -> types.MethodType:
    return types.MethodType(function, instance)
