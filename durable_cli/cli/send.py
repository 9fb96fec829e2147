"""`durable signal` and `durable publish`."""

from __future__ import annotations

from typing import Annotated

import typer

from durable_cli.cli.app import command
from durable_cli.cli.inputs import read_value
from durable_cli.cli.options import Data, InputFile, RunId
from durable_cli.cli.place import Place

Name = Annotated[str, typer.Argument(metavar="NAME")]
Key = Annotated[
    str | None, typer.Option("--key", metavar="KEY", help="Sending the same key again does nothing.")
]


@command
def signal(
    place: Place, id: RunId, name: Name, data: Data = None, input: InputFile = None, key: Key = None
) -> None:
    """Send a signal to a run."""
    _, value = read_value(input, data, place.settings.max_value_size)
    run_id = place.find_run(id)
    awaited = [wait.name for wait in place.client.get(run_id).waiting_on if wait.kind == "signal"]
    is_new = place.client.signal(run_id, name, value, key)
    _report(place, {"run_id": run_id, "name": name}, is_new, f"sent {name} to run {run_id}")
    if is_new and awaited and name not in awaited:
        place.out.remark(
            f"the run waits for {', '.join(awaited)}; {name} stays unread until it asks for that"
        )


@command
def publish(place: Place, name: Name, data: Data = None, input: InputFile = None, key: Key = None) -> None:
    """Publish an event to every run that waits for it."""
    _, value = read_value(input, data, place.settings.max_value_size)
    _report(place, {"name": name}, place.client.publish(name, value, key), f"published {name}")


def _report(place: Place, fields: dict[str, str], is_new: bool, done: str) -> None:
    if place.json:
        place.out.json({**fields, "duplicate": not is_new})
    else:
        place.out.line(
            done if is_new else f"{fields['name']} was sent with this key before; nothing was done"
        )
    if is_new:
        place.remark_if_no_daemon()
