"""The errors for data that a type does not take."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from pydantic_core import ErrorDetails, ValidationError, to_json

from durable_cli.model.documents import TOO_DEEP
from durable_cli.model.inputs.screening import Finding, Path
from durable_cli.model.problems import InvalidValue
from durable_cli.model.values import list_problems

# These messages are made by the user's code, or quote what was given.
_MAY_QUOTE = ("value_error", "assertion_error", "union_tag_invalid")


class NearMiss(InvalidValue):
    """A key is so like a field that was not given that it must have been meant for it."""


class SecretRefused(InvalidValue):
    """The refused value may hold a secret, so whoever has stored it must erase it."""


def near_miss(what: str, findings: Sequence[Finding]) -> NearMiss:
    problems = ((each.path, f"no such field; did you mean {each.meant!r}?") for each in findings)
    return NearMiss(f"{what}{list_problems(problems)}")


def secret_given(what: str, paths: Iterable[Path]) -> SecretRefused:
    return SecretRefused(
        f"{what}{list_problems((path, 'a secret is never stored') for path in paths)}",
        "pass the secret's name instead, and look the secret up inside the step that needs it",
    )


def misfit(what: str, error: ValidationError, *, has_secrets: bool) -> InvalidValue:
    """Of a type that has secrets no value is quoted, since one may have been put in the wrong place."""
    problems = ((each["loc"][1:], _explain(each, has_secrets)) for each in error.errors())
    return (SecretRefused if has_secrets else InvalidValue)(f"{what}{list_problems(problems)}")


def _explain(problem: ErrorDetails, has_secrets: bool) -> str:
    if problem["type"] == "missing":
        return "missing"
    if problem["type"] == "json_invalid" and "recursion" in problem["msg"]:
        return TOO_DEEP
    if has_secrets and (problem["type"] in _MAY_QUOTE or "url" not in problem):
        return "refused by its validator"
    text = problem["msg"].replace("Input should be", "expected", 1).split(", unable to parse")[0]
    if not has_secrets and isinstance(problem["input"], str | int | float | None):
        text += f", got {to_json(problem['input']).decode():.60}"
    return text
