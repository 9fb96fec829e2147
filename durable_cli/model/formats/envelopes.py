"""The stored form of a value that JSON alone does not hold: its plain JSON, and notes on what that leaves out.

An envelope is an object whose two keys spell `$` as an escape. No JSON writer does that, and within a string the
quote before it would be escaped, so no data can be taken for an envelope. For the same reason an envelope must
be moved as text: parsing and writing it again would make it ordinary data.
"""

from __future__ import annotations

import functools
import json
from typing import Any

_OPENING = '{"\\u0024":'
_NOTES = ',"\\u0024notes":'

_read = json.JSONDecoder().raw_decode
_write = json.JSONEncoder(separators=(",", ":")).encode
# Small values of one type mostly have the same few notes, which take longer to write than the values do.
_write_usual = functools.lru_cache(maxsize=256)(_write)
_SMALL = 4096


def wrap(plain: str, note: Any = None, validated: bool = False) -> str:
    """`validated` says that the value has been through its type's validators, which must not see it again."""
    if note is None and not validated:
        return plain
    try:
        notes = (_write_usual if len(plain) < _SMALL else _write)(note)
    except TypeError:  # one that was read from text has lists, which cannot be looked up
        notes = _write(note)
    return f"{_OPENING}{plain}{_NOTES}[{validated:d},{notes}]}}"


def unwrap(text: str) -> tuple[str, Any, bool]:
    if not text.startswith(_OPENING):
        return text, None, False
    end = text.rindex(_NOTES)
    (validated, note), _ = _read(text, end + len(_NOTES))
    return text[len(_OPENING) : end], note, bool(validated)


def plain_text(text: str) -> str:
    """Stored text without any of the envelopes in it. It may have been cut short."""
    if _OPENING not in text:
        return text
    first, *others = text.replace(_OPENING, "").split(_NOTES)
    return first + "".join(map(_after_notes, others))


def members(text: str) -> dict[str, str]:
    """The text of each member of a compact JSON object, with its envelope if it has one."""
    found, at = {}, 1
    while at < len(text) - 1:
        name, colon = _read(text, at)
        _, end = _read(text, colon + 1)
        found[name], at = text[colon + 1 : end], end + 1
    return found


def _after_notes(text: str) -> str:
    try:
        return text[_read(text)[1] + 1 :]
    except ValueError:
        return ""
