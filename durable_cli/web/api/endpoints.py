"""What an endpoint is, and how a request reaches its function."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, get_type_hints

from starlette.requests import Request
from starlette.responses import Response

from durable_cli.model.records.runs import Run
from durable_cli.model.scheduling.schedules import Schedule
from durable_cli.web.api.acts import REPEAT_HEADER, Act
from durable_cli.web.bodies import LARGE_BODY, read_body
from durable_cli.web.errors import json_response
from durable_cli.web.fields import Fields, from_body, from_query
from durable_cli.web.paths import names_in, with_query
from durable_cli.web.site import site_of

# What an endpoint returns whose function makes a response of server-sent events.
EVENTS = "text/event-stream"


class Page(NamedTuple):
    """An answer that goes on where `parameter` has the value `onward`, unless that is None."""

    content: object
    parameter: str
    onward: object


class Endpoint:
    """The function takes the path's names, and those of `site`, `given`, `request`, `act` and `client` that it names.

    The type of `given` is the model of the body for a POST, and else of the query. A function that changes something
    does so through `act`. One that takes `client` is passed to `act` whole.
    """

    def __init__(
        self, method: str, path: str, function: Callable[..., Any], returns: Any, status: int, creates: bool
    ) -> None:
        self.method, self.path, self.function = method, path, function
        self.returns, self.status, self._creates = returns, status, creates
        self._hints = get_type_hints(function)
        self.takes: type[Fields] = self._hints.get("given", Fields)
        self.is_paged = self._hints["return"] is Page
        self.takes_key = "act" in self._hints or "client" in self._hints
        self._is_async = inspect.iscoroutinefunction(function)

    async def answer(self, request: Request) -> Response:
        site = site_of(request)
        given, body = await self._fields(request, site.settings.max_value_size)
        has_condition = getattr(given, "expect", None) is not None
        act = (
            Act(request, body, has_condition=has_condition, creates=self._creates) if self.takes_key else None
        )
        offered = {"site": site, "given": given, "request": request, "act": act}
        arguments = names_in(request) | {name: each for name, each in offered.items() if name in self._hints}

        def call() -> object:
            if act and "client" in self._hints:
                return act(lambda client: self.function(client=client, **arguments))
            return self.function(**arguments)

        if self._is_async:
            response = self._respond(request, await self.function(**arguments))
        else:
            response = await asyncio.to_thread(lambda: self._respond(request, call()))
        if act and act.is_repeat:
            response.headers[REPEAT_HEADER] = "true"
        return response

    async def _fields(self, request: Request, limit: int) -> tuple[Fields, bytes]:
        if self.method != "POST":
            return from_query(self.takes, request), b""
        if request.scope["query_string"]:
            from_query(Fields, request)  # or `?force=true` would be ignored without a word
        body = await read_body(request, limit)
        if len(body) > LARGE_BODY:
            return await asyncio.to_thread(from_body, self.takes, body), body
        return from_body(self.takes, body), body

    def _respond(self, request: Request, result: object) -> Response:
        if isinstance(result, Response):
            return result
        if self.returns is None:
            return Response(status_code=self.status)
        if not isinstance(result, Page):
            return json_response(_plain(result), self.status)
        response = json_response(_plain(result.content), self.status)
        if result.onward is not None:
            response.headers["link"] = (
                f'<{with_query(request, **{result.parameter: result.onward})}>; rel="next"'
            )
        return response


def endpoint(
    method: str, path: str, returns: Any, status: int = 200, *, creates: bool = False
) -> Callable[[Callable[..., Any]], Endpoint]:
    return lambda function: Endpoint(method, f"/api{path}", function, returns, status, creates)


def _plain(result: object) -> object:
    if isinstance(result, list):
        return [_plain(each) for each in result]
    return result.to_json() if isinstance(result, Run | Schedule) else result
