"""Has web frameworks and pydantic send a record as its `to_json()`, and not as its internal fields.

This is only for records that no step can store: storing goes through pydantic too, and needs the fields.
"""

from __future__ import annotations

import functools
from typing import Any, TypeVar

C = TypeVar("C", bound=type)


def sent_as_json(kind: C) -> C:
    """For a dataclass. FastAPI sends the fields of whatever says that it is one, and else what `dict()` makes of it."""
    record: Any = kind
    del record.__dataclass_fields__
    record.__iter__ = lambda self: iter(self.to_json().items())
    record.__get_pydantic_core_schema__ = classmethod(lambda cls, source, handler: _schema_of(cls))
    record.__get_pydantic_json_schema__ = classmethod(lambda cls, schema, handler: {"type": "object"})
    record.__pydantic_serializer__ = _Serializer()
    return kind


class _Serializer:
    """What pydantic looks for on a value that has no hint. It is made late, so that commands need not import that."""

    def __get__(self, instance: object, owner: type) -> Any:
        return _serializer_of(owner)


@functools.cache
def _serializer_of(kind: type) -> Any:
    from pydantic_core import SchemaSerializer

    return SchemaSerializer(_schema_of(kind))


def _schema_of(kind: Any) -> Any:
    from pydantic_core import core_schema

    return core_schema.is_instance_schema(
        kind, serialization=core_schema.plain_serializer_function_ser_schema(kind.to_json)
    )
