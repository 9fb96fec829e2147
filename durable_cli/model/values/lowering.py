"""Puts what has no JSON form of its own, or no fixed one, into a form that every process writes alike."""

from __future__ import annotations

import base64
from collections.abc import Collection
from typing import Any

from pydantic import Secret, SecretBytes, SecretStr
from pydantic_core import to_json

from durable_cli.model.values.custom import BY_CLASS

SECRETS = (SecretStr, SecretBytes, Secret)
_NATIVE = frozenset({str, int, float, bool, type(None)})


def lowered(value: Any) -> Any:
    """For a value with no type hint."""
    kind = type(value)
    if kind in _NATIVE:
        return value
    if custom := BY_CLASS.get(kind):
        return lowered(custom.encode(value))
    if isinstance(value, dict):
        return {key_text(key): lowered(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(lowered, value))
    if isinstance(value, set | frozenset):
        return list(map(lowered, ordered(value)))
    return base64.urlsafe_b64encode(value).decode() if kind is bytes else value


def key_text(key: Any) -> str:
    if type(key) is str:
        return key
    text = _text(key)
    return text[1:-1] if text[0] == '"' and "\\" not in text else text


def ordered(items: Collection[Any]) -> list[Any]:
    """A set's own order differs between processes."""
    if set(map(type, items)) in ({int}, {str}):
        return sorted(items)
    return sorted(items, key=lambda item: (key_text(item), type(item).__name__))


def _text(value: Any) -> str:
    return to_json(lowered(value), inf_nan_mode="strings", bytes_mode="base64").decode()
