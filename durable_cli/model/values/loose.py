"""Values whose reader supplies the type, such as signals. Each part goes by its own class."""

from __future__ import annotations

from typing import Any

from durable_cli.model.formats.documents import TOO_DEEP, check_size, compact
from durable_cli.model.formats.envelopes import plain_text, wrap
from durable_cli.model.problems import InvalidValue
from durable_cli.model.values.codecs import codec_for, untyped
from durable_cli.model.values.lowering import key_text, ordered
from durable_cli.model.values.notes import Note, items_note
from durable_cli.model.values.refusals import SecretRefused
from durable_cli.model.values.schemas import Skip
from durable_cli.model.values.surveys import Survey
from durable_cli.model.values.unhinted import CONTAINERS, key_notes, members_note

_AGAIN_HINT = "its validators will run again when it is received, so give the data that it was made from"


def encode_exactly(value: Any, limit: int, label: str, *, will_be_validated: bool = False) -> str:
    """A model or an enum is stored as its data, and is itself again only for a reader that names its type.

    What `will_be_validated` must come through its own validators a second time as it is.
    """
    if value is None or type(value) is int:
        return untyped(label).store(value, limit)[0]
    try:
        return wrap(*_written(value, limit, label, Skip.NOTHING))
    except InvalidValue as refusal:
        text = wrap(*_written(value, limit, label, Skip.ALL), validated=True)
        if will_be_validated:
            raise InvalidValue(refusal.message, _AGAIN_HINT) from None
        return text


def encode_loosely(value: Any, limit: int, label: str, *, will_be_validated: bool = True) -> str:
    """Plain JSON with no envelope, for a value that is only shown or matched, or is about to be parsed."""
    return plain_text(encode_exactly(value, limit, label, will_be_validated=will_be_validated))


def _written(value: Any, limit: int, label: str, skip: Skip) -> tuple[str, Note]:
    try:
        return untyped(label).write(value, limit, skip)[:2]
    except InvalidValue as refusal:
        is_final = isinstance(refusal, SecretRefused) or type(value) in (str, int)
        if is_final or TOO_DEEP in refusal.message or "larger than" in refusal.message:
            raise
        if isinstance(value, dict) and len(set(map(key_text, value))) < len(value):
            raise
    if isinstance(value, dict):
        parts = [_written(each, limit, label, skip) for each in value.values()]
        pairs = zip(map(key_text, value), parts, strict=True)
        text, notes = (
            "{" + ",".join(f"{compact(key)}:{part[0]}" for key, part in pairs) + "}",
            [part[1] for part in parts],
        )
        note = members_note(value, key_notes(value, Survey()), notes)
    elif isinstance(value, list | tuple | set | frozenset):
        is_set = isinstance(value, set | frozenset)
        parts = [_written(each, limit, label, skip) for each in (ordered(value) if is_set else value)]
        text = "[" + ",".join(part[0] for part in parts) + "]"
        # A reader with no type gets dicts for models, and a set cannot hold those.
        note = items_note(None if is_set else CONTAINERS.get(type(value)), [part[1] for part in parts])
    else:
        kind: Any = type(value)
        text, note, *_ = codec_for(kind, label).write(value, limit, skip)
    check_size(len(text), limit, label)
    return text, note
