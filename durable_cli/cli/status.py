"""`durable status`."""

from __future__ import annotations

from collections.abc import Iterator

from rich.text import Text

from durable_cli.cli.app import command
from durable_cli.cli.place import Place
from durable_cli.cli.views.style import Cell, colour_of, fields, text
from durable_cli.client.health import read_health
from durable_cli.model.documents import describe_size
from durable_cli.model.health import Health

_LOOKS = {"problem": ("✗", "bold red"), "warning": ("!", "yellow"), "note": ("·", "")}


@command
def status(place: Place) -> int:
    """Say whether the daemon is well and what needs attention. Exits 1 if there is no healthy daemon."""
    health = read_health(place.session)
    if place.json:
        place.out.json(health.to_json())
        return int(not health.is_healthy)
    place.out.show(fields(_facts(health)))
    for finding in health.findings():
        mark, style = _LOOKS[finding.level]
        place.out.show(Text.assemble("\n", text(f"{mark} {finding.message}", style)))
        place.out.line(f"  {place.spell(*finding.command, with_code=finding.command[0] == 'daemon')}")
    return int(not health.is_healthy)


def _facts(health: Health) -> Iterator[tuple[str, Cell | None]]:
    if health.daemon_is_running:
        state = ("running", "green") if health.is_healthy else ("stalled", "red")
        process = f"  process {health.pid} on {health.host}, up {health.ago(health.started_at or 0)}"
        yield "daemon", Text.assemble(state, text(process, "dim"))
    else:
        yield "daemon", ("not running", "red")
    yield "database", f"{health.database}  {describe_size(health.size)}"
    counts = [
        Text(f"{count:,} {status}", colour_of(status)) for status, count in health.runs.items() if count
    ]
    yield "runs", Text(", ").join(counts) if counts else "none"
    if late := health.overdue:
        yield "oldest due", f"run {late.run_id}, for {health.ago(late.since)}"
    if step := health.longest_step:
        yield "longest step", f"{step.step} of run {step.run_id}, for {health.ago(step.since)}"
    for queue in health.queues:
        yield (
            "queue",
            f"{queue.name}: {queue.waiting:,} waiting, {queue.running:,} running" + ", paused" * queue.paused,
        )
