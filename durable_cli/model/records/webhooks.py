"""A webhook's address, and what a call to it carries.

The address is the recorded result of a step, so it is the same on replay. Its last part names the run and
that step, and holds the secret. A call becomes a signal to the run.
"""

from __future__ import annotations

import base64
import json
import re
import secrets
from dataclasses import dataclass
from typing import Any

PATH = "/webhooks/"
STEP_NAME = "webhook address"


@dataclass(frozen=True)
class WebhookRequest:
    """A call as it came, for checking a signature. The headers' names are in lower case."""

    body: bytes
    headers: dict[str, str]
    query: str = ""

    def json(self) -> Any:
        return json.loads(self.body)


def new_address(base: str, run_id: str, number: int) -> str:
    run = base64.urlsafe_b64encode(run_id.encode()).decode().rstrip("=")
    return f"{base.rstrip('/')}{PATH}{run}.{number}.{secrets.token_urlsafe(24)}"


def token_of(address: str) -> str:
    return address.rpartition("/")[2]


def parse_token(token: str) -> tuple[str, int] | None:
    """The run and the step that a token claims to belong to."""
    parts = re.fullmatch(r"([\w-]{2,4000})\.([0-9]{1,12})\.[\w-]{32}", token, re.ASCII)
    try:
        return (base64.urlsafe_b64decode(parts[1] + "==").decode(), int(parts[2])) if parts else None
    except ValueError:
        return None


def signal_name(key: str) -> str:
    return f"webhook {key}"
