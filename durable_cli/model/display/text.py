"""Users' text, made fit for a terminal or a log."""

from __future__ import annotations


def printable(text: str, *, keep: str = "") -> str:
    """`text` with control and invisible characters spelled out, so that it cannot move the cursor."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() or each in keep else ascii(each)[1:-1] for each in text)


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else text[: max(most - 1, 0)] + "…"


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
