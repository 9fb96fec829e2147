"""`durable daemon`."""

from __future__ import annotations

from typing import Annotated

import typer

from durable_cli.cli.app import command
from durable_cli.cli.place import Place


@command
def daemon(
    place: Place,
    concurrency: Annotated[
        int | None, typer.Option(metavar="N", help="How many steps run at once. [default: 256]")
    ] = None,
    grace: Annotated[
        str | None,
        typer.Option(metavar="DURATION", help="How long running steps get at a stop. [default: 20s]"),
    ] = None,
    lock: Annotated[
        str | None,
        typer.Option("--lock", metavar="file|redis://...|module:object", help="Who decides on firings."),
    ] = None,
    log_level: Annotated[
        str | None, typer.Option(metavar="LEVEL", help="debug, info, warning or error.")
    ] = None,
    log_format: Annotated[
        str | None, typer.Option(metavar="FORMAT", help="auto, text, journal or json.")
    ] = None,
) -> None:
    """Run workflows and schedules until stopped."""
    from durable_cli.daemon import logs
    from durable_cli.daemon.process import run_daemon

    log_format = log_format or ("json" if place.json else None)
    place.flags |= {
        "concurrency": concurrency,
        "grace": grace,
        "log_level": log_level,
        "log_format": log_format,
    }
    place.flags["lock"] = lock
    logs.configure(place.settings.log_level, place.settings.log_format)
    run_daemon(place.settings, place.load())
