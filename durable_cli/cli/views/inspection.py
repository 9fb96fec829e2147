"""The screen of `runs inspect`."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.text import Text

from durable_cli.cli.views.style import Cell, fields, indented, payload, status_text, text, verbatim
from durable_cli.cli.views.timeline import Timeline, rows_of
from durable_cli.model.display import wording
from durable_cli.model.display.text import count_of
from durable_cli.model.formats.documents import compact
from durable_cli.model.records.inspections import Inspection
from durable_cli.model.records.operations import State
from durable_cli.model.records.runs import LIVE, Status
from durable_cli.model.times import describe, to_epoch

if TYPE_CHECKING:
    from durable_cli.cli.place import Place

_LONGEST_PAYLOAD = 300
_MOST_WAITS = 5
_MOST_MESSAGES = 10


class InspectionView:
    def __init__(self, inspection: Inspection, place: Place, *, full: bool) -> None:
        self._inspection = inspection
        self._run = inspection.run
        self._place = place
        self._full = full
        self._now = place.session.clock()

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield headline(self._inspection, self._now)
        yield fields(self._facts())
        timeline = (
            [Timeline(self._inspection, self._now, full=self._full)] if self._inspection.entries else []
        )
        for section in (timeline, self._trouble(), self._waiting(), self._next()):
            if parts := list(section):
                yield ""
                yield from parts

    def _facts(self) -> Iterator[tuple[str, Cell | None]]:
        run, most = self._run, None if self._full else _LONGEST_PAYLOAD
        yield "created", self._when(run.created_ms)
        yield "ended", self._when(run.finished_ms) if run.finished_ms else None
        yield "parent", run.parent_id
        yield "covered by", run.covered_by
        yield "covers", None if run.covers is None else count_of(run.covers, "start")
        yield "tags", ", ".join(run.tags) or None
        yield "priority", str(run.priority) if run.priority else None
        for label, stored in (
            ("input", run.input_text),
            ("state", run.state_text),
            ("output", run.output_text),
        ):
            yield label, None if stored in (None, "null") else payload(stored or "", most)

    def _trouble(self) -> Iterator[RenderableType]:
        error = self._run.error
        if error is None:
            retrying = [each for each in self._inspection.entries if each.op.status == State.RETRYING]
            if retrying and (latest := retrying[0].error) and latest.traceback:
                yield text(f"Latest failure of {retrying[0].op.name}", "bold yellow")
                yield _traceback(latest.traceback)
            return
        title = {Status.BLOCKED: "Blocked", Status.CANCELLED: "Cancelled"}.get(self._run.status, "Error")
        where = f" in {error.step}" if error.step and self._run.status == Status.FAILED else ""
        yield Text.assemble(
            text(title + where, "bold red"), text(f"  code {error.code}" if error.code else "", "dim")
        )
        yield indented(text(str(error) if self._run.status == Status.FAILED else error.message, lines=True))
        if error.details is not None and self._run.status == Status.FAILED:
            yield indented(
                Text.assemble(("details ", "dim"), payload(compact(error.details), _LONGEST_PAYLOAD))
            )
        for label, traceback in self._tracebacks():
            yield ""
            yield indented(text(label, "bold"))
            yield _traceback(traceback)

    def _tracebacks(self) -> Iterator[tuple[str, str]]:
        """Where it began, in the deepest step that failed, and then where it left the body."""
        error = self._run.error
        failed = [
            (row.entry.op.name, cause.traceback)
            for row in rows_of(self._inspection)
            if (cause := row.entry.error) and cause.traceback and not row.entry.op.superseded
            if error and (row.entry.op.name == error.step or cause.message == error.message)
        ]
        for name, traceback in failed[-1:]:
            yield f"In step {name}", traceback
        if error and error.traceback and self._run.status == Status.FAILED:
            yield "In the workflow", error.traceback

    def _waiting(self) -> Iterator[RenderableType]:
        waits = self._run.waiting_on if self._run.status in LIVE else ()
        lines: list[tuple[str, Cell | None]] = []
        for wait in waits[:_MOST_WAITS]:
            until = f" ({wording.local_time(to_epoch(wait.wake_at))})" if wait.wake_at else ""
            lines.append(("" if lines else "waits for", wording.describe_wait(wait, self._now) + until))
        lines.append(("", ("… and more", "dim") if len(waits) > _MOST_WAITS else None))
        if self._run.error is None or self._run.error.details is None:
            lines.append(("stands at", self._inspection.location))
        messages = self._inspection.undelivered
        for message in messages[:_MOST_MESSAGES]:
            data = payload(message.data, 100) if message.data else ""
            what = Text.assemble(text(f"{message.kind} {message.name} "), data)
            if message.problem:
                what.append_text(text(f"\n{message.problem}", "yellow", lines=True))
            lines.append(("set aside" if message.problem else "unread", what))
        lines.append(("", ("… and more", "dim") if len(messages) > _MOST_MESSAGES else None))
        if any(value is not None for _, value in lines):
            yield fields(lines)

    def _next(self) -> Iterator[RenderableType]:
        place = self._place
        commands = [
            (place.spell(*words), why)
            for words, why in wording.next_commands(self._run, self._inspection.entries)
        ]
        if self._run.covered_by and self._run.error:
            command = place.spell("runs", "inspect", self._run.covered_by)
            commands.insert(0, (command, "see the steps, which belong to the run that covers this one"))
        if self._run.status in LIVE and not place.session.has_engine():
            commands.insert(
                0, (place.spell("daemon", with_code=True), "no daemon is running; nothing moves until one is")
            )
        for command, why in commands:
            yield verbatim(text(f"# {why}", "dim"))
            yield verbatim(text(command, "bold"))

    def _when(self, epoch: int) -> Text:
        return Text.assemble(wording.local_time(epoch), (f"  {wording.from_now(epoch, self._now)}", "dim"))


def headline(inspection: Inspection, now: int) -> Text:
    run, took = inspection.run, wording.duration_of(inspection.run, now)
    name = run.workflow + (f" v{run.version}" if run.version and run.version > 1 else "")
    length = (
        ""
        if took is None
        else f"  {'in' if run.finished_ms else 'started'} {describe(took)}{'' if run.finished_ms else ' ago'}"
    )
    return Text.assemble(
        text(name, "bold"), "  ", text(run.run_id), "  ", status_text(run.status), (length, "dim")
    )


def _traceback(lines: str) -> Text:
    return verbatim(text(textwrap.indent(lines.rstrip(), "  "), "dim", lines=True))
