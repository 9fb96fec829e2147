"""How far a step says it is."""

from __future__ import annotations

from typing import Any

from durable_cli.model.values import encode_loosely

_LARGEST = 64 * 1024


def progress_text(done: Any, total: float | None, message: str | None) -> str:
    """Stored as `{done, total, message}`. Text in first place is taken for the message."""
    if isinstance(done, str) and message is None:
        done, message = None, done
    return encode_loosely({"done": done, "total": total, "message": message}, _LARGEST, "progress")
