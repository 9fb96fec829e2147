"""Reads and rewrites the schemas that pydantic makes of type hints."""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Iterator
from typing import Any

from pydantic_core import core_schema

from durable_cli.model.values.custom import BY_CLASS
from durable_cli.model.values.lowering import key_text, lowered, ordered

Schema = dict[str, Any]

WRAPPERS = ("function-before", "function-after", "function-wrap")
RECORDS = ("model", "dataclass")
_ONE_OR_MORE = (
    *("schema", "items_schema", "keys_schema", "values_schema", "extras_schema", "arguments_schema"),
    *("lax_schema", "strict_schema", "json_schema", "python_schema"),
    *("choices", "fields", "steps", "definitions"),
)
_ANY: Schema = {"type": "any"}


class Skip(enum.IntEnum):
    """Which validators a load leaves out. Each level takes in those before it."""

    NOTHING = 0
    # Those of models and dataclasses, which ran when the object was made.
    CLASSES = 1
    # `FutureDatetime` and its like.
    CLOCK = 2
    ALL = 3


def for_loading(schema: Schema, skip: Skip, *, decodes_custom: bool = True, in_class: bool = False) -> Schema:
    """Without `decodes_custom`, a registered type loads as its data, for a note to finish."""
    if custom := BY_CLASS.get(schema.get("cls")):  # type: ignore[arg-type]
        read = custom.decode if decodes_custom else _unchanged
        loader = core_schema.no_info_plain_validator_function(read, ref=schema.get("ref"))
        return {**loader, "metadata": {"custom": custom}}
    in_class = in_class or _is_validated_when_made(schema)
    found = _with_children(
        schema, lambda child: for_loading(child, skip, decodes_custom=decodes_custom, in_class=in_class)
    )
    if not skip:
        return found
    if in_class or skip >= Skip.CLOCK:
        found.pop("now_op", None)
    if _is_users_validator(found) and (in_class or skip is Skip.ALL):
        kept: Schema = {key: found[key] for key in ("ref", "serialization") if key in found}
        inner: Schema = found["schema"]
        return {"type": "chain", "steps": [inner], **kept} if kept else inner
    if found["type"] == "model":
        return _model_without_constructor(found)
    if found["type"] == "dataclass" and found.get("post_init"):
        found["post_init"] = False
    if found["type"] == "dataclass-args" and found.get("collect_init_only"):
        found["collect_init_only"] = False
    if found["type"] == "model-fields" and has_crossed_aliases(found):
        found["fields"] = {
            name: {key: part for key, part in field.items() if key != "validation_alias"}
            for name, field in found["fields"].items()
        }
    return found


def forgiving(schema: Schema) -> Schema:
    """Users' validators still convert a value, but let one pass that they refuse. Nor has the clock a say."""
    found = _with_children(schema, forgiving)
    found.pop("now_op", None)
    if not _is_users_validator(found):
        return found
    validate, wraps = found["function"]["function"], found["type"] == "function-wrap"

    def convert(value: Any, *others: Any) -> Any:
        try:
            return validate(value, *others)
        except Exception:
            return others[0](value) if wraps else value

    return {**found, "function": {**found["function"], "function": convert}}


def failing_fast(schema: Schema) -> Schema:
    """Each collection stops at its first wrong item. A megabyte of `{}` could otherwise make gigabytes of errors."""
    found = _with_children(schema, failing_fast)
    return {**found, "fail_fast": True} if found.keys() & {"items_schema", "values_schema"} else found


def is_long(text: str) -> bool:
    """Whether to read it `failing_fast`."""
    return len(text) > 2**16


def for_dumping(schema: Schema, *, lowers: bool) -> Schema:
    """With `lowers`, sets are sorted and parts with no hint are lowered, at the cost of a call for each."""
    kind = schema["type"]
    if custom := BY_CLASS.get(schema.get("cls")):  # type: ignore[arg-type]
        return {**_lowering(custom.kind), **({"ref": schema["ref"]} if "ref" in schema else {})}
    if kind == "model" and schema.get("config", {}).get("extra_fields_behavior") == "allow":
        schema = {**schema, "schema": _with_extras(schema["schema"])}
    found = _with_children(schema, lambda child: for_dumping(child, lowers=lowers))
    if kind in (*RECORDS, "typed-dict"):
        found["config"] = {**found.get("config", {}), "ser_json_inf_nan": "strings"}
    if "schema" in (own := found.get("serialization", {})) and own["type"] == "function-wrap":
        found["serialization"] = {**own, "schema": for_dumping(own["schema"], lowers=lowers)}
    if not lowers or "serialization" in found:
        return found
    if kind == "any":
        found["serialization"] = core_schema.plain_serializer_function_ser_schema(lowered)
    elif kind == "dict" and schema.get("keys_schema", _ANY)["type"] == "any":
        found["keys_schema"] = {
            **_ANY,
            "serialization": core_schema.plain_serializer_function_ser_schema(key_text),
        }
    elif kind in ("set", "frozenset"):
        found["serialization"] = core_schema.wrap_serializer_function_ser_schema(
            _write_in_order, schema=core_schema.list_schema(found.get("items_schema"))
        )
    return found


def descendants(schema: Schema) -> Iterator[Schema]:
    yield schema
    for child in _children(schema):
        yield from descendants(child)


def is_secret(schema: Schema) -> bool:
    """pydantic's schema for a secret is known by the function that masks it."""
    if schema["type"] == "lax-or-strict" and "serialization" not in schema:
        return is_secret(schema["lax_schema"])
    serializer = schema.get("serialization", {}).get("function")
    return getattr(serializer, "__name__", "").startswith("_serialize_secret")


def is_data(schema: Schema) -> bool:
    """Whether it is `Any`, or a list or dict that asks nothing more of its parts than to be JSON's own."""
    is_bare = schema.keys() <= {"type", "metadata", "schema", "items_schema", "keys_schema", "values_schema"}
    return is_bare and schema["type"] in ("any", "list", "dict", "nullable", "str")


def json_kind(schema: Schema) -> type | None:
    """For data whose hint asks no more than this of what a JSON parser gives."""
    if schema["type"] == "any":
        return object
    inner = schema.get("items_schema") or schema.get("values_schema") or {}
    is_named = schema.get("keys_schema", _ANY)["type"] in ("any", "str")
    return (
        {"list": list, "dict": dict}.get(schema["type"]) if is_named and inner.get("type") == "any" else None
    )


def unknown_class(schema: Schema) -> type | None:
    """A class that pydantic can only test for, outside any model that chose to allow it."""
    if schema["type"] == "is-instance":
        return None if schema["cls"] in BY_CLASS else schema["cls"]
    if schema["type"] in ("model", "json-or-python", "lax-or-strict", *WRAPPERS):
        return None
    return next(filter(None, map(unknown_class, _children(schema))), None)


def never_stored(schema: Schema, definitions: dict[str, Schema]) -> str | None:
    """What every value of this type would hold that cannot be stored, if there is such a thing."""
    kind = schema["type"]
    if schema.get("cls") in BY_CLASS:
        return None
    if is_secret(schema):
        return "a secret"
    if "serialization" in schema and kind != "generator":
        return None
    if kind in ("callable", "generator", "is-subclass", "is-instance"):
        words = {"callable": "a function", "generator": "an iterator", "is-subclass": "a class"}
        return words.get(kind) or f"a {schema['cls'].__name__}"
    parts: list[Schema] = []
    if kind == "definitions":
        definitions, parts = {each["ref"]: each for each in schema["definitions"]}, [schema["schema"]]
    elif kind == "definition-ref" and (found := definitions.get(schema["schema_ref"])):
        definitions, parts = {ref: each for ref, each in definitions.items() if each is not found}, [found]
    elif kind == "union":
        reasons = [never_stored(each, definitions) for each in choices_of(schema)]
        return reasons[0] if all(reasons) else None
    elif kind in ("model-fields", "dataclass-args", "typed-dict"):
        for name, field in fields_of(schema).items():
            if field.get("required", True) and (reason := never_stored(field["schema"], definitions)):
                return f"{reason} in {name}"
    elif kind in (*RECORDS, "function-after") and not schema.get("custom_init"):
        parts = [schema["schema"]]
    elif kind in ("list", "set", "frozenset", "tuple", "dict"):
        items = schema.get("items_schema") or schema.get("values_schema") or []
        parts = items if isinstance(items, list) else [items]
    return next(filter(None, (never_stored(part, definitions) for part in parts)), None)


def choices_of(schema: Schema) -> list[Schema]:
    choices = schema["choices"]
    every = choices.values() if isinstance(choices, dict) else choices
    return [each[0] if isinstance(each, tuple) else each for each in every]


def fields_of(schema: Schema) -> dict[str, Schema]:
    fields = schema["fields"]
    return fields if isinstance(fields, dict) else {each["name"]: each for each in fields}


def has_crossed_aliases(schema: Schema) -> bool:
    """Whether a field's alias may be the name of another, under which that other is stored."""

    def first_keys(alias: Any) -> list[Any]:
        if not isinstance(alias, list):
            return [alias]
        return [path[0] for path in alias] if isinstance(alias[0], list) else alias[:1]

    fields = fields_of(schema)
    return any(
        key != name and key in fields
        for name, field in fields.items()
        for key in first_keys(field.get("validation_alias"))
    )


def is_table_row(kind: type) -> bool:
    return hasattr(kind, "_sa_class_manager")


def _model_without_constructor(schema: Schema) -> Schema:
    kind = schema["cls"]
    if not is_table_row(kind):
        return {**schema, "custom_init": False} if schema.get("custom_init") else schema
    # A SQLModel row works only if its constructor made it, and that validates nothing.
    row = core_schema.no_info_after_validator_function(
        _row_maker(kind), schema["schema"], ref=schema.get("ref")
    )
    return {**row, "metadata": {"row": schema}}


@functools.cache
def _row_maker(kind: type) -> Callable[[Any], Any]:
    return lambda parts: kind(**parts[0])


def _is_validated_when_made(schema: Schema) -> bool:
    # A class's own validators wrap its schema and take over its `ref`. Those of an `Annotated` around it do not.
    if schema["type"] in WRAPPERS and "ref" not in schema:
        return False
    while schema["type"] in WRAPPERS:
        schema = schema["schema"]
    return schema["type"] in RECORDS and hasattr(schema["cls"], "__pydantic_validator__")


def _is_users_validator(schema: Schema) -> bool:
    return schema["type"] in WRAPPERS and is_users(schema["function"]["function"])


def is_users(function: Any) -> bool:
    module = getattr(getattr(function, "func", function), "__module__", None) or ""
    # pydantic builds some types by calling their class.
    return not (isinstance(function, type) or module.partition(".")[0] in ("pydantic", "pydantic_core"))


def _children(schema: Schema) -> list[Schema]:
    found: list[Schema] = []

    def collect(child: Schema) -> Schema:
        found.append(child)
        return child

    _with_children(schema, collect)
    return found


def _with_children(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    def each(part: Any) -> Any:
        if isinstance(part, tuple):
            return (change(part[0]), *part[1:])
        if not isinstance(part, dict):
            return part
        return change(part) if "type" in part else _with_children(part, change)  # as for a call's parameter

    found = dict(schema)
    for key in _ONE_OR_MORE:
        part = schema.get(key)
        if isinstance(part, list):
            found[key] = list(map(each, part))
        elif isinstance(part, dict):
            is_named = key in ("fields", "choices")
            found[key] = {name: each(one) for name, one in part.items()} if is_named else each(part)
    return found


def _with_extras(schema: Schema) -> Schema:
    if schema["type"] in WRAPPERS:
        return {**schema, "schema": _with_extras(schema["schema"])}
    return {"extras_schema": _ANY, "extra_behavior": "allow", **schema}


def _lowering(kind: type) -> Schema:
    def write(value: Any) -> Any:
        if type(value) is not kind:
            raise TypeError(f"expected a {kind.__name__}, got a {type(value).__name__}")
        return lowered(value)

    return {"type": "any", "serialization": core_schema.plain_serializer_function_ser_schema(write)}


def _write_in_order(value: Any, write: Callable[[Any], Any]) -> Any:
    return write(ordered(value) if isinstance(value, set | frozenset) else value)


def _unchanged(value: Any) -> Any:
    return value
