"""How a database and its daemon are doing, and what to do about it."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from durable_cli.model.display.text import count_of
from durable_cli.model.records.engines import RUNNING, FailedReload
from durable_cli.model.scheduling.queues import QueueState
from durable_cli.model.scheduling.schedules import no_target
from durable_cli.model.times import MINUTE, SECOND, describe, iso

# Work that has waited for less than this is not worth a finding.
LATE = 10 * SECOND
_SILENT = 15 * SECOND
_LONG_STEP = 10 * MINUTE


class LiveEngine(NamedTuple):
    host: str
    pid: int
    state: str
    # None for the engine of a command that waits.
    daemon_pid: int | None
    started_at: int
    beat_at: int
    only: Sequence[str] | None
    # Code and settings that are no longer as it loaded them.
    changed_files: Sequence[str]
    # The latest that was to replace it.
    failed_reload: FailedReload | None = None

    def to_json(self) -> dict[str, Any]:
        fields = self._asdict()
        fields |= {"started_at": iso(self.started_at), "last_progress": iso(fields.pop("beat_at"))}
        if failed := self.failed_reload:
            fields["failed_reload"] = {"at": iso(failed.at), "reason": failed.reason}
        return fields


class Overdue(NamedTuple):
    run_id: str
    workflow: str
    since: int


class RunningStep(NamedTuple):
    run_id: str
    step: str
    since: int


class NotUndone(NamedTuple):
    run_id: str
    workflow: str
    steps: int


class UnreadSignals(NamedTuple):
    workflow: str
    runs: int
    signals: int
    # One of those runs.
    run_id: str


class Group(NamedTuple):
    """Runs that stopped for the same reason."""

    workflow: str
    step: str | None
    code: str | None
    runs: int
    # Whether only the newest runs were counted.
    may_be_more: bool = False

    def __str__(self) -> str:
        return (
            self.workflow
            + (f" at {self.step}" if self.step not in (None, self.workflow) else "")
            + (f" ({self.code})" if self.code else "")
        )

    @property
    def filters(self) -> list[str]:
        pairs = (("--workflow", self.workflow), ("--step", self.step), ("--code", self.code))
        return [word for flag, value in pairs if value for word in (flag, value)]


class Finding(NamedTuple):
    """`level` is problem, warning or note. `command` is what to run next, as the words after `durable`."""

    level: str
    message: str
    command: Sequence[str]


@dataclass
class DaemonHealth:
    now: int
    # Oldest first.
    engines: list[LiveEngine]

    @property
    def daemon_is_running(self) -> bool:
        return self.foremost is not None

    @property
    def is_healthy(self) -> bool:
        return self.foremost is not None and not self.is_stalled(self.foremost)

    @property
    def foremost(self) -> LiveEngine | None:
        """The engine whose daemon is "the daemon": the oldest of those that are doing best."""
        of_daemons = [each for each in self.engines if each.daemon_pid]
        return min(of_daemons, key=lambda each: (self.is_stalled(each), each.state != RUNNING), default=None)

    @property
    def state_of_work(self) -> str:
        """What has become of the steps that are stored as running."""
        if not self.engines:
            return "interrupted"
        return "stalled" if all(map(self.is_stalled, self.engines)) else "running"

    @property
    def notices(self) -> list[Finding]:
        """Why work is held up, if it is."""
        return [each for each in self.daemon_findings() if each.level == "problem"][:1]

    def is_stalled(self, engine: LiveEngine) -> bool:
        return self.now - engine.beat_at >= _SILENT

    def ago(self, time: int) -> str:
        return describe(max(self.now - time, 0))

    def daemon_findings(self) -> Iterator[Finding]:
        if not self.daemon_is_running:
            waiting = [
                f"; a waiting command (process {each.pid}) is working on its own runs"
                for each in self.engines
            ]
            yield Finding("problem", "no daemon is running" + "".join(waiting[:1]), ["daemon"])
        for engine in self.engines:
            if engine.daemon_pid and self.is_stalled(engine):
                message = (
                    f"an engine (process {engine.pid}) has made no progress for {self.ago(engine.beat_at)}; the "
                    "daemon's log says whether a step holds it up or the database cannot be written"
                )
                level = "warning" if self.is_healthy else "problem"
                yield Finding(level, message, ["runs", "list", "--status", "running"])


@dataclass
class Health(DaemonHealth):
    database: str
    size: int
    runs: dict[str, int]
    overdue: Overdue | None
    longest_step: RunningStep | None
    queues: list[QueueState]
    blocked: list[Group]
    # Within the last day.
    failures: list[Group]
    late_schedules: list[tuple[str, int]]
    # The first few runs that ended with steps not undone, and how many there are.
    not_undone: list[NotUndone]
    runs_not_undone: int
    # Of the runs that ended within the last day.
    unread_signals: Sequence[UnreadSignals] = ()
    # Each with the name of the target that the daemon does not have.
    schedules_without_target: Sequence[tuple[str, str]] = ()
    # The workflows that events or failures start, and that no engine has loaded.
    listeners_without_engine: Sequence[str] = ()

    def findings(self) -> Iterator[Finding]:
        yield from self.daemon_findings()
        yield from self._source_findings()
        yield from self._undo_findings()
        if (late := self.overdue) and self.now - late.since > LATE:
            message = f"run {late.run_id} of {late.workflow} has been due for {self.ago(late.since)}"
            if self.daemon_is_running and self._is_left_out(late.workflow):
                message += ": every daemon has --only, and none names that workflow"
            yield Finding("warning", message, ["runs", "inspect", late.run_id])
        if (step := self.longest_step) and self.now - step.since > _LONG_STEP:
            message = f"step {step.step} of run {step.run_id} has been running for {self.ago(step.since)}"
            yield Finding("note", message, ["runs", "inspect", step.run_id])
        for name, due_at in self.late_schedules:
            yield Finding(
                "warning", f"schedule {name} is {self.ago(due_at)} late", ["schedules", "inspect", name]
            )
        for name, target in self.schedules_without_target:
            message = f"schedule {name} skips every slot: {no_target(target)}"
            yield Finding("warning", message, ["schedules", "inspect", name])
        for name in self.listeners_without_engine if self.daemon_is_running else ():
            message = (
                f"events or failures still start runs of {name}, which no running engine has loaded; "
                "start its application or, if that is retired, remove the workflow"
            )
            yield Finding("warning", message, ["workflows", name, "--remove"])
        for queue in self.queues:
            if queue.paused:
                message = f"queue {queue.name} is paused, with {count_of(queue.waiting, 'step')} waiting"
                yield Finding("note", message, ["queues", "resume", queue.name])
        for unread in self.unread_signals:
            message = (
                f"{count_of(unread.runs, 'run')} of {unread.workflow} ended in the last day with "
                f'{count_of(unread.signals, "signal")} never read; with if_ended="new" those start a run afresh'
            )
            yield Finding("warning", message, ["runs", "inspect", unread.run_id])
        for status, groups, when, span in (
            ("blocked", self.blocked, "", []),
            ("failed", self.failures, " in the last day", ["--ended-since", "1d"]),
        ):
            for group in groups:
                message = (
                    f"{'at least ' * group.may_be_more}{count_of(group.runs, 'run')} {status}{when}: {group}"
                )
                yield Finding("warning", message, ["runs", "list", "--status", status, *group.filters, *span])

    def to_json(self) -> dict[str, Any]:
        def timed(record: Overdue | RunningStep | None) -> object:
            return record and {**record._asdict(), "since": iso(record.since)}

        engine = self.foremost
        return {
            "healthy": self.is_healthy,
            "daemon": {
                "running": self.daemon_is_running,
                "pid": engine and engine.daemon_pid,
                "host": engine and engine.host,
                "started_at": engine and iso(engine.started_at),
                "last_progress": engine and iso(engine.beat_at),
            },
            "engines": [each.to_json() for each in self.engines],
            "database": {"path": self.database, "size": self.size},
            "runs": self.runs,
            "oldest_overdue": timed(self.overdue),
            "longest_running_step": timed(self.longest_step),
            "queues": [queue._asdict() for queue in self.queues],
            "blocked": [group._asdict() for group in self.blocked],
            "recent_failures": [group._asdict() for group in self.failures],
            "late_schedules": [{"name": name, "due_at": iso(due_at)} for name, due_at in self.late_schedules],
            "not_undone": [run._asdict() for run in self.not_undone],
            "unread_signals": [each._asdict() for each in self.unread_signals],
            "findings": [
                {**each._asdict(), "command": shlex.join(["durable", *each.command])}
                for each in self.findings()
            ],
        }

    def _is_left_out(self, workflow: str) -> bool:
        return all(each.only and workflow not in each.only for each in self.engines if each.daemon_pid)

    def _undo_findings(self) -> Iterator[Finding]:
        for run in self.not_undone:
            message = f"run {run.run_id} of {run.workflow} could not undo {count_of(run.steps, 'step')}"
            yield Finding("problem", message, ["runs", "retry", run.run_id, "--undos"])
        if more := self.runs_not_undone - len(self.not_undone):
            message = f"{count_of(more, 'more run')} could not undo every step"
            yield Finding("problem", message, ["runs", "retry", "--undos"])

    def _source_findings(self) -> Iterator[Finding]:
        changes = {each.daemon_pid: each.changed_files for each in self.engines if each.changed_files}
        failures = {each.daemon_pid: each.failed_reload for each in self.engines if each.failed_reload}
        for pid, failed in failures.items():
            changes.pop(pid, None)
            message = (
                f"a reload failed {self.ago(failed.at)} ago, so daemon {pid} still runs the old code; "
                f"mend the cause, {_then_deploy(pid)}. The cause: {failed.reason}"
            )
            yield Finding("warning", message, ["check"])
        for pid, (first, *others) in changes.items():
            more = f" and {count_of(len(others), 'more file')}" if others else ""
            message = (
                f"the code or settings on disk are newer than those running ({first}{more}); check them, "
                f"{_then_deploy(pid)}"
            )
            yield Finding("note", message, ["check"])


def _then_deploy(daemon_pid: int | None) -> str:
    return f"then deploy with `systemctl reload durable` or `kill -HUP {daemon_pid}`"
