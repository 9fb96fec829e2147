"""`durable status`."""

from __future__ import annotations

from collections.abc import Iterator

from rich.text import Text

from durable_cli.cli.app import command
from durable_cli.cli.place import Place
from durable_cli.cli.views.style import Cell, colour_of, fields, text
from durable_cli.client.health import read_health
from durable_cli.model.formats.documents import describe_size
from durable_cli.model.records.engines import RUNNING
from durable_cli.model.records.health import Health, LiveEngine

_NEED_CODE = ("daemon", "check")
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
        place.out.line(f"  {place.spell(*finding.command, with_code=finding.command[0] in _NEED_CODE)}")
    return int(not health.is_healthy)


def _engine(health: Health, engine: LiveEngine) -> Text:
    state = (
        ("stalled", "red")
        if health.is_stalled(engine)
        else (engine.state, "green" if engine.state == RUNNING else "yellow")
    )
    facts = [f"process {engine.pid}", f"up {health.ago(engine.started_at)}"]
    if engine.daemon_pid is None:
        facts.append("of a waiting command")
    elif health.foremost and engine.daemon_pid != health.foremost.daemon_pid:
        facts.append(f"of daemon {engine.daemon_pid} on {engine.host}")
    if engine.only is not None:
        facts.append(f"only {', '.join(engine.only)}")
    return Text.assemble(state, text(f"  {', '.join(facts)}", "dim"))


def _facts(health: Health) -> Iterator[tuple[str, Cell | None]]:
    if foremost := health.foremost:
        state = ("running", "green") if health.is_healthy else ("stalled", "red")
        process = f"  process {foremost.daemon_pid} on {foremost.host}"
        yield "daemon", Text.assemble(state, text(process, "dim"))
    else:
        yield "daemon", ("not running", "red")
    for engine in health.engines:
        yield "engine", _engine(health, engine)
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
