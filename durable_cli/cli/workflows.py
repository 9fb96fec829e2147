"""`durable workflows`."""

from __future__ import annotations

import contextlib
import json
from collections import Counter
from typing import TYPE_CHECKING, Annotated, Any

import typer

from durable_cli.cli.app import command
from durable_cli.cli.completion import complete_workflows
from durable_cli.cli.place import Place
from durable_cli.model.names import check_name
from durable_cli.model.problems import InputError, NotFound, did_you_mean
from durable_cli.model.records.runs import ENDED
from durable_cli.store.errors import NoDatabase

if TYPE_CHECKING:
    from durable_cli.store.workflows import Entry


@command
def workflows(
    place: Place,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", autocompletion=complete_workflows)] = None,
    remove: Annotated[
        bool, typer.Option("--remove", help="Remove one that a retired application has left. Its runs stay.")
    ] = False,
) -> None:
    """List the workflows, or show one's input and result."""
    from durable_cli.cli.views.workflows import workflow_details, workflow_table

    if remove:
        _remove(place, name)
        return
    found = _describe_all(place)
    if name is not None:
        names = {each["name"] for each in found}
        if name not in names:
            raise NotFound(
                f"no workflow is named {name!r:.200}{did_you_mean(name, names)}",
                f"see them with: {place.spell('workflows', with_code=True)}",
            )
        found = [each for each in found if each["name"] == name]
    if place.json:
        place.out.json(found if name is None else {**found[-1], "versions": found})
    elif name is not None:
        place.out.show(workflow_details(found))
    elif found:
        place.out.show(workflow_table(found))
    else:
        place.out.remark(
            "no workflows: use --module FILE.py, or install a package with a durable.workflows entry point"
        )


def _remove(place: Place, name: str | None) -> None:
    from durable_cli.actions.declarations import remove_workflow

    if name is None:
        raise InputError("--remove needs the name of a workflow", "see them with: durable workflows")
    check_name(name, "workflow")
    place.session.write(lambda tx, now: remove_workflow(tx, name, place.session.live_engines))
    if place.json:
        place.out.json({"name": name, "removed": True})
    else:
        place.out.line(f"workflow {name} removed")
        place.out.remark(f"its runs stay; see them with: {place.spell('runs', 'list', '--workflow', name)}")


def stored_entries(place: Place) -> list[Entry]:
    from durable_cli.store import workflows

    try:
        return place.session.read(workflows.entries)
    except NoDatabase:
        return []


def _describe_all(place: Place) -> list[dict[str, Any]]:
    """The code at hand, what the daemon has loaded besides, and versions that only their runs still need."""
    from durable_cli.actions.declarations import catalog_entry
    from durable_cli.store import listing

    loaded = [catalog_entry(workflow) for workflow in place.registry]
    stored = stored_entries(place)
    entries = {(each.name, each.version): each for each in stored if each.name not in place.registry.versions}
    entries |= {(each.name, each.version): each for each in loaded}
    newest = dict(sorted(entries))
    live: Counter[tuple[str, int]] = Counter()
    with contextlib.suppress(NoDatabase):
        for name, version, status, count in place.session.read(listing.counts):
            if status not in ENDED:
                live[name, version or newest.get(name, 1)] += count
    return [_describe(*key, entries.get(key), live[key]) for key in sorted(entries.keys() | live.keys())]


def _describe(name: str, version: int, entry: Entry | None, live_runs: int) -> dict[str, Any]:
    return {
        "name": name,
        "version": version,
        "live_runs": live_runs,
        "loaded": entry is not None,
        "summary": entry and entry.summary,
        "source": entry and entry.source,
        "gathers": entry and entry.gathers,
        "input_schema": entry and json.loads(entry.input_schema),
        "output_schema": entry and json.loads(entry.output_schema),
    }
