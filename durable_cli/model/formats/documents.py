"""JSON that has no type of its own: files that people hand in, and text that we store."""

from __future__ import annotations

import json
import math
from collections import Counter
from typing import Any

from durable_cli.model.formats.envelopes import plain_text
from durable_cli.model.formats.limits import check_value_count, too_deep
from durable_cli.model.problems import InputError, InvalidValue

MAX_VALUE_SIZE = 32 * 2**20
_EXACT_DIGITS = 15
# The time that a number takes grows with the square of its length.
_LONGEST_NUMBER = 1000
TOO_DEEP = "it is nested more than 200 levels deep, or contains itself"

compact = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


def loads(text: str | None) -> Any:
    """Stored text as plain JSON data."""
    return None if text is None else json.loads(plain_text(text))


def describe_size(size: float) -> str:
    for unit in ("B", "KiB", "MiB"):
        if size < 1024:
            return f"{round(size, 1):g} {unit}"
        size /= 1024
    return f"{round(size, 1):g} GiB"


def check_size(size: int, limit: int, label: str) -> None:
    if size > limit:
        raise InvalidValue(
            f"{label} is larger than the limit of {describe_size(limit)}",
            "keep large data in a file and pass its path, or raise the max_value_size setting",
        )


def read_document(data: bytes, source: str, *, is_own: bool = False) -> Any:
    """One JSON value, from bytes in any of JSON's encodings. Only the user's own may hold any number of values."""
    text = _decode(data, source)
    if not is_own:
        check_value_count(text, source)
    return _parse(text, source)


def read_items(data: bytes, source: str) -> list[Any]:
    """The items of a JSON array, or the lines of JSON Lines."""
    text = _decode(data, source)
    lines = [(number, line) for number, line in enumerate(text.split("\n")) if line.strip()]
    if len(lines) > 1 and _is_whole(lines[0][1]):
        return [_parse(line, source, lines_before=number) for number, line in lines]
    document = _parse(text, source)
    return document if isinstance(document, list) else [document]


def _is_whole(line: str) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def _decode(data: bytes, source: str) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise InputError(
            f"{source} is not {error.encoding} text (at byte {error.start})", "save it as UTF-8"
        ) from None


def _parse(text: str, source: str, lines_before: int = 0) -> Any:
    if not text.strip():
        raise InputError(f"{source} is empty", "give a JSON value, such as {} or null")
    try:
        return _strict.decode(text)
    except json.JSONDecodeError as error:
        where = f"line {lines_before + error.lineno}, column {error.colno}"
        hint = "correct it there and try again"
        if error.msg == "Extra data":
            hint = "give one JSON value, or with --each, one on each line"
        raise InputError(f"{source} is not valid JSON: {error.msg} ({where})", hint) from None
    except RecursionError:
        raise too_deep(source) from None
    except ValueError as error:
        raise InputError(f"{source} cannot be read: {error}", "correct it and try again") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        [(repeated, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {repeated!r:.80} stands twice in one object")
    return fields


def _no_constant(name: str) -> None:
    raise ValueError(f'the input has {name}, which JSON does not; for a float, write "{name}" in quotes')


def _not_too_long(number: str) -> str:
    if len(number) > _LONGEST_NUMBER:
        raise ValueError(
            f"the number {number:.20}... is over {_LONGEST_NUMBER:,} characters long; put it in quotes"
        )
    return number


def _without_loss(text: str) -> float:
    """A number reaches even a Decimal field by way of a float, so one that a float would round is refused."""
    number = float(_not_too_long(text))
    if math.isinf(number) or (not number and text.lower().partition("e")[0].strip("-0.")):
        raise ValueError(f"the number {text:.60} is beyond the range of a float; put it in quotes")
    if number and len(text) > _EXACT_DIGITS and text != repr(number):
        from decimal import Decimal

        given = Decimal(text)
        if given not in (Decimal(repr(number)), Decimal(f"{number:.{len(given.as_tuple().digits)}g}")):
            raise ValueError(f"the number {text:.60} has more digits than a float holds; put it in quotes")
    return number


_strict = json.JSONDecoder(
    object_pairs_hook=_without_repeats,
    parse_int=lambda digits: int(_not_too_long(digits)),
    parse_float=_without_loss,
    parse_constant=_no_constant,
)
