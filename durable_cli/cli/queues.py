"""`durable queues`."""

from __future__ import annotations

from typing import Annotated

import typer

from durable_cli.cli.app import command, new_group
from durable_cli.cli.completion import complete
from durable_cli.cli.place import Place

app = new_group("See, pause and resume the queues that limit steps.")


def _complete_queues(ctx: typer.Context) -> list[str]:
    from durable_cli.store import queues

    return complete(ctx, queues.names)


Name = Annotated[str, typer.Argument(metavar="NAME", autocompletion=_complete_queues)]


@app.command("list")
@command
def list_queues(place: Place) -> None:
    """List the queues, with how many steps wait and run in each."""
    from durable_cli.cli.views.style import table

    queues = place.client.queues.list()
    if place.json:
        place.out.json([queue._asdict() for queue in queues])
    elif not queues:
        place.out.remark("no queues")
    else:
        rows = [
            (
                queue.name,
                ("paused", "yellow") if queue.paused else "open",
                f"{queue.running:,}" + (f" of {queue.concurrency:,}" if queue.concurrency else ""),
                f"{queue.waiting:,}",
                queue.rate or "",
            )
            for queue in queues
        ]
        place.out.show(table(["queue", "state", "running", "waiting", "rate"], rows))


@app.command()
@command
def pause(place: Place, name: Name) -> None:
    """Start no more of a queue's steps. Those that are running finish."""
    place.client.queues.pause(name)
    _report(place, name, paused=True)


@app.command()
@command
def resume(place: Place, name: Name) -> None:
    """Let a paused queue go on."""
    place.client.queues.resume(name)
    _report(place, name, paused=False)


def _report(place: Place, name: str, *, paused: bool) -> None:
    if place.json:
        place.out.json({"name": name, "paused": paused})
    else:
        place.out.line(f"queue {name} is {'paused' if paused else 'open'}")
