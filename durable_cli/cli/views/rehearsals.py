"""What `check` and a dry run have found."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.console import Group, RenderableType

from durable_cli.cli.views.style import Cell, fields, indented, text
from durable_cli.model.display.text import count_of, shorten
from durable_cli.model.formats.envelopes import plain_text
from durable_cli.model.records.checks import Cause, count_runs
from durable_cli.model.records.operations import Kind, Operation, kind_in_words
from durable_cli.model.records.runs import Status

if TYPE_CHECKING:
    from durable_cli.actions.rehearse import DryRun
    from durable_cli.authoring.mistakes import Mistake

_MOST_OPERATIONS = 20
_MOST_IDS = 3
_LABELS = {"reused": "reuses", "would_run": "runs", "kept": "may reuse", "discarded": "discards"}


def check_view(checked: int, causes: Sequence[Cause], mistakes: Sequence[Mistake]) -> RenderableType:
    blocked, failed = count_runs(causes, "block"), count_runs(causes, "fail")
    runs = f"{blocked:,} of {count_of(checked, 'unfinished run')} would block"
    runs += f", and {failed:,} would fail" if failed else ""
    bodies = f"{count_of(len(mistakes), 'mistake') if mistakes else 'no mistake'} found"
    verdict = text(f"{runs}; {bodies}", "bold red" if causes or mistakes else "green")
    return Group(*(part for cause in causes for part in _cause(cause)), *_mistakes(mistakes), verdict)


def dry_run_view(result: DryRun) -> RenderableType:
    lines: list[tuple[str, Cell | None]] = [
        (_LABELS[label], text(_listed(ops), lines=True)) for label, ops in result.groups.items() if ops
    ]
    lines.append(
        ("retries", f"{count_of(len(result.children), 'child run')}, in place" if result.children else None)
    )
    if result.rejoins:
        lines.append(("then", text(f"shares the outcome of run {result.rejoins}, which has its input")))
    elif ending := result.ending:
        verb = "blocks" if ending.status == Status.BLOCKED else f"ends {ending.status}"
        lines.append(("then", text(verb + (f": {ending.error.message}" if ending.error else ""), lines=True)))
    elif result.would_run:
        lines.append(
            (
                "then",
                "whatever the workflow asks for next"
                + ", which may be what it discards" * bool(result.discarded),
            )
        )
    elif not any(result.groups.values()):
        lines.append(("then", "it starts from the beginning"))
    return Group(text(f"run {result.run_id}", "bold"), indented(fields(lines)))


def _cause(cause: Cause) -> Iterator[RenderableType]:
    version = f" v{cause.version}" if cause.version else ""
    yield text(f"{count_of(cause.count, 'run')} of {cause.workflow}{version} would {cause.fate}", "bold")
    yield indented(text(cause.error.message, lines=True))
    ids = ", ".join(cause.run_ids[:_MOST_IDS]) + (", …" if cause.count > _MOST_IDS else "")
    yield indented(fields([("runs", ids), ("ways out", text("\n".join(cause.ways_out), lines=True))]))
    yield ""


def _mistakes(mistakes: Sequence[Mistake]) -> Iterator[RenderableType]:
    for each in mistakes:
        yield text(f"{each.location}: in {each.workflow}, {each.problem}; {each.replacement}")
    if mistakes:
        yield text("where such a line or command is right as it stands, end it with: # durable: ok", "dim")
        yield ""


def _listed(ops: Sequence[Operation]) -> str:
    lines = [f"{op.number} {_in_words(op)}" for op in ops[:_MOST_OPERATIONS]]
    return "\n".join(lines + [f"… {len(ops) - len(lines):,} more"] * (len(ops) > len(lines)))


def _in_words(op: Operation) -> str:
    if op.kind in (Kind.TIMER, Kind.MARK):
        return op.name
    title = f"{op.role or kind_in_words(op.kind, op.input)} {op.name}"
    return f"{title} {shorten(plain_text(op.input), 50)}".rstrip() if op.kind == Kind.STEP else title
