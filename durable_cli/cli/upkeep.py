"""`durable backup`, `durable migrate` and `durable runs prune`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from durable_cli.cli import options as o
from durable_cli.cli.app import command
from durable_cli.cli.output import new_console
from durable_cli.cli.place import Place
from durable_cli.model.display.text import count_of
from durable_cli.model.formats.documents import describe_size
from durable_cli.model.times import describe, to_millis


@command
def backup(
    place: Place,
    file: Annotated[str, typer.Argument(metavar="FILE")],
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
) -> None:
    """Copy the database to FILE, also while the daemon runs."""
    from durable_cli.client.migration import back_up

    back_up(place.settings.db, Path(file), overwrite=force)
    size = Path(file).stat().st_size
    if place.json:
        place.out.json({"file": str(Path(file).absolute()), "size": size})
    else:
        place.out.line(f"backed up {place.settings.db} to {file} ({describe_size(size)})")


@command
def migrate(place: Place) -> None:
    """Bring the database's schema up to date. An earlier release's daemon must have stopped."""
    from durable_cli.client import migration

    database = place.settings.db
    before, after = migration.migrate(database)
    if place.json:
        place.out.json({"database": str(database), "from": before, "to": after})
    elif before == after:
        place.out.line(f"{database} is up to date (format {after})")
    else:
        place.out.line(f"migrated {database} from format {before} to {after}")


@command
def prune(
    place: Place,
    older_than: Annotated[str, typer.Option(metavar="DURATION", help="How long ago they must have ended.")],
    status: o.ByStatus = None,
    workflow: o.ByWorkflow = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count them.")] = False,
    yes: o.Yes = False,
) -> None:
    """Delete ended runs, each with its children, and give the space back."""
    from durable_cli.cli.steering import confirm
    from durable_cli.client.pruning import carry_out, plan_prune
    from durable_cli.model.names import check_name

    statuses = [name.strip() for each in status or () for name in each.split(",")]
    plan = plan_prune(place.session, older_than, statuses, workflow and check_name(workflow, "workflow"))
    count = place.session.read(plan.count)
    matches = f"{count_of(count, 'run')} that ended over {describe(to_millis(older_than), None)} ago, with any children"
    if not dry_run:
        if count and not yes:
            confirm(f"Delete {matches}?")
        with new_console(sys.stderr).status("pruning") as display:
            for deleted in carry_out(place.session, plan):
                display.update(f"pruned {count_of(deleted, 'run')}")
    if place.json:
        place.out.json({"matched": count, "deleted": plan.deleted})
    else:
        place.out.line(f"would delete {matches}" if dry_run else f"deleted {count_of(plan.deleted, 'run')}")
