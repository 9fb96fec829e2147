"""Checks a signal, a request or an event before it is sent. Only these need pydantic, so it is imported late."""

from __future__ import annotations

from typing import Any

from durable_cli.authoring.messages import Request, Signal, name_and_hints
from durable_cli.model.formats.limits import check_depth
from durable_cli.model.names import check_name


def checked_message(
    kind: type[Signal[Any] | Request[Any, Any]], given: Any, data: Any, key: str | None, limit: int
) -> tuple[str, str, Any]:
    """Its name, its text and the type of its reply. Data that does not fit a declared type is refused here."""
    from durable_cli.model.inputs import accept
    from durable_cli.model.values import codec_for

    name, hint, reply_hint = name_and_hints(given, kind)
    label = kind.__name__.lower()
    if hint is not Any:
        accept(codec_for(hint, f"the type of {label} {name}"), data, limit, "the data")
    return name, message_text(label, name, data, key, limit), reply_hint


def message_text(kind: str, name: str, data: Any, key: str | None, limit: int) -> str:
    from durable_cli.model.values import encode_exactly

    check_name(name, f"{kind} name")
    if key is not None:
        check_name(key, "key")
    label = f"the data of {kind} {name}"
    return check_depth(encode_exactly(data, limit, label, will_be_validated=True), label)
