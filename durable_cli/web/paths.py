"""Names in addresses. A run's id may hold any printable character, so each is escaped to one segment."""

from __future__ import annotations

from urllib.parse import quote, unquote, urlencode

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

# Clients resolve these two as folders, however they are escaped. A name's own comma is always %2C.
_DOTS = {".": ",.", "..": ",.."}
_UNDOTTED = {segment: name for name, segment in _DOTS.items()}


def url(*names: str, **query: object) -> str:
    """Parameters that are None or empty are left out."""
    path = "/" + "/".join(_DOTS.get(name) or quote(name, safe="", errors="replace") for name in names)
    given = {name: value for name, value in query.items() if value not in (None, "", [])}
    return f"{path}?{urlencode(given, doseq=True)}" if given else path


def names_in(request: Request) -> dict[str, str]:
    """The path's parameters, unescaped."""
    return {key: _UNDOTTED.get(segment) or unquote(segment) for key, segment in request.path_params.items()}


def with_query(request: Request, **changes: object) -> str:
    """This request's address with some parameters changed, such as for its next page."""
    query = {
        name: [each for each in request.query_params.getlist(name) if each] for name in request.query_params
    }
    given = {name: value for name, value in (query | changes).items() if value not in (None, [])}
    return str(request.scope["path"]) + (f"?{urlencode(given, doseq=True)}" if given else "")


class RouteAsSent:
    """Routes by the path before it is unescaped, so that a slash in a name does not end its segment."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app({**scope, "path": scope["raw_path"].decode("latin-1")}, receive, send)
