"""Where the token comes from."""

from __future__ import annotations

import contextlib
import os
import re
import secrets
import tempfile
from pathlib import Path
from typing import NamedTuple

from durable_cli.client.migration import open_current
from durable_cli.model.problems import InputError, StoreError
from durable_cli.settings import Settings
from durable_cli.store import engines
from durable_cli.store.sqlite import files

VARIABLE = "DURABLE_WEB_TOKEN"


class Token(NamedTuple):
    value: str
    source: str


def find_token(settings: Settings) -> Token:
    """The variable's, or else the database's own, which is made if there is none."""
    if given := os.environ.get(VARIABLE):
        return _checked(given, VARIABLE)
    if not isinstance(settings.db, Path):  # so that the servers on all hosts have the same
        with contextlib.closing(open_current(settings, create=True)) as database:
            return _checked(database.read(engines.web_token), f"the table {settings.db.schema}.identity")
    path = files.beside(settings.db, "token")
    try:
        if not path.exists():
            _create(path)
        if settings.db.exists():
            files.match_access(path, settings.db)
        return _checked(path.read_text(errors="replace"), str(path))
    except OSError as error:
        raise StoreError(
            f"cannot keep the token in {path}: {error.strerror}",
            f"run as the owner of the database, or set {VARIABLE}",
        ) from None


def _create(path: Path) -> None:
    """Whole or not at all, and private from the start. Of two servers that start at once, the first wins."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent, prefix=path.name) as draft:
        print(secrets.token_urlsafe(32), file=draft, flush=True)
        os.fsync(draft)
        with contextlib.suppress(FileExistsError):
            os.link(draft.name, path)


def _checked(text: str, source: str) -> Token:
    if not re.fullmatch(r"[!-~]+", text.strip()):
        raise InputError(
            f"the token in {source} is empty, or cannot be sent in a header",
            "use ASCII with no spaces, or remove it to have one generated",
        )
    return Token(text.strip(), source)
