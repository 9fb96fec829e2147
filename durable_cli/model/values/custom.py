"""Types of the user's own, which a pair of functions turns into data and back."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from durable_cli.model.problems import DefinitionError

T = TypeVar("T")


class CustomType(NamedTuple):
    name: str
    kind: type
    encode: Callable[[Any], Any]
    decode: Callable[[Any], Any]


BY_CLASS: dict[type, CustomType] = {}
BY_NAME: dict[str, CustomType] = {}


def register_type(
    kind: type[T], *, encode: Callable[[T], Any], decode: Callable[[Any], T], name: str | None = None
) -> None:
    """Store values of exactly this class as what `encode` returns, from which `decode` makes them again.

    `name` is stored with each value. It is the class's own, unless two registered classes share that.
    """
    if not isinstance(kind, type) or not callable(encode) or not callable(decode):
        raise DefinitionError(
            f"register_type needs a class and two functions, and got {kind!r:.80}",
            "write: register_type(Money, encode=str, decode=Money)",
        )
    if kind.__module__ in ("builtins", "datetime", "decimal", "uuid") and kind not in (range, bytearray):
        raise DefinitionError(f"{kind.__name__} cannot be registered", "register a class of your own")
    name = name or kind.__name__
    taken = BY_NAME.get(name)
    # A module that is loaded again makes a new class in the same place.
    if taken and (taken.kind.__module__, taken.kind.__qualname__) != (kind.__module__, kind.__qualname__):
        raise DefinitionError(
            f"a class of {taken.kind.__module__} is already registered as {name!r}",
            'give this one another name: register_type(..., name="...")',
        )
    BY_CLASS[kind] = BY_NAME[name] = CustomType(name, kind, encode, decode)
