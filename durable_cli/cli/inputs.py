"""Reads the JSON that a command is given in a file or on its command line."""

from __future__ import annotations

import os
import re
import sys
from typing import Any

from durable_cli.model.formats.documents import check_size, read_document, read_items
from durable_cli.model.problems import InputError

# UTF-32 and indentation make a file larger than its value.
_FILE_OVERHEAD = 4
_LARGEST_BATCH = 2**30
# What is left of a JSON string once the shell has taken its quotes.
_BARE_TEXT = re.compile(r"[^\W\d][\w @./:-]{0,80}")


def read_value(file: str | None, data: str | None, limit: int) -> tuple[str, Any]:
    """Where the value came from, and the value, which is None if neither was given."""
    source, raw = _read(file, data, limit * _FILE_OVERHEAD)
    if raw is not None and len(raw) > limit * _FILE_OVERHEAD:
        check_size(len(raw), limit, source)
    try:
        return source, None if raw is None else read_document(raw, source, is_own=True)
    except InputError as error:
        if data and _BARE_TEXT.fullmatch(data):
            error.hint = """write text as --data '"some text"', and yes or no as true or false"""
        raise


def read_values(file: str | None, data: str | None) -> list[tuple[str, Any]]:
    source, raw = _read(file, data, _LARGEST_BATCH)
    if raw is None:
        raise InputError("--each needs inputs", "give a JSON array or JSON Lines with --input or --data")
    if len(raw) > _LARGEST_BATCH:
        raise InputError(f"{source} is larger than 1 GiB", "split it, and start each part by itself")
    return [(f"item {number} of {source}", item) for number, item in enumerate(read_items(raw, source), 1)]


def _read(file: str | None, data: str | None, most: int) -> tuple[str, bytes | None]:
    if file is not None and data is not None:
        raise InputError("both --input and --data were given", "give one of them")
    if file is None:
        return (
            ("--data", os.fsencode(data)) if data is not None else ("no input (give --input or --data)", None)
        )
    if file == "-":
        return "standard input", sys.stdin.buffer.read(most + 1)
    try:
        with open(file, "rb") as stream:
            return file, stream.read(most + 1)
    except OSError as error:
        is_json = file.lstrip().startswith(("{", "["))
        hint = (
            "to give JSON itself, use --data"
            if is_json
            else "give the path of a JSON file, or - for standard input"
        )
        raise InputError(f"cannot read {file:.200}: {error.strerror}", hint) from None
