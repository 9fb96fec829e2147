"""Takes a call to a webhook to its run."""

from __future__ import annotations

import dataclasses
import hmac
from collections.abc import Callable
from typing import NamedTuple

from durable_cli.actions import send
from durable_cli.client.session import Session
from durable_cli.client.sharing import write_with_others
from durable_cli.client.webhook_calls import SOURCE, Call
from durable_cli.model.formats.documents import describe_size, loads
from durable_cli.model.formats.limits import check_depth
from durable_cli.model.problems import DurableError, NotFound
from durable_cli.model.records.operations import key_of
from durable_cli.model.records.webhooks import (
    STEP_NAME,
    UNKNOWN_TIME,
    HookOptions,
    WebhookReply,
    WebhookRequest,
    from_result,
    parse_token,
    signal_name,
    token_of,
)
from durable_cli.model.times import to_datetime
from durable_cli.model.values import encode_loosely
from durable_cli.store import operations, payloads, runs, webhook_calls
from durable_cli.store.database import Transaction

# Or whoever has the address could fill the disk.
MOST_UNREAD, MOST_UNREAD_BYTES = 10_000, 256 * 2**20
# They are kept only for a person to look at.
MOST_SET_ASIDE = 100


class WebhookFull(DurableError):
    """The run has too many calls that it has not read."""


class Hook(NamedTuple):
    run: runs.Head
    signal: str
    wants_raw: bool
    options: HookOptions


class Answer(NamedTuple):
    reply: WebhookReply
    is_repeat: bool = False


def find_hook(tx: Transaction, token: str) -> Hook:
    """Whatever is wrong with the token, the error is the same."""
    claimed = parse_token(token)
    run = claimed and runs.head(tx, claimed[0])
    op = operations.one(tx, run.seq, claimed[1]) if run and claimed else None
    if run and op and op.name == STEP_NAME and op.output and not op.superseded:
        payloads.fill_in(tx, [op])
        address, options = from_result(loads(op.output))
        if hmac.compare_digest(token_of(address), token):
            return Hook(run, signal_name(key_of(run.seed, op.number)), loads(op.input)["raw"], options)
    raise NotFound("there is no such webhook")


def call_webhook(session: Session, token: str, request: WebhookRequest) -> Answer:
    """A run that has ended raises `RunEnded`, unless it has had the same call."""
    delivery = prepare_call(session, session.read(find_hook, token), token, request)
    return delivery if isinstance(delivery, Answer) else write_with_others(session, delivery)


def prepare_call(
    session: Session, hook: Hook, token: str, request: WebhookRequest
) -> Callable[[Transaction, int], Answer] | Answer:
    """The action that delivers the call, or the answer to one that only tests the address."""
    if request.received_at == UNKNOWN_TIME:
        request = dataclasses.replace(request, received_at=to_datetime(session.clock()))
    call = Call(request, hook.options)
    if challenge := call.challenge:
        return Answer(WebhookReply(challenge))
    payload = request if hook.wants_raw else call.content
    data, key = (
        check_depth(encode_loosely(payload, session.settings.max_value_size, SOURCE), SOURCE),
        call.key,
    )
    return lambda tx, now: Answer(hook.options.reply, not _deliver(tx, now, find_hook(tx, token), data, key))


def _deliver(tx: Transaction, now: int, hook: Hook, data: str, key: str) -> bool:
    run, name = hook.run.seq, hook.signal
    # The run never had such a call, so it may come again: corrected, or after the type was.
    webhook_calls.forget_if_set_aside(tx, run, send.signal_key(name, key))
    if not send.signal(tx, now, hook.run, name, data, key, size=len(data)):
        return False
    count, size = webhook_calls.unread(tx, run, name)
    if count > MOST_UNREAD or size > MOST_UNREAD_BYTES:
        most = f"{MOST_UNREAD:,} calls or {describe_size(MOST_UNREAD_BYTES)}"
        raise WebhookFull(
            f"the calls that the run has not read are at the limit of {most}", "try again later"
        )
    webhook_calls.keep_newest_set_aside(tx, run, name, MOST_SET_ASIDE)
    return True
