"""`durable signal`, `durable request` and `durable publish`."""

from __future__ import annotations

import secrets
import time
from typing import Annotated

import typer

from durable_cli.cli.app import command
from durable_cli.cli.completion import complete_workflows
from durable_cli.cli.inputs import read_value
from durable_cli.cli.options import Data, IfEnded, InputFile, RunId
from durable_cli.cli.place import Place
from durable_cli.cli.start import find_workflow, renewal_option
from durable_cli.client.signals import SentSignal
from durable_cli.model.formats.documents import loads
from durable_cli.model.problems import InputError
from durable_cli.model.records.requests import SET_ASIDE

# A daemon with room reads a signal within milliseconds.
_WATCHED_FOR = "2s"

Name = Annotated[str, typer.Argument(metavar="NAME")]
Key = Annotated[
    str | None, typer.Option("--key", metavar="KEY", help="Sending the same key again does nothing.")
]


@command
def signal(
    place: Place,
    id: RunId,
    name: Name,
    data: Data = None,
    input: InputFile = None,
    key: Key = None,
    start: Annotated[
        str | None,
        typer.Option(
            metavar="WORKFLOW",
            help="Start this workflow with the id first, if no run has it.",
            autocompletion=complete_workflows,
        ),
    ] = None,
    start_data: Annotated[str | None, typer.Option(metavar="JSON", help="The input for --start.")] = None,
    if_ended: IfEnded = "keep",
) -> None:
    """Send a signal to a run."""
    _, value = read_value(input, data, place.settings.max_value_size)
    options = renewal_option(if_ended)
    if start is not None:
        _, first = read_value(None, start_data, place.settings.max_value_size)
        _, is_new = place.client.start_and_signal(
            find_workflow(place, start), first, id, (name, value, key), options
        )
        _report(place, {"run_id": id, "name": name}, is_new, f"sent {name} to run {id}")
        return
    if options or start_data is not None:
        raise InputError("--if-ended and --start-data need a workflow to start", "add --start WORKFLOW")
    run_id = place.find_run(id)
    awaited = _awaited(place, run_id, "signal")
    is_watched = name in awaited and place.session.has_engine()
    if is_watched and key is None:  # by which it is found again
        key = secrets.token_hex(16)
    is_new = place.client.signal(run_id, name, value, key)
    _report(place, {"run_id": run_id, "name": name}, is_new, f"sent {name} to run {run_id}")
    if is_new and is_watched and key is not None:
        _remark_if_set_aside(place, SentSignal(place.session, run_id, name, key))
    elif is_new and awaited and name not in awaited:
        _remark_on_other_waits(place, name, awaited)


@command
def request(
    place: Place,
    id: RunId,
    name: Name,
    data: Data = None,
    input: InputFile = None,
    key: Annotated[
        str | None, typer.Option("--key", metavar="KEY", help="The same key again gets the first reply.")
    ] = None,
    timeout: Annotated[str, typer.Option(metavar="DURATION", help="How long to wait for the reply.")] = "30s",
) -> int:
    """Ask a run something, and print its reply."""
    from durable_cli.cli.waiting import TIMED_OUT

    _, value = read_value(input, data, place.settings.max_value_size)
    run_id = place.find_run(id)
    awaited = _awaited(place, run_id, "request")
    pending = place.client.send_request(run_id, name, value, key, timeout)
    place.remark_if_no_daemon()
    if awaited and name not in awaited:
        _remark_on_other_waits(place, name, awaited)
    try:
        for pause in pending.pauses():
            time.sleep(pause)
    except TimeoutError as error:
        place.out.remark(str(error))
        return TIMED_OUT
    place.out.json(loads(pending.reply_text))
    return 0


@command
def publish(place: Place, name: Name, data: Data = None, input: InputFile = None, key: Key = None) -> None:
    """Publish an event to every run that waits for it."""
    _, value = read_value(input, data, place.settings.max_value_size)
    _report(place, {"name": name}, place.client.publish(name, value, key), f"published {name}")


def _awaited(place: Place, run_id: str, kind: str) -> list[str]:
    return [wait.name for wait in place.client.get(run_id).waiting_on if wait.kind == kind]


def _remark_on_other_waits(place: Place, name: str, awaited: list[str]) -> None:
    place.out.remark(f"the run waits for {', '.join(awaited)}; {name} stays unread until it asks for that")


def _remark_if_set_aside(place: Place, sent: SentSignal) -> None:
    """Only the workflow knows its payload's type, so the sender of a wrong one would take it for delivered."""
    for pause in sent.pauses(_WATCHED_FOR):
        time.sleep(pause)
    if sent.status == SET_ASIDE:
        place.out.remark(f"the run has set it aside, and still waits: {sent.problem}")


def _report(place: Place, fields: dict[str, str], is_new: bool, done: str) -> None:
    if place.json:
        place.out.json({**fields, "duplicate": not is_new})
    else:
        place.out.line(
            done if is_new else f"{fields['name']} was sent with this key before; nothing was done"
        )
    if is_new:
        place.remark_if_no_daemon()
