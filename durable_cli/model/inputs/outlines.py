"""Reduces a type to an *outline*: pydantic's core schema as plain data, with nothing of the user's code in it.

An outline never asks more of a value than its type does. It keeps the core schema's words, and has some of its own:
an `object` is any class with fields, a `root` is a root model, a `secret` wraps what a secret holds,
and `opaque` wraps what comes after a function that may change the value first.
"""

from __future__ import annotations

import math
import re
from enum import Enum, EnumType
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from durable_cli.model.values.custom import BY_CLASS
from durable_cli.model.values.forms import Forms
from durable_cli.model.values.schemas import Schema, choices_of, fields_of, is_secret

Node = dict[str, Any]

ANY: Node = {"type": "any"}
SEQUENCES = ("list", "deque", "set", "frozenset")
MAPPINGS = ("dict", "frozendict", "ordered-dict", "counter")
SCALARS = (
    *("none", "bool", "int", "float", "decimal", "fraction", "complex", "str", "bytes", "uuid"),
    *("date", "time", "datetime", "timedelta", "url", "multi-host-url"),
)
# Its functions, such as that for an IP address, are there for a client to call too.
PYDANTICS_VALIDATORS = "pydantic._internal._validators"

_KEEP_THE_VALUE = ("pydantic.networks", PYDANTICS_VALIDATORS)
_EITHER_IP = {"IPvAnyAddress": "address", "IPvAnyNetwork": "network", "IPvAnyInterface": "interface"}
_NO_CONSTRAINTS = ("ref", "metadata", "serialization")


class Outline(NamedTuple):
    root: Node
    definitions: dict[str, Node]
    has_secrets: bool


def outline_of(hint: Any) -> Outline:
    forms, reducer = Forms(hint), _Reducer()
    return Outline(reducer.reduce(forms.schema), reducer.definitions, forms.has_secrets)


class _Reducer:
    def __init__(self) -> None:
        self.definitions: dict[str, Node] = {}

    def reduce(self, schema: Schema | None) -> Node:
        if schema is None or schema.get("cls") in BY_CLASS:
            return ANY
        if schema["type"] == "json-or-python" and is_secret(schema):
            return {"type": "secret", "schema": self.reduce(schema["json_schema"])}
        node = self._reduce(schema)
        # A serializer of the user's own may store a secret, such as by encrypting it.
        return {**node, "own_serializer": True} if _has_own_serializer(schema) else node

    def _reduce(self, schema: Schema) -> Node:
        match kind := schema["type"]:
            case "definitions":
                for each in schema["definitions"]:
                    self.definitions[each["ref"]] = self.reduce(each)
                return self.reduce(schema["schema"])
            case "definition-ref":
                return _pick(schema, "type", "schema_ref")
            case "default" if schema.get("on_error", "raise") != "raise":
                return _opaque(self.reduce(schema["schema"]))
            case "default" | "function-after" | "custom-error":
                return self.reduce(schema["schema"])
            case "function-wrap" if _module_of(schema["function"]["function"]) in _KEEP_THE_VALUE:
                return self.reduce(schema["schema"])
            case "function-before" | "function-wrap":
                return _opaque(self.reduce(schema["schema"]))
            case "function-plain":
                return _plain_function(schema["function"])
            case "json-or-python":
                return self.reduce(schema["json_schema"])
            case "lax-or-strict":
                return self.reduce(schema["lax_schema"])
            case "chain":
                first, *rest = map(self.reduce, schema["steps"])
                return _opaque(rest[-1]) if rest and first["type"] == "any" else first
            case "nullable" | "json":
                return {"type": kind, "schema": self.reduce(schema.get("schema"))}
            case "model" | "dataclass":
                return self._class(schema)
            case "typed-dict" | "model-fields" | "dataclass-args":
                return self._object(schema)
            case "call" if hasattr(schema["function"], "_fields"):  # a named tuple, before pydantic 2.14
                parameters = schema["arguments_schema"]["arguments_schema"]
                return self._reduce({"type": "named-tuple", "fields": parameters})
            case "named-tuple":
                fields = {**self._object(schema), "extra_behavior": "forbid"}
                items = {
                    "type": "tuple",
                    "items_schema": [each["schema"] for each in fields["fields"].values()],
                }
                return {"type": "named-tuple", "choices": [items, fields]}
            case "tuple":
                items = _pick(schema, "type", "variadic_item_index", "min_length", "max_length")
                return {**items, "items_schema": [self.reduce(each) for each in schema["items_schema"]]}
            case "union":
                reduced = [self.reduce(each) for each in choices_of(schema)]
                return {**_pick(schema, "type", "mode"), "choices": reduced}
            case "tagged-union":
                return self._tagged_union(schema)
            case "literal":
                values = _plain_values(schema["expected"])
                return {"type": kind, "expected": values} if values else ANY
            case "enum":
                values = _plain_values(schema["members"]) if _is_closed(schema["cls"]) else None
                return {**_pick(schema, "type", "sub_type", "strict"), "expected": values} if values else ANY
        if kind in SEQUENCES:
            return self._sequence(schema)
        if kind in MAPPINGS:
            parts = {name: self.reduce(schema.get(name)) for name in ("keys_schema", "values_schema")}
            return {"type": "dict", **_pick(schema, "min_length", "max_length"), **parts}
        return _scalar(schema) if kind in SCALARS else ANY

    def _class(self, schema: Schema) -> Node:
        inner = self.reduce(schema["schema"])
        config = _settings(schema.get("config", {})) | _pick(schema, "strict")
        if inner["type"] == "opaque":
            return _opaque({**inner["schema"], "config": config})
        node = {"type": "root", "schema": inner} if schema.get("root_model") else inner
        node = {**node, "config": config, "name": schema["cls"].__name__}
        return _opaque(node) if schema.get("custom_init") else node

    def _object(self, schema: Schema) -> Node:
        fields = {}
        for name, field in fields_of(schema).items():
            is_taken = field.get("init", True)
            is_required = field.get("required", schema.get("total", True)) and not _has_default(
                field["schema"]
            )
            fields[name] = {
                "schema": self.reduce(field["schema"]) if is_taken else ANY,
                "required": is_taken and is_required,
                **_pick(field, "validation_alias"),
            }
        node = {**_pick(schema, "extra_behavior"), "type": "object", "fields": fields}
        node["config"] = _settings(schema.get("config", {}))
        if "extras_schema" in schema:
            node["extras_schema"] = self.reduce(schema["extras_schema"])
        return node

    def _sequence(self, schema: Schema) -> Node:
        items = self.reduce(schema.get("items_schema"))
        if "set" not in schema["type"] or schema.get("items_schema", ANY)["type"] in SCALARS:
            kind = "set" if "set" in schema["type"] else "list"
            return {**_pick(schema, "min_length", "max_length"), "type": kind, "items_schema": items}
        # Only the items' own code can tell how many of them differ.
        return {**_pick(schema, "min_length"), "type": "list", "items_schema": items}

    def _tagged_union(self, schema: Schema) -> Node:
        choices = [self.reduce(each) for each in schema["choices"].values()]
        tags = _plain_values(list(schema["choices"]))
        if callable(schema["discriminator"]) or not tags:
            return {"type": "union", "choices": choices}
        return {**_pick(schema, "type", "discriminator"), "tags": tags, "choices": choices}


def _pick(schema: Schema, *names: str) -> Node:
    return {name: schema[name] for name in names if name in schema}


def _opaque(inner: Node) -> Node:
    return inner if inner["type"] in ("any", "opaque") else {"type": "opaque", "schema": inner}


def _module_of(function: object) -> str:
    return getattr(function, "__module__", None) or ""


def _has_own_serializer(schema: Schema) -> bool:
    function = schema.get("serialization", {}).get("function")
    return function is not None and not _module_of(function).startswith("pydantic.")


def _is_closed(enum: EnumType) -> bool:
    """Whether it takes only its members' values, unlike a `Flag` or one with a `_missing_` of its own."""
    owner = next(each for each in enum.__mro__ if "_missing_" in vars(each))
    return owner is Enum and type(enum).__call__ is EnumType.__call__


def _has_default(schema: Schema) -> bool:
    return schema["type"] == "default" or (
        schema["type"].startswith("function-") and "schema" in schema and _has_default(schema["schema"])
    )


def _plain_function(function: Node) -> Node:
    call = function["function"]
    name = getattr(call, "__qualname__", "")
    owner = getattr(getattr(call, "__self__", None), "__qualname__", "")
    if _module_of(call) == "pydantic.networks" and (kind := _EITHER_IP.get(owner)) and name.startswith(owner):
        choices = [{"type": "function", "name": f"ip_v{version}_{kind}_validator"} for version in (4, 6)]
        return {"type": "union", "choices": choices}
    is_shared = _module_of(call) == PYDANTICS_VALIDATORS and name.startswith(("ip_v", "fraction_"))
    return {"type": "function", "name": name} if is_shared else ANY


def _is_plain(value: object) -> bool:
    return value is None or type(value) in (str, int, bool) or (type(value) is float and math.isfinite(value))


def _plain_values(values: list[Any]) -> list[Any] | None:
    plain = [each.value if isinstance(each, Enum) else each for each in values]
    return plain if all(map(_is_plain, plain)) else None


def _settings(config: Node) -> Node:
    return {name: value for name, value in config.items() if _is_plain(value) and name != "title"}


def _scalar(schema: Schema) -> Node:
    node: Node = {}
    for name, value in schema.items():
        if isinstance(value, re.Pattern):
            node["compiled_pattern"] = [value.pattern, value.flags]
        elif name not in _NO_CONSTRAINTS and not (isinstance(value, float) and not math.isfinite(value)):
            # Pydantic reads a bound such as a date or a Decimal from its text.
            node[name] = to_jsonable_python(value, fallback=str)
    return node
