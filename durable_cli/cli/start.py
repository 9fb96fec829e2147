"""`durable start`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from durable_cli.cli.app import command
from durable_cli.cli.completion import complete_workflows
from durable_cli.cli.inputs import read_value, read_values
from durable_cli.cli.options import Data, IfEnded, InputFile, Wait
from durable_cli.cli.place import Place
from durable_cli.model.names import check_choice, check_name
from durable_cli.model.problems import DefinitionError, InputError, NotFound, did_you_mean
from durable_cli.model.records.runs import LIVE, Run
from durable_cli.model.times import parse_time
from durable_cli.store import listing
from durable_cli.store.errors import NoDatabase

if TYPE_CHECKING:
    from durable_cli.authoring.workflows import Workflow
    from durable_cli.client.arguments import StartOptions


@command
def start(
    place: Place,
    workflow: Annotated[str, typer.Argument(metavar="WORKFLOW", autocompletion=complete_workflows)],
    input: InputFile = None,
    data: Data = None,
    each: Annotated[
        bool, typer.Option("--each", help="Start a run for each item of an array or JSON Lines.")
    ] = False,
    id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="The run's id. The same again starts nothing.")
    ] = None,
    at: Annotated[str | None, typer.Option(metavar="TIME", help="Start at this time (ISO 8601).")] = None,
    delay: Annotated[str | None, typer.Option(metavar="DURATION", help="Start after this long.")] = None,
    tag: Annotated[
        list[str] | None, typer.Option("--tag", metavar="TAG", help="Tag the run. May be repeated.")
    ] = None,
    priority: Annotated[int, typer.Option(metavar="N", help="Higher goes first.")] = 0,
    if_ended: IfEnded = "keep",
    wait: Wait = False,
) -> int:
    """Start a run, and print its id."""
    if each and id is not None:
        raise InputError("--id names one run, and --each starts several", "leave one of them out")
    target = find_workflow(place, workflow)
    inputs = read_values(input, data) if each else [read_value(input, data, place.settings.max_value_size)]
    options: StartOptions = {"tags": tag or (), "priority": priority, "delay": delay}
    options["start_at"] = None if at is None else parse_time(at)
    options |= renewal_option(if_ended)
    if if_ended == "new" and id is None:
        raise InputError("--if-ended is about an id, and none was given", "add --id ID, or leave it out")
    earlier = None if id is None else _number_of(place, id)
    runs = place.client.start_from(target, inputs, options, id)
    if earlier and earlier == runs[0].seq:
        place.out.remark(f"run {id} exists already and is {runs[0].status}; nothing new was started")
    return report_started(place, runs, as_list=each, wait=wait)


def renewal_option(if_ended: str) -> StartOptions:
    return {"if_ended": "new"} if check_choice(if_ended, ("keep", "new"), "--if-ended") == "new" else {}


def _number_of(place: Place, id: str) -> int | None:
    try:
        run = place.session.read(listing.brief, [check_name(id, "id")]).get(id)
    except NoDatabase:
        return None
    return run.seq if run else None


def report_started(place: Place, runs: Sequence[Run[Any]], *, as_list: bool, wait: bool) -> int:
    if wait:
        from durable_cli.cli.waiting import wait_and_report

        return wait_and_report(place, [run.run_id for run in runs], as_list=as_list, run_here=True)
    if place.json:
        place.out.json([run.to_json() for run in runs] if as_list else runs[0].to_json())
    elif runs:
        place.out.line("\n".join(run.run_id for run in runs))
    if any(run.status in LIVE for run in runs):
        place.remark_if_no_daemon()
    return 0


def find_workflow(place: Place, name: str) -> Workflow[Any, Any] | str:
    """The workflow itself if its code is at hand, since that checks input best; else a name that the daemon knows."""
    from durable_cli.cli.workflows import stored_entries

    try:
        if name in place.registry.versions:
            return place.registry.find(name)
    except DefinitionError as error:
        if not any(entry.name == name for entry in stored_entries(place)):
            raise
        place.do_without_code(error)
    known = {entry.name for entry in stored_entries(place)}
    if name in known:
        return name
    known |= place.registry.versions.keys()
    raise NotFound(
        f"no workflow is named {name!r:.200}{did_you_mean(name, known)}",
        f"see them with: {place.spell('workflows', with_code=True)}"
        if known
        else "none is loaded: use --module FILE.py, or install a package with a durable.workflows entry point",
    )
