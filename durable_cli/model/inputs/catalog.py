"""A type as the catalog stores it, by which a client that has only a workflow's name checks its input."""

from __future__ import annotations

import contextlib
import functools
import json
from collections.abc import Sequence
from typing import Any

from pydantic.version import version_short
from pydantic_core import SchemaError, SchemaValidator, ValidationError, from_json, to_json

from durable_cli.model.formats.documents import compact, loads
from durable_cli.model.formats.envelopes import plain_text, unwrap
from durable_cli.model.inputs import refusals
from durable_cli.model.inputs.outlines import Outline, outline_of
from durable_cli.model.inputs.screening import Finding, Screen
from durable_cli.model.inputs.validators import validator_of
from durable_cli.model.problems import InvalidValue
from durable_cli.model.values.codecs import are_equal
from durable_cli.model.values.notes import drop_unset
from durable_cli.model.values.schemas import is_long


def describe_type(hint: Any) -> str:
    return compact({"pydantic": version_short(), "outline": outline_of(hint)})


def without_secret_values(schema: Any) -> Any:
    """A JSON Schema with no default for a secret: pydantic shows one that the code gives as a plain string."""
    if isinstance(schema, list):
        return [without_secret_values(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    hidden = ("default", "examples") if is_secret_schema(schema) else ()
    return {key: without_secret_values(part) for key, part in schema.items() if key not in hidden}


def is_secret_schema(schema: Any) -> bool:
    """Whether a JSON Schema is that of a secret, or of a choice or a list that has one."""
    match schema:
        case {"format": "password", "writeOnly": True}:
            return True
        case {"anyOf": list(choices)}:
            return any(map(is_secret_schema, choices))
        case {"items": part} | {"additionalProperties": part}:
            return is_secret_schema(part)
    return False


class StoredType:
    """It refuses only what the type itself would. The rest is for the daemon to tell."""

    def __init__(self, description: str) -> None:
        stored = json.loads(description)
        self._outline = outline = Outline(*stored["outline"])
        self.has_secrets = outline.has_secrets
        self._screen = Screen(outline)
        self._validator: SchemaValidator | None = None
        # Another release of pydantic may refuse what the daemon's takes.
        if outline.root["type"] != "any" and stored["pydantic"] == version_short():
            with contextlib.suppress(SchemaError):  # a hand-made core schema can be anything
                self._validator = validator_of(outline)

    @functools.cached_property
    def _failing_fast(self) -> SchemaValidator:
        return validator_of(self._outline, fails_fast=True)

    def check(self, text: str, what: str) -> None:
        """`what` begins the error's message."""
        text = plain_text(text)
        if self._screen.can_find and (found := self._screen.findings(from_json(text))):
            _refuse_secrets(found, what)
            if misspelt := [each for each in found if each.meant and each.is_certain]:
                raise refusals.near_miss(what, misspelt)
        try:
            if self._validator:
                (self._failing_fast if is_long(text) else self._validator).validate_json(text, by_name=True)
        except ValidationError as error:
            raise refusals.misfit(what, error, has_secrets=self.has_secrets) from None
        except (TypeError, ValueError) as error:  # before pydantic 2.14, for a list in place of some numbers
            raise InvalidValue(f"{what}: {error}") from None

    def is_repeat(self, stored: str, text: str) -> bool:
        """Whether `text` gives the same fields as were given for `stored`, with values that the type reads as equal."""
        plain, note, _ = unwrap(stored)
        drop_unset(given := from_json(plain), note)
        read = self._validator and functools.partial(self._validator.validate_json, by_name=True)
        try:
            return bool(read and are_equal(read(to_json(given)), read(plain_text(text))))
        except ValidationError:
            return False

    def check_for_secrets(self, text: str, what: str) -> None:
        if self.has_secrets:
            _refuse_secrets(self._screen.findings(loads(text)), what)


def _refuse_secrets(found: Sequence[Finding], what: str) -> None:
    if paths := [each.path for each in found if each.meant is None and each.is_certain]:
        raise refusals.secret_given(what, paths)


@functools.lru_cache(maxsize=256)
def stored_type(description: str) -> StoredType:
    return StoredType(description)
