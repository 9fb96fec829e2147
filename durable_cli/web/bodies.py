"""Reads a request's body, but never more than a limit."""

from __future__ import annotations

from starlette.exceptions import HTTPException
from starlette.requests import Request

from durable_cli.model.formats.documents import describe_size

# A smaller body is dealt with sooner than it is handed to a thread.
LARGE_BODY = 64 * 1024


async def read_body(request: Request, limit: int) -> bytes:
    """A declared length is refused before any of the body is read; a chunked body, as it passes the limit."""
    if int(request.headers.get("content-length", 0)) > limit:
        raise _too_large(limit)
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise _too_large(limit)
    return bytes(body)


def _too_large(limit: int) -> HTTPException:
    return HTTPException(413, f"the request's body is larger than the limit of {describe_size(limit)}")
