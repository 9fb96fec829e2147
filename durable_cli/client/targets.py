"""The workflow that a client is asked to start: its object, or only its name."""

from __future__ import annotations

import contextlib
import functools
import json
from collections.abc import Iterable
from typing import Any, Protocol

from durable_cli.authoring.workflows import Workflow
from durable_cli.client.session import Session
from durable_cli.model.names import check_name
from durable_cli.model.problems import InputError, InvalidValue, NotFound, did_you_mean
from durable_cli.model.values import encode_loosely, list_problems
from durable_cli.store import workflows
from durable_cli.store.schema import NoDatabase


class Target(Protocol):
    name: str
    has_code: bool

    def encode_input(self, value: Any, source: str) -> str: ...

    def same_input(self, text: str, other: str) -> bool: ...

    def decode_output(self, text: str) -> Any: ...


class _ByObject:
    has_code = True

    def __init__(self, workflow: Workflow[Any, Any], limit: int) -> None:
        self.name = workflow.name
        self._workflow = workflow
        self._limit = limit

    def encode_input(self, value: Any, source: str) -> str:
        return self._workflow.input_codec.accept(value, self._limit, source)

    def same_input(self, text: str, other: str) -> bool:
        return self._workflow.input_codec.same(text, other)

    def decode_output(self, text: str) -> Any:
        return self._workflow.decode_output(text)


class _ByName:
    """Input is checked against the schema that the last engine stored, so no user code is imported."""

    has_code = False

    def __init__(self, name: str, schemas: Iterable[str], limit: int) -> None:
        self.name = name
        self._validators = [each for schema in schemas if schema != "{}" and (each := _validator(schema))]
        self._limit = limit

    def encode_input(self, value: Any, source: str) -> str:
        text = encode_loosely(value, self._limit, f"{self.name}'s input")
        plain = json.loads(text) if self._validators else None
        if self._validators and not any(validator.is_valid(plain) for validator in self._validators):
            problems = (_explain(error) for error in self._validators[0].iter_errors(plain))
            raise InvalidValue(f"{source} does not fit {self.name}'s input{list_problems(problems)}")
        return text

    def same_input(self, text: str, other: str) -> bool:
        return bool(json.loads(text) == json.loads(other))

    def decode_output(self, text: str) -> Any:
        return json.loads(text)


def find_target(session: Session, workflow: Workflow[Any, Any] | str) -> Target:
    """Before any engine has run, no name can be known to be wrong, so every name is taken."""
    limit = session.settings.max_value_size
    if isinstance(workflow, Workflow):
        return _ByObject(workflow, limit)
    if not isinstance(workflow, str):
        raise InputError(
            f"{workflow!r:.80} is not a workflow", "give a function marked @workflow, or its name"
        )
    check_name(workflow, "workflow")
    with contextlib.suppress(NoDatabase):
        if entry := session.read(workflows.newest, workflow):
            return _ByName(workflow, [entry.input_schema, entry.stored_input_schema], limit)
        if known := session.read(workflows.names):
            raise NotFound(
                f"no workflow is named {workflow!r}{did_you_mean(workflow, known)}",
                "see them with: durable workflows. A new one is known once the daemon has been restarted",
            )
    return _ByName(workflow, [], limit)


@functools.lru_cache(maxsize=256)
def _validator(schema: str) -> Any:
    import jsonschema_rs

    try:
        return jsonschema_rs.validator_for(json.loads(schema), validate_formats=False, offline=True)
    except ValueError:
        return None  # a schema that users have bent out of shape; the engine still checks the input


def _explain(error: Any) -> tuple[list[int | str], str]:
    if missing := getattr(error.kind, "property", None):
        return [*error.instance_path, missing], "missing"
    message = error.message
    return error.instance_path, message if len(message) <= 160 else f"{message[:60]} ... {message[-90:]}"
