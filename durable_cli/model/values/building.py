"""Makes the shape of a type from its schema. Whatever is not known here to be harmless makes a shape doubted."""

from __future__ import annotations

import sys
from collections import Counter, OrderedDict, deque
from collections.abc import Callable, Collection
from typing import Any

from pydantic_core import SchemaValidator

from durable_cli.model.values.record_shapes import Record
from durable_cli.model.values.scalars import CLASSES
from durable_cli.model.values.schemas import (
    WRAPPERS,
    Schema,
    choices_of,
    fields_of,
    has_crossed_aliases,
    is_users,
)
from durable_cli.model.values.shapes import (
    NONE,
    Choice,
    Doubted,
    Items,
    Members,
    Positions,
    Recursive,
    Registered,
    Scalar,
    Serialized,
    Unseen,
)
from durable_cli.model.values.surveys import NoneType, Shape
from durable_cli.model.values.unhinted import ANY

_SCALARS: dict[str, type] = {**CLASSES, "str": str, "bool": bool, "none": NoneType}
_SEQUENCES: dict[str, type] = {"list": list, "set": set, "frozenset": frozenset}
_MAPPINGS: dict[str, type] = {"dict": dict, "ordered-dict": OrderedDict, "counter": Counter}
_NOT_CONSTRAINTS = {"type", "ref", "metadata", "strict", "microseconds_precision"}
_HARMLESS_CONFIG = {
    *("title", "strict", "extra_fields_behavior", "from_attributes", "loc_by_alias", "revalidate_instances"),
    *("validate_default", "hide_input_in_errors", "validation_error_cause", "cache_strings", "regex_engine"),
    *(
        "validate_by_alias",
        "validate_by_name",
        "serialize_by_alias",
        "coerce_numbers_to_str",
        "ser_json_inf_nan",
    ),
    *("ser_json_bytes", "val_json_bytes"),
}
_NATIVE = {str, int, bool, NoneType}


def shape_of(schema: Schema) -> Shape:
    """`schema` is as a stored value is loaded by, without its users' validators."""
    return _Builder().build(schema)


class _Builder:
    def __init__(self) -> None:
        self._definitions: dict[str, Schema] = {}
        self._built: dict[str, Shape] = {}

    def build(self, schema: Schema) -> Shape:
        if "serialization" not in schema:
            return self._bare(schema)
        return (Serialized if is_users(schema["serialization"].get("function")) else Doubted)(
            self._bare(schema)
        )

    def _bare(self, schema: Schema) -> Shape:
        kind, about = schema["type"], schema.get("metadata") or {}
        if custom := about.get("custom"):
            return Registered(custom.kind)
        if kind in _SCALARS:
            return self._scalar(schema, {_SCALARS[kind]})
        if kind in _SEQUENCES:
            return Items(_SEQUENCES[kind], self._part(schema, "items_schema"), _lengths(schema))
        match kind:
            case "any":
                return ANY
            case "definitions":
                self._definitions |= {each["ref"]: each for each in schema["definitions"]}
                return self.build(schema["schema"])
            case "definition-ref":
                return self._defined(schema["schema_ref"])
            case "default" if schema.get("on_error", "raise") == "raise":
                return self.build(schema["schema"])
            case "chain" if len(schema["steps"]) == 1:
                return self.build(schema["steps"][0])
            case "nullable":
                return Choice([NONE, self.build(schema["schema"])], is_clear=True)
            case "literal" | "enum":
                return _constants(schema)
            case "union" | "tagged-union":
                return self._union(schema)
            case "tuple":
                return self._tuple(schema)
            case "deque":
                return Doubted(Items(deque, self._part(schema, "items_schema")))
            case "named-tuple":
                return Doubted(
                    Positions(schema["cls"], [self.build(each["schema"]) for each in schema["fields"]])
                )
            case "dict" | "ordered-dict" | "counter":
                members = Members(
                    _MAPPINGS[kind], self._part(schema, "keys_schema"), self._part(schema, "values_schema")
                )
                return members if kind == "dict" and _lengths(schema) is None else Doubted(members)
            case "model" | "dataclass" | "typed-dict":
                return self._record(schema)
        if "row" in about:
            return self._record(about["row"])
        inner = schema.get("json_schema") or schema.get("lax_schema")
        inner = inner or (schema["schema"] if kind in (*WRAPPERS, "default") else None)
        return Doubted(self.build(inner) if inner else ANY)

    def _part(self, schema: Schema, key: str) -> Shape:
        return self.build(schema[key]) if key in schema else ANY

    def _defined(self, ref: str) -> Shape:
        if ref not in self._built:
            self._built[ref] = itself = Recursive(ANY)
            self._built[ref] = itself.inner = self.build(self._definitions[ref])
        return self._built[ref]

    def _scalar(self, schema: Schema, kinds: Collection[type]) -> Shape:
        is_free = schema.keys() <= _NOT_CONSTRAINTS or "serialization" in schema
        shape = Scalar(kinds, None if is_free else _constraints(schema))
        # How bytes are written depends on the model around them.
        return Doubted(shape) if bytes in kinds else shape

    def _tuple(self, schema: Schema) -> Shape:
        items = [self.build(each) for each in schema["items_schema"]]
        if "variadic_item_index" not in schema:
            return Positions(tuple, items) if _lengths(schema) is None else Doubted(Positions(tuple, items))
        return Items(tuple, items[0], _lengths(schema)) if len(items) == 1 else Doubted(ANY)

    def _union(self, schema: Schema) -> Shape:
        distinct = {
            id(each.get("cls") or each.get("schema_ref") or each): each for each in choices_of(schema)
        }
        choices = [self.build(each) for each in distinct.values()]
        if schema["type"] == "tagged-union":
            # Each choice checks its tag as a literal.
            is_clear = not callable(schema["discriminator"]) and all(type(each) is Record for each in choices)
        else:
            is_clear = (
                schema.get("mode", "smart") == "smart"
                and all(type(each) is Scalar and set(each.kinds) <= {*_NATIVE, float} for each in choices)
                and not any(each["type"] == "enum" for each in distinct.values())
            )
        return Choice(choices, is_clear)

    def _record(self, schema: Schema) -> Shape:
        is_typed_dict, config = schema["type"] == "typed-dict", schema.get("config", {})
        inner = schema if is_typed_dict else schema["schema"]
        while not schema.get("root_model") and "fields" not in inner:
            inner = inner["steps"][0] if inner["type"] == "chain" else inner["schema"]
        fields = {"root": {"schema": inner}} if schema.get("root_model") else fields_of(inner)
        kind = dict if is_typed_dict else schema["cls"]
        is_simple = (
            config.keys() <= _HARMLESS_CONFIG
            and "allow" not in (config.get("extra_fields_behavior"), inner.get("extra_behavior"))
            and (is_typed_dict or inner is schema["schema"])
            and not (schema.get("post_init") or schema.get("custom_init") or schema.get("root_model"))
            and "serialization" not in inner
            and not has_crossed_aliases({"fields": fields})
            and all(each.get("init", True) and not each.get("init_only") for each in fields.values())
            and not any("serialization_exclude_if" in each for each in fields.values())
        )
        shapes = {
            name: Unseen() if field.get("serialization_exclude") else self.build(field["schema"])
            for name, field in fields.items()
            if not field.get("init_only")
        }
        return Record(kind, shapes, is_simple=is_simple)


def _lengths(schema: Schema) -> range | None:
    if "min_length" not in schema and "max_length" not in schema:
        return None
    return range(schema.get("min_length", 0), schema.get("max_length", sys.maxsize - 1) + 1)


def _constraints(schema: Schema) -> Callable[[Any], bool]:
    validate = SchemaValidator(schema).validate_python

    def check(value: Any) -> bool:
        try:
            return bool(validate(value) == value)
        except (ValueError, ArithmeticError):
            return False

    return check


def _constants(schema: Schema) -> Shape:
    members: list[Any] = schema.get("members") or schema["expected"]
    written = [each.value for each in members] if schema["type"] == "enum" else members
    kinds = set(map(type, members))
    if set(map(type, written)) not in ({str}, {int}):
        return Doubted(Scalar(kinds))
    return Scalar(kinds, frozenset(members).__contains__)
