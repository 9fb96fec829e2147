"""The runs that today's code would block or fail, grouped by cause."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from durable_cli.model.problems import InvalidValue
from durable_cli.model.records.failures import ErrorInfo
from durable_cli.model.records.runs import Block, Claim

_MOST_IDS = 20


@dataclass
class Cause:
    workflow: str
    version: int | None
    # That of the first run. The others may differ in their arguments.
    error: ErrorInfo
    count: int = 0
    run_ids: list[str] = field(default_factory=list)

    @property
    def fate(self) -> str:
        return "fail" if self.error.code == InvalidValue.code else "block"

    @property
    def ways_out(self) -> list[str]:
        retry = (
            f"durable check --block; durable runs retry --workflow {self.workflow} --code {self.error.code}"
        )
        keep = f"keep the old code as version {self.version or 1}, and give the new code a higher version="
        if self.error.code == Block.UNKNOWN_WORKFLOW:
            return [
                "keep that code loaded until its runs have ended",
                f"or, if it has been renamed, keep its old name with @workflow(name={self.workflow!r})",
                f"or, if only that version has gone, deploy, and move them on with: {retry}",
            ]
        if self.error.code == Block.UNREADABLE:
            return ["let the type take the stored value, such as by giving new fields defaults", f"or {keep}"]
        if self.error.code == InvalidValue.code:
            return [
                "let the type take the input",
                "or cancel these runs, and start them with inputs that fit",
            ]
        if self.error.code == Block.STUCK:
            return ["correct the body at that line"]
        if self.error.details.get("renamed"):
            return [
                "keep the old name with name=, or the old call behind ctx.patched",
                f"or run the new one with: {retry} --changed redo",
            ]
        choice = " --changed keep|redo" if self.error.details.get("changed_arguments") else ""
        choice = " --changed redo" if self.error.details.get("changed_answer") else choice
        return [
            'put the edit behind `if ctx.patched("NAME"):`',
            f"or {keep}",
            f"or deploy, and move them to the new code with: {retry}{choice}",
        ]

    def to_json(self) -> dict[str, Any]:
        details = {name: self.error.details.get(name) for name in ("recorded", "requested", "location")}
        facts = {"workflow": self.workflow, "version": self.version, "code": self.error.code}
        runs = {"count": self.count, "run_ids": self.run_ids}
        return {**facts, "message": self.error.message, **details, **runs, "ways_out": self.ways_out}


def count_runs(causes: Iterable[Cause], fate: str) -> int:
    return sum(cause.count for cause in causes if cause.fate == fate)


class Causes:
    """Its size depends on the number of causes, not of runs."""

    def __init__(self) -> None:
        self._by_key: dict[object, Cause] = {}

    def add(self, run: Claim, error: ErrorInfo) -> None:
        key = (run.workflow, run.version, error.details.get("cause"), error.details.get("location"))
        cause = self._by_key.setdefault(key, Cause(run.workflow, run.version, error))
        cause.count += 1
        if cause.count <= _MOST_IDS:
            cause.run_ids.append(run.id)

    def commonest_first(self) -> list[Cause]:
        return sorted(self._by_key.values(), key=lambda cause: -cause.count)
