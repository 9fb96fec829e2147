"""The route that webhooks' callers reach. They are strangers, so errors tell them nothing of the run."""

from __future__ import annotations

import asyncio
import logging

import python_multipart  # noqa: F401  # if it is missing, the start fails and not the first form
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from durable_cli.client.webhooks import Answer, Hook, call_webhook, find_hook, prepare_call
from durable_cli.model.errors import RunEnded
from durable_cli.model.problems import StoreError
from durable_cli.model.records.webhooks import PATH, WebhookRequest
from durable_cli.store.errors import NoDatabase
from durable_cli.web.access import has_token
from durable_cli.web.bodies import LARGE_BODY, read_body
from durable_cli.web.site import Site, site_of

log = logging.getLogger("durable.web")


async def receive(request: Request) -> Response:
    site, token = site_of(request), request.path_params["token"]
    try:
        # First, so that only somebody who has the address can make us hold a body.
        hook = await site.read(lambda tx: find_hook(tx, token))
        body = await read_body(request, site.settings.max_value_size)
        call = WebhookRequest(
            body, _headers_to_keep(request), request.scope["query_string"].decode("latin-1")
        )
        answer = await _deliver(site, hook, token, call)
    except RunEnded:
        raise HTTPException(410, "the run has ended, and takes no more calls") from None
    except NoDatabase:
        raise HTTPException(404) from None
    except StoreError as error:
        log.error("a webhook call was turned away: %s", error.message)
        raise HTTPException(503, "the call could not be stored; try again later") from None
    reply, headers = answer.reply, {"idempotent-replayed": "true"} if answer.is_repeat else {}
    return Response(reply.body, reply.status, headers, reply.content_type)


async def _deliver(site: Site, hook: Hook, token: str, call: WebhookRequest) -> Answer:
    if len(call.body) > LARGE_BODY or not site.session.can_share:
        return await asyncio.to_thread(call_webhook, site.session, token, call)
    delivery = prepare_call(site.session, hook, token, call)
    return delivery if isinstance(delivery, Answer) else await site.write(delivery)


def _headers_to_keep(request: Request) -> dict[str, str]:
    """All but our own credentials, which have no place in a journal."""
    credentials = request.app.state.credentials
    ours = {"cookie", "authorization"} if credentials and has_token(request, credentials) else {"cookie"}
    return {name: ", ".join(request.headers.getlist(name)) for name in request.headers if name not in ours}


route = Route(PATH + "{token}", receive, methods=["POST"])
