"""`durable web`."""

from __future__ import annotations

from typing import Annotated

import typer

from durable_cli.cli.app import command
from durable_cli.cli.place import Place
from durable_cli.model.problems import InputError


@command
def web(
    place: Place,
    host: Annotated[
        str | None, typer.Option("--host", metavar="HOST", help="Where to listen. [default: 127.0.0.1]")
    ] = None,
    port: Annotated[
        int | None, typer.Option("--port", metavar="N", help="0 takes any free one. [default: 8765]")
    ] = None,
    webhooks_only: Annotated[
        bool, typer.Option("--webhooks-only", help="Serve nothing else, for a public address.")
    ] = False,
) -> None:
    """Serve the dashboard, the HTTP API, webhooks and metrics."""
    place.flags |= {"web_host": host, "web_port": port}
    try:
        from durable_cli.web.server import serve
    except ModuleNotFoundError as error:
        raise InputError(
            f"durable web needs the {error.name} package", "install durable with its extra [web]"
        ) from None
    # The daemon makes the addresses, and knows nothing of this command's flags.
    if port is not None and place.settings.webhook_url == f"http://127.0.0.1:{port}":
        place.out.remark("--port does not change webhooks' addresses; for that, set web_port or webhook_url")
    serve(place.settings, webhooks_only=webhooks_only)
