"""Says why a value cannot be stored, or does not fit a type."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails, to_json

from durable_cli.model.formats.documents import TOO_DEEP
from durable_cli.model.problems import InvalidValue
from durable_cli.model.values.differences import LOST, Difference, find_secret, format_path, parts
from durable_cli.model.values.lowering import lowered

_MOST_PROBLEMS = 20
_MANY_PROBLEMS = 10_000
STORE_HINT = "give it an exact type hint, change it to plain data, such as list(query), or use register_type"
SECRET_HINT = "pass the secret's name, and read the secret inside the step"


class SecretRefused(InvalidValue):
    """No other form of the value is to be tried."""


def is_revealed(secret: Any, text: str) -> bool:
    """A serializer of the user's own may store a secret encrypted, but not as it is."""
    value = secret.get_secret_value()
    forms = [value, value.decode(errors="replace")] if isinstance(value, bytes) else [value]
    return bool(value) and any(to_json(lowered(each)).decode().strip('"') in text for each in forms)


def secret_refusal(label: str, value: Any) -> SecretRefused:
    problem = list_problems([(find_secret(value) or (), "a secret is never stored")])
    return SecretRefused(f"{label} cannot be stored:{problem}", SECRET_HINT)


def list_problems(problems: Iterable[tuple[Iterable[int | str], str]], total: int = 0) -> str:
    """Indented lines, one for each field that is wrong. `total` is for when these are only the first."""
    lines = [f"{format_path(path) or 'the value'}: {problem}" for path, problem in problems]
    if (total := total or len(lines)) > _MOST_PROBLEMS:
        lines[_MOST_PROBLEMS:] = [f"and {total - _MOST_PROBLEMS:,} more"]
    return "".join(f"\n  {line}" for line in lines)


def first_problems(error: ValidationError) -> list[ErrorDetails]:
    """Those that are shown. `errors` makes all, at a kilobyte each, so the first of very many come from its JSON."""
    if error.error_count() <= _MANY_PROBLEMS:
        return error.errors()[:_MOST_PROBLEMS]
    text = error.json(include_url=False, include_context=False, include_input=False)
    problems, end = [], 0
    for _ in range(_MOST_PROBLEMS):
        problem, end = json.JSONDecoder().raw_decode(text, end + 1)
        problems.append(problem | {"loc": tuple(problem["loc"]), "input": ...})
    return problems


def problems_of(error: ValidationError, *, show_values: bool, total: int = 0) -> str:
    def explain(problem: ErrorDetails) -> str:
        if problem["type"] == "json_invalid" and "recursion" in problem["msg"]:
            return TOO_DEEP
        text = problem["msg"].replace("Input should be", "expected", 1).split(", unable to parse")[0]
        if problem["type"] == "missing":
            return "missing"
        if show_values and isinstance(problem["input"], str | int | float | None):
            text += f", got {to_json(problem['input']).decode():.60}"
        return text

    shown = [(problem["loc"], explain(problem)) for problem in first_problems(error)]
    return list_problems(shown, total or error.error_count())


def why_not(error: Exception, value: Any) -> str:
    if isinstance(error, ValidationError):
        return f", because it would not load again:{problems_of(error, show_values=False)}"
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
            to_json(lowered(part), bytes_mode="base64")
        except ValueError:
            return (key if isinstance(key, int) else str(key), *_find_unstorable(part))
    return ()


def how_it_changes(difference: Difference) -> str:
    was, becomes = type(difference.original).__name__, type(difference.copy).__name__
    change = f"this {was} would come back {'changed' if was == becomes else f'as {becomes}'}"
    change = f"this {was} would be lost" if difference.copy is LOST else change
    return f":{list_problems([(difference.path, change)])}"
