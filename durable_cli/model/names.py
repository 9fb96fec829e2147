"""Checks of the names, ids and small options that users choose."""

from __future__ import annotations

from collections.abc import Sequence

from durable_cli.model.problems import InputError, did_you_mean

LONGEST_NAME = 255
LARGEST_COUNT = 2**31 - 1


def check_name(name: object, field: str, longest: int | None = LONGEST_NAME) -> str:
    if not isinstance(name, str) or not name.strip() or name[:longest] != name or not name.isprintable():
        raise InputError(
            f"{field}: {name!r:.80} cannot be used", f"use 1 to {LONGEST_NAME} printable characters"
        )
    return name


def check_count(count: object, field: str, least: int = 1) -> int:
    if isinstance(count, bool) or not isinstance(count, int) or not least <= count <= LARGEST_COUNT:
        raise InputError(
            f"{field}: {count!r:.80} cannot be used",
            f"use a whole number from {least:,} to {LARGEST_COUNT:,}",
        )
    return count


def check_choice(choice: object, choices: Sequence[str], field: str) -> str:
    if not isinstance(choice, str) or choice not in choices:
        raise InputError(
            f"{field}: {choice!r:.80} is not known{did_you_mean(str(choice), choices)}",
            f"use one of: {', '.join(choices)}",
        )
    return choice
