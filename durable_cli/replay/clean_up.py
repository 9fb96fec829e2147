"""The clean-up that a workflow's own code does in `except` and `finally`, as its run ends.

Where a task's clean-up after being cancelled fails, that counts as an undo that failed. asyncio would drop the
error, or the cancel would hide it, and nobody would hear that a refund was never made.
"""

from __future__ import annotations

import asyncio
import itertools
from collections.abc import Iterator

from durable_cli.model.records.failures import ErrorInfo, is_a
from durable_cli.model.records.operations import Kind, State
from durable_cli.replay.core import RunCore
from durable_cli.replay.retry_scope import error_of, first_member, is_unwinding


class CleanUp:
    def __init__(self, core: RunCore) -> None:
        self._trace = core.trace
        # A line for each error, by the failed operations that it stems from, or else by that line.
        self._failures: dict[tuple[int, ...] | str, str] = {}

    @property
    def problems(self) -> list[str]:
        return list(self._failures.values())

    @property
    def failed_operations(self) -> list[int] | None:
        """None unless it has failed."""
        numbers = {number for key in self._failures if isinstance(key, tuple) for number in key}
        return sorted(numbers) if self._failures else None

    def branches(self) -> set[str]:
        """Those of the tasks that have asked for work as they were cancelled, and of the tasks above them."""
        return {
            branch
            for request, error, _ in self._trace.handling
            if is_a(error, asyncio.CancelledError)
            for branch in itertools.accumulate(f"{part}." for part in request.branch.split("."))
        }

    def note(self, error: BaseException, since: int) -> None:
        """An error that has left a task which was cancelled in that turn. An earlier failure is not the clean-up's."""
        first, sources = first_member(error), self._trace.sources_behind(error)
        later = [source for source in sources if source.position > since]
        if is_a(first, Exception) and (later or not sources):
            where = f" in {later[0].name}" if later else ""
            line = f"the clean-up failed{where}: {ErrorInfo.capture(first)}"
            self._failures.setdefault(tuple(source.number for source in later) or line, line)

    def note_dropped_errors(self, since: int) -> None:
        """As it is cancelled, `gather` or `wait_for` may drop the error of a task that it waits for."""
        for request, error, task in self._trace.handling:
            is_part_of_end = is_unwinding(error) and (request.op.turn or 0) >= since
            if is_part_of_end and task and task.done() and (failure := error_of(task)) is not None:
                self.note(failure, since)

    def cut_off(self, cancelled_in: int) -> Iterator[str]:
        """Such work may be a refund or a second try at paying, so it is only named."""
        for request, error, _ in self._trace.handling:
            op = request.op
            is_unfinished = op.kind == Kind.STEP and op.status != State.COMPLETED
            if is_unfinished and (request.abandoned_in or 0) >= cancelled_in > (op.turn or 0):
                yield f"cut off as it handled {ErrorInfo.capture(error).type}: step {op.number} ({op.name})"
