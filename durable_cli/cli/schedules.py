"""`durable schedules`."""

from __future__ import annotations

import itertools
from typing import Annotated, Any

import typer

from durable_cli.cli import options as o
from durable_cli.cli.app import command, new_group
from durable_cli.cli.completion import complete, complete_workflows
from durable_cli.cli.inputs import read_value
from durable_cli.cli.place import Place
from durable_cli.cli.views.schedules import next_firing, schedule_details, schedule_table
from durable_cli.model.display.text import count_of
from durable_cli.model.scheduling.retry import Retry
from durable_cli.model.scheduling.schedules import Schedule
from durable_cli.model.scheduling.triggers import Cron, in_own_zone, slots_after, trigger_of
from durable_cli.model.times import iso, parse_time, wall_clock
from durable_cli.store import schedules

app = new_group("Add, see and steer schedules.")


def _complete_schedules(ctx: typer.Context) -> list[str]:
    return complete(ctx, schedules.names)


Name = Annotated[str, typer.Argument(metavar="NAME", autocompletion=_complete_schedules)]
Zone = Annotated[
    str | None, typer.Option("--tz", metavar="ZONE", help="The expression's time zone. [default: UTC]")
]


def _duration(help: str) -> Any:
    return typer.Option(metavar="DURATION", help=help)


@app.command()
@command
def add(
    place: Place,
    name: Annotated[str, typer.Argument(metavar="NAME")],
    target: Annotated[
        str, typer.Argument(metavar="TARGET", help="A workflow or job.", autocompletion=complete_workflows)
    ],
    cron: Annotated[
        str | None, typer.Option(metavar="EXPR", help="Fire by a five-field cron expression.")
    ] = None,
    tz: Zone = None,
    every: Annotated[str | None, _duration("Fire at this interval.")] = None,
    delay: Annotated[str | None, _duration("Fire once, after this long.")] = None,
    data: o.Data = None,
    input: o.InputFile = None,
    retry: Annotated[int | None, typer.Option(metavar="N", help="Attempts in all.")] = None,
    retry_delay: Annotated[str, _duration("The wait after a failed attempt.")] = "1s",
    backoff: Annotated[
        str, typer.Option(metavar="fixed|exponential", help="Whether that wait doubles.")
    ] = "fixed",
    timeout: Annotated[str | None, _duration("The limit for each attempt.")] = None,
    jitter: Annotated[str | None, _duration("Delay each firing by up to this long.")] = None,
    overlap: Annotated[
        str, typer.Option(metavar="skip|queue|allow", help="If the last run has not ended.")
    ] = "skip",
    catch_up: Annotated[
        str, typer.Option(metavar="latest|none|all", help="Which missed slots fire.")
    ] = "latest",
) -> None:
    """Add a schedule. A running daemon takes it up at once."""
    from durable_cli.cli.start import find_workflow

    trigger = trigger_of(cron, tz, every, delay)
    options: Any = {"timeout": timeout, "jitter": jitter, "overlap": overlap, "catch_up": catch_up}
    options["retry"] = None if retry is None else Retry(retry, retry_delay, backoff)  # type: ignore[arg-type]
    _, options["data"] = read_value(input, data, place.settings.max_value_size)
    _report(place, place.client.schedules.add(name, trigger, find_workflow(place, target), options), "added")
    place.remark_if_no_daemon()


@app.command("list")
@command
def list_schedules(place: Place) -> None:
    """List the schedules, with their next firing and last result."""
    found = place.client.schedules.list()
    if place.json:
        place.out.json([schedule.to_json() for schedule in found])
    elif found:
        place.out.show(schedule_table(found))
        place.remark_if_no_daemon()
    else:
        place.out.remark("no schedules; declared ones appear once the daemon has started with them")


@app.command()
@command
def inspect(
    place: Place,
    name: Name,
    limit: Annotated[
        int, typer.Option("--limit", "-n", metavar="N", min=1, help="The most records to show.")
    ] = 20,
) -> None:
    """Show a schedule, and why it did or did not fire."""
    schedule, history = place.client.schedules.get(name), place.client.schedules.history(name)
    if place.json:
        place.out.json({**schedule.to_json(), "history": [record.to_json() for record in history]})
    else:
        place.out.show(schedule_details(schedule, history, limit, wall_clock()))
        place.remark_if_no_daemon()


@app.command()
@command
def pause(place: Place, name: Name) -> None:
    """Stop a schedule from firing, across restarts, until it is resumed."""
    _report(place, place.client.schedules.pause(name), "paused")


@app.command()
@command
def resume(place: Place, name: Name) -> None:
    """Let a paused schedule go on from its next slot."""
    _report(place, place.client.schedules.resume(name), "resumed")


@app.command()
@command
def remove(place: Place, name: Name) -> None:
    """Remove a schedule that was added by command. Its runs stay."""
    place.client.schedules.remove(name)
    if place.json:
        place.out.json({"name": name, "removed": True})
    else:
        place.out.line(f"schedule {name} removed")


@app.command()
@command
def trigger(place: Place, name: Name, wait: o.Wait = False) -> int:
    """Start a schedule's run now, and print its id."""
    from durable_cli.cli.start import report_started

    return report_started(place, [place.client.schedules.trigger(name)], as_list=False, wait=wait)


@app.command()
@command
def backfill(
    place: Place,
    name: Name,
    since: Annotated[
        str, typer.Option("--since", "--from", metavar="TIME", help="From this time, or this long ago.")
    ],
    until: Annotated[
        str | None, typer.Option("--until", "--to", metavar="TIME", help="Before this time.")
    ] = None,
    wait: o.Wait = False,
    yes: o.Yes = False,
) -> int:
    """Start a run for each past slot in a range that has had none."""
    from durable_cli.cli.start import report_started
    from durable_cli.cli.steering import confirm

    span = o.past_time(since) or 0, o.past_time(until)
    slots = place.client.schedules.open_slots(name, *span)
    if not slots:
        place.out.remark("no slot in that range is without a run")
    elif not yes:
        first, last = (in_own_zone(place.client.schedules.get(name).trigger, slots[n]) for n in (0, -1))
        confirm(f"Start {count_of(len(slots), 'run')}, for {first} to {last}?")
    runs = place.client.schedules.backfill(name, slots[0], slots[-1] + 1) if slots else []
    return report_started(place, runs, as_list=True, wait=wait)


@app.command(context_settings={"ignore_unknown_options": True})
@command
def preview(
    place: Place,
    expression: Annotated[str, typer.Argument(metavar="EXPR", help="A cron expression, in quotes.")],
    tz: Zone = None,
    after: Annotated[
        str | None, typer.Option(metavar="TIME", help="Begin after this time instead of now.")
    ] = None,
    count: Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="How many to show.")] = 5,
) -> None:
    """Show when a cron expression would fire."""
    cron = Cron.checked(expression, tz)
    start = wall_clock() if after is None else parse_time(after, round_down=True)
    slots = list(itertools.islice(slots_after(cron, start), count))
    if place.json:
        place.out.json([iso(slot) for slot in slots])
    else:
        place.out.line("\n".join(in_own_zone(cron, slot) for slot in slots))


def _report(place: Place, schedule: Schedule, verb: str) -> None:
    if place.json:
        place.out.json(schedule.to_json())
    else:
        coming = f"; next firing {next_firing(schedule, wall_clock())}" if schedule.next_run else ""
        place.out.line(f"schedule {schedule.name} {verb}{coming}")
