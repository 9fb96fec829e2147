"""Puts a server's errors into our words. Nothing outside this package sees one of the driver's."""

from __future__ import annotations

import re

from durable_cli.model.locations import ServerUrl
from durable_cli.model.problems import StoreError
from durable_cli.store.errors import LockedOut, StoreUnavailable

LOCK_NOT_AVAILABLE = "55P03"
UNIQUE_VIOLATION = "23505"
# The transaction has crossed another, and will get through when it is tried again.
CROSSINGS = ("40001", "40P01", UNIQUE_VIOLATION)

_AWAY = "check that the server is running, that it can be reached from here, and the URL's host and port"
_REFUSALS = (
    (
        r"password|authentication",
        "check the user and the password; it can also be given in PGPASSWORD or ~/.pgpass",
    ),
    (r"role .* does not exist", "check the user's name, or make it with: createuser --pwprompt NAME"),
    (r"database .* does not exist|no such database", "check its name, or make it with: createdb NAME"),
    (r"pg_hba", "let this host and user in, in the server's pg_hba.conf; it may ask for sslmode=require"),
    (r"permission denied", "as the database's owner, run: GRANT CONNECT ON DATABASE name TO user"),
    (r"SSL|certificate", "check the URL's sslmode and sslrootcert, and the server's certificate"),
    (r"too many|remaining connection", "raise the server's max_connections, or put a pooler in front of it"),
    (r"invalid|missing \"=\"", "correct the URL"),
)
_PASSING = {
    "53": "free disk space, memory or connections on the server",
    "57": "see the server's log",
    "58": "check the server's disk",
    "25006": "name the primary server, not a standby",
}


class ServerError(Exception):
    """A statement failed. It is no `DurableError`, so that no action takes it for a refusal of its own."""

    def __init__(self, state: str, message: str) -> None:
        super().__init__(message)
        self.state = state


class ConnectionLost(Exception):
    """The server has rolled back whatever it had not been told to commit."""


def cannot_connect(error: Exception, url: ServerUrl) -> StoreUnavailable:
    lines = str(error).strip().splitlines() or ["no reason was given"]
    reason = re.sub(r"^.*(failed|is bad|FATAL|ERROR): +", "", lines[0])
    hint = next((hint for pattern, hint in _REFUSALS if re.search(pattern, reason)), _AWAY)
    return StoreUnavailable(f"cannot connect to {url}: {reason}", hint)


def explain(error: ServerError | ConnectionLost, url: ServerUrl) -> StoreError:
    message = f"cannot use the database {url}: {error}"
    if isinstance(error, ConnectionLost):
        return StoreUnavailable(message, _AWAY)
    if error.state == LOCK_NOT_AVAILABLE or error.state in CROSSINGS[:2]:
        return LockedOut(
            f"another transaction has held what this needs in {url} for too long; nothing was changed",
            "try again; pg_stat_activity on the server shows who has a transaction open",
        )
    if hint := _PASSING.get(error.state) or _PASSING.get(error.state[:2]):
        return StoreUnavailable(message, hint)
    if error.state == "42501":
        return StoreError(
            message,
            f"give the user the schema (CREATE SCHEMA {url.schema} AUTHORIZATION name), or the role that owns it",
        )
    if error.state in ("42P01", "3F000"):
        return StoreError(
            message, f"the schema {url.schema} was dropped or changed; restore it from a backup"
        )
    return StoreError(message)
