"""Typed values as JSON. A value is stored only if it comes back equal."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails, from_json, to_json

from durable_cli.model.documents import TOO_DEEP, check_size, compact
from durable_cli.model.problems import DefinitionError, InvalidValue
from durable_cli.model.values.differences import Difference, find_difference, format_path, parts

_CONFIG = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")
_MOST_PROBLEMS = 20
_STORE_HINT = "give it a type hint that describes it exactly, or change it to data that JSON can hold"


class Codec:
    """Stores and loads the values of one type hint. `label` names them in errors."""

    def __init__(self, hint: Any, label: str) -> None:
        self.hint = type(None) if hint is None else hint
        self.label = label
        try:
            # Wrapped in a tuple because pydantic takes no config for a bare dataclass or model.
            adapter = TypeAdapter(tuple[self.hint], config=_CONFIG)  # type: ignore[name-defined]
            adapter.rebuild()
        except (PydanticUserError, NameError, TypeError) as error:
            advice = "use plain data, a dataclass or a pydantic model; make connections inside the step"
            if getattr(error, "code", None) == "typed-dict-version":
                advice = "before Python 3.12, import TypedDict from typing_extensions"
            raise DefinitionError(
                f"{label} has a type that cannot be stored as JSON: {hint!r}", advice
            ) from error
        self._dump = adapter.serializer.to_json
        self._load = adapter.validator.validate_json
        self._plain_none = self.hint in (Any, type(None))
        self._plain_int = self.hint in (Any, int)

    def encode(self, value: Any, limit: int) -> tuple[str, Any]:
        """The value's text, and the copy that loading that text gives."""
        if value is None and self._plain_none:
            return "null", None
        if type(value) is int and self._plain_int and value.bit_length() < 64:
            return str(value), value
        try:
            if hasattr(value, "__next__") and isinstance(value, Iterator):
                raise TypeError(f"a {type(value).__name__} can be read only once")
            data = self._dump((value,), by_alias=False, round_trip=True, warnings="error")
            check_size(len(data) - 2, limit, self.label)
            (copy,) = self._load(data, by_name=True)
            difference = None if value == copy else find_difference(value, copy)
        except InvalidValue:
            raise
        except Exception as error:
            raise InvalidValue(
                f"{self.label} cannot be stored{_why_not(error, value)}", _STORE_HINT
            ) from None
        if difference:
            raise InvalidValue(f"{self.label} cannot be stored{_how_it_changes(difference)}", _STORE_HINT)
        return data[1:-1].decode(), copy

    def decode(self, text: str) -> Any:
        if text == "null" and self._plain_none:
            return None
        try:
            return self._load(f"[{text}]", by_name=True)[0]
        except ValidationError as error:
            raise InvalidValue(f"does not fit {self.label}{_problems(error, show_values=True)}") from None
        except Exception as error:  # a user's validator may raise anything
            raise InvalidValue(f"does not fit {self.label}: {type(error).__name__}: {error}") from None

    def accept(self, value: Any, limit: int, source: str = "the value") -> str:
        """The text of a value from outside: one of this type, or plain data that loads as one."""
        try:
            return self.encode(value, limit)[0]
        except InvalidValue as refusal:
            try:
                text, _ = untyped().encode(value, limit)
            except InvalidValue:
                raise refusal from None
        return self.encode(self.read(text, source), limit)[0]

    def read(self, text: str, source: str) -> Any:
        """Like `decode`, with an error that names where the text came from."""
        try:
            return self.decode(text)
        except InvalidValue as error:
            raise InvalidValue(f"{source} {error.message}") from None

    def pinned(self, text: str, value: Any, limit: int) -> str:
        """`text` with what loading it as `value` filled in, so that a default such as a new id stays the same."""
        try:
            return text if self.hint is Any else self.encode(value, limit)[0]
        except InvalidValue:
            return text

    def same(self, text: str, other: str) -> bool:
        """Whether two texts load as equal values."""
        try:
            return text == other or bool(self.decode(text) == self.decode(other))
        except InvalidValue:
            return False

    def schema(self, *, by_alias: bool = True) -> dict[str, Any]:
        """The JSON Schema of the type, which is empty where the type has none."""
        try:
            return TypeAdapter(self.hint).json_schema(by_alias=by_alias)
        except (PydanticUserError, ValueError):
            return {}


@lru_cache(maxsize=1024)
def codec_for(hint: Any, label: str) -> Codec:
    return Codec(hint, label)


def untyped(label: str = "the value") -> Codec:
    return codec_for(Any, label)


def encode_loosely(value: Any, limit: int, label: str) -> str:
    """The text of a value whose reader supplies the type, such as a signal. Each part goes by its class."""
    try:
        return untyped(label).encode(value, limit)[0]
    except InvalidValue as refusal:
        if type(value) in (str, float) or TOO_DEEP in refusal.message or "larger than" in refusal.message:
            raise
    if isinstance(value, dict):
        keys = from_json(to_json(dict.fromkeys(value)))
        items = zip(keys, value.values(), strict=True)
        text = "{" + ",".join(f"{compact(k)}:{encode_loosely(v, limit, label)}" for k, v in items) + "}"
    elif isinstance(value, list | tuple | set | frozenset):
        text = "[" + ",".join(encode_loosely(item, limit, label) for item in value) + "]"
    else:
        kind: Any = type(value)
        text, _ = codec_for(kind, label).encode(value, limit)
    check_size(len(text), limit, label)
    return text


def list_problems(problems: Iterable[tuple[Iterable[int | str], str]]) -> str:
    """Indented lines, one for each field that is wrong."""
    lines = [f"{format_path(path) or 'the value'}: {problem}" for path, problem in problems]
    if len(lines) > _MOST_PROBLEMS:
        lines[_MOST_PROBLEMS:] = [f"and {len(lines) - _MOST_PROBLEMS:,} more"]
    return "".join(f"\n  {line}" for line in lines)


def _problems(error: ValidationError, *, show_values: bool) -> str:
    def explain(problem: ErrorDetails) -> str:
        if problem["type"] == "json_invalid" and "recursion" in problem["msg"]:
            return TOO_DEEP
        text = problem["msg"].replace("Input should be", "expected", 1).split(", unable to parse")[0]
        if problem["type"] == "missing":
            return "missing"
        if show_values and isinstance(problem["input"], str | int | float | None):
            text += f", got {to_json(problem['input']).decode():.60}"
        return text

    return list_problems((problem["loc"][1:], explain(problem)) for problem in error.errors())


def _why_not(error: Exception, value: Any) -> str:
    if isinstance(error, ValidationError):
        return f", because it would not load again:{_problems(error, show_values=False)}"
    if (
        isinstance(error, RecursionError)
        or "ircular reference" in str(error)
        or "depth exceeded" in str(error)
    ):
        return f": {TOO_DEEP}"
    # pydantic's text goes on to quote the value, which may be large or secret.
    reason = " ".join(str(error).split()).split(", input_value=")[0]
    reason = reason.removeprefix("Pydantic serializer warnings: PydanticSerializationUnexpectedValue(")
    reason = reason.replace(" - serialized value may not be as expected", "")
    reason = reason.replace("[field_name=", "at field ").split(" [input_value=")[0]
    culprit = _find_unstorable(value) if "unknown type" in reason else ()
    return f"{f' at {format_path(culprit)}' if culprit else ''} ({type(value).__name__}): {reason:.300}"


def _find_unstorable(value: Any) -> tuple[int | str, ...]:
    """The path to the innermost part of `value` that has no JSON form."""
    for key, part in (parts(value) or {}).items():
        try:
            to_json(part, bytes_mode="base64")
        except ValueError:
            return (key if isinstance(key, int) else str(key), *_find_unstorable(part))
    return ()


def _how_it_changes(difference: Difference) -> str:
    was, becomes = type(difference.original).__name__, type(difference.copy).__name__
    if isinstance(difference.original, float) and not math.isfinite(difference.original):
        change = f"JSON has no {difference.original}"
    elif was == becomes:
        change = f"this {was} would come back changed"
    else:
        change = f"this {was} would come back as {becomes}"
    return f":{list_problems([(difference.path, change)])}"
