"""Takes a call to a webhook to its run."""

from __future__ import annotations

import hashlib
import hmac
import json
from typing import NamedTuple
from urllib.parse import parse_qsl

from durable_cli.actions import send
from durable_cli.client.session import Session
from durable_cli.model.formats.documents import read_document
from durable_cli.model.problems import DurableError, NotFound
from durable_cli.model.records.operations import key_of
from durable_cli.model.records.webhooks import STEP_NAME, WebhookRequest, parse_token, signal_name, token_of
from durable_cli.model.values import encode_loosely
from durable_cli.store import inbox, operations, runs
from durable_cli.store.database import Transaction

MOST_UNDELIVERED = 100


class WebhookFull(DurableError):
    """The run has too many calls that it has not taken."""


class Hook(NamedTuple):
    run: runs.Head
    signal: str
    wants_raw: bool


def find_hook(tx: Transaction, token: str) -> Hook:
    """Whatever is wrong with the token, the error is the same."""
    claimed = parse_token(token)
    run = claimed and runs.head(tx, claimed[0])
    op = operations.one(tx, run.seq, claimed[1]) if run and claimed else None
    is_address = op is not None and op.name == STEP_NAME and not op.superseded
    if (
        run
        and op
        and op.output
        and is_address
        and hmac.compare_digest(token_of(json.loads(op.output)), token)
    ):
        return Hook(run, signal_name(key_of(run.seed, op.number)), json.loads(op.input)["raw"])
    raise NotFound("there is no such webhook")


def call_webhook(session: Session, token: str, request: WebhookRequest) -> bool:
    """False if the same call has come before. A run that has ended raises `RunEnded` for any other."""
    payload = request if session.read(find_hook, token).wants_raw else _content(request)
    data = encode_loosely(payload, session.settings.max_value_size, "the request")
    key = _key_of(request)

    def deliver(tx: Transaction, now: int) -> bool:
        hook = find_hook(tx, token)
        is_new = send.signal(tx, now, hook.run, hook.signal, data, key)
        if is_new and inbox.count_undelivered(tx, hook.run.seq, hook.signal) > MOST_UNDELIVERED:
            raise WebhookFull(
                f"the run has {MOST_UNDELIVERED} calls that it has not taken", "try again later"
            )
        return is_new

    return session.write(deliver)


def _key_of(request: WebhookRequest) -> str:
    """A sender's retry has new headers, such as its time, and the same body, unless the sender says otherwise."""
    chosen = request.headers.get("idempotency-key")
    identity = chosen.encode() if chosen else request.query.encode() + b"\0" + request.body
    return hashlib.sha256(identity).hexdigest()


def _content(request: WebhookRequest) -> object:
    """JSON, or a form's fields. curl calls every body a form, so JSON is tried whatever the type."""
    body = request.body.strip()
    is_form = request.headers.get("content-type", "").startswith("application/x-www-form-urlencoded")
    if is_form and b"=" in body and body[:1] not in (b"{", b"[", b'"'):
        return dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))
    return read_document(request.body, "the request's body") if body else None
