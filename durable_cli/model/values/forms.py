"""The ways in which pydantic writes and reads one type. Each is built when it is first needed."""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import ConfigDict, TypeAdapter
from pydantic_core import CoreConfig, SchemaSerializer, SchemaValidator

from durable_cli.model.values import schemas
from durable_cli.model.values.building import shape_of
from durable_cli.model.values.record_shapes import Record
from durable_cli.model.values.schemas import Schema, Skip

T = TypeVar("T")

CONFIG = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", arbitrary_types_allowed=True)
_CORE_CONFIG = CoreConfig(ser_json_bytes="base64", val_json_bytes="base64", ser_json_inf_nan="strings")
_building = threading.RLock()
os.register_at_fork(
    before=_building.acquire, after_in_parent=_building.release, after_in_child=_building.release
)


class Forms:
    def __init__(self, hint: Any) -> None:
        # Wrapped in a tuple because pydantic takes no config for a bare dataclass or model.
        adapter = TypeAdapter(tuple[hint], config=CONFIG)
        adapter.rebuild()
        wrapped: Any = adapter.core_schema
        if wrapped["type"] == "definitions":
            self.schema: Schema = {**wrapped, "schema": wrapped["schema"]["items_schema"][0]}
        else:
            self.schema = wrapped["items_schema"][0]
        if unknown := schemas.unknown_class(self.schema):
            raise TypeError(f"{unknown.__name__} is not registered")
        levels = [schemas.for_loading(self.schema, skip) for skip in Skip]
        self.shape = shape_of(levels[Skip.ALL])
        # The levels at which a load runs some validator that a stored value is spared.
        self.validates_at = {skip for skip in Skip if levels[skip] != levels[Skip.ALL]} - {Skip.ALL}
        self.is_class = type(self.shape) is Record and dict not in self.shape.kinds
        parts = list(schemas.descendants(self.schema))
        self.has_secrets = any(map(schemas.is_secret, parts))
        self.is_data = all(map(schemas.is_data, parts)) and any(part["type"] == "any" for part in parts)
        self.json_kind = schemas.json_kind(self.schema) if self.is_data else None
        self.never_stored = schemas.never_stored(self.schema, {})
        self._readers: dict[tuple[Skip, bool, bool], SchemaValidator] = {}

    def reader(self, skip: Skip, decodes_custom: bool, fails_fast: bool = False) -> SchemaValidator:
        if (found := self._readers.get((skip, decodes_custom, fails_fast))) is None:
            schema = schemas.for_loading(self.schema, skip, decodes_custom=decodes_custom)
            found = self._readers[skip, decodes_custom, fails_fast] = _built(
                SchemaValidator, schemas.failing_fast(schema) if fails_fast else schema
            )
        return found

    @functools.cached_property
    def forgiving_reader(self) -> SchemaValidator:
        schema = schemas.forgiving(schemas.for_loading(self.schema, Skip.NOTHING))
        return _built(SchemaValidator, schema)

    @functools.cached_property
    def writer(self) -> SchemaSerializer:
        return self._writer(lowers=False)

    @functools.cached_property
    def lowering_writer(self) -> SchemaSerializer:
        return self._writer(lowers=True)

    def _writer(self, *, lowers: bool) -> SchemaSerializer:
        return _built(SchemaSerializer, schemas.for_dumping(self.schema, lowers=lowers))


def _built(make: Callable[[Schema, CoreConfig], T], schema: Schema) -> T:
    """For a class that is marked as complete, pydantic would use its own schema in place of the rewritten one."""
    with _building:
        classes = {part["cls"] for part in schemas.descendants(schema) if part["type"] in schemas.RECORDS}
        complete = [each for each in classes if vars(each).get("__pydantic_complete__")]
        try:
            for each in complete:
                type.__setattr__(each, "__pydantic_complete__", False)
            return make(schema, _CORE_CONFIG)
        finally:
            for each in complete:
                type.__setattr__(each, "__pydantic_complete__", True)
