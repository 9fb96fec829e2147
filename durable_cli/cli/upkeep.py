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
from durable_cli.model.locations import Location, ServerUrl, read_location
from durable_cli.model.problems import InputError
from durable_cli.model.times import describe, to_millis

_MANY_ROWS = 20_000


@command
def backup(
    place: Place,
    file: Annotated[str, typer.Argument(metavar="FILE")],
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
) -> None:
    """Copy the database to FILE, also while the daemon runs."""
    from durable_cli.client.moving import back_up

    back_up(place.settings, Path(file), overwrite=force)
    size = Path(file).stat().st_size
    if place.json:
        place.out.json({"file": str(Path(file).absolute()), "size": size})
    else:
        place.out.line(f"backed up {place.settings.db} to {file} ({describe_size(size)})")


@command
def migrate(
    place: Place,
    to: Annotated[
        str | None, typer.Option("--to", metavar="URL", help="Move this SQLite database to PostgreSQL.")
    ] = None,
) -> None:
    """Bring the database's schema up to date, or move it to a server. Its daemon must have stopped."""
    from durable_cli.client import migration

    if to is not None:
        _move(place, read_location(to, "--to"))
        return
    database = place.settings.db
    before, after = migration.migrate(place.settings)
    if place.json:
        place.out.json({"database": str(database), "from": before, "to": after})
    elif before == after:
        place.out.line(f"{database} is up to date (format {after})")
    elif not before:
        place.out.line(f"made the tables in {database} (format {after})")
    else:
        place.out.line(f"migrated {database} from format {before} to {after}")


def _move(place: Place, url: Location) -> None:
    from rich.progress import Progress

    from durable_cli.client.moving import move

    if not isinstance(url, ServerUrl):
        raise InputError(
            "--to needs a postgresql:// URL", "to copy a database to a file, use: durable backup FILE"
        )
    console, tenths = new_console(sys.stderr), 0
    with Progress(console=console, transient=True, disable=not console.is_interactive) as display:
        bar = display.add_task("copying and checking", total=None)

        def show(done: int, total: int) -> None:
            nonlocal tenths
            display.update(bar, completed=done, total=total)
            if display.disable and total > _MANY_ROWS and 10 * done // total > tenths:
                tenths = 10 * done // total
                place.out.remark(f"copying and checking: {tenths}0%")

        count = move(place.settings, url, show)
    if place.json:
        place.out.json({"database": str(place.settings.db), "moved_to": str(url), "runs": count or 0})
    elif count is None:
        place.out.line(f"{place.settings.db} has been moved to {url} already, so nothing was copied")
        place.out.line("to restore it afresh, drop that schema first")
    else:
        place.out.line(
            f"moved {count_of(count, 'run')} from {place.settings.db} to {url}, and checked the copy"
        )
        place.out.line("next, set db to that URL, and start the daemon")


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
