"""Starts the runs of many callers with one sync of the disk."""

from __future__ import annotations

import contextlib
import contextvars
import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from durable_cli.actions.start import start
from durable_cli.client.arguments import StartOptions, new_runs
from durable_cli.client.session import Session
from durable_cli.client.targets import Target, find_target
from durable_cli.model.problems import Conflict
from durable_cli.model.records.runs import NewRun, Run
from durable_cli.model.traces import current_trace
from durable_cli.store.database import Transaction
from durable_cli.store.errors import LockedOut


@dataclass(slots=True)
class Start:
    workflow: Any
    input: Any
    id: str | None
    options: StartOptions
    # The caller's, which has its trace and whatever the input's validators and defaults may read.
    context: contextvars.Context = field(default_factory=contextvars.copy_context)
    _new: NewRun | None = None

    def check(self, target: Target) -> NewRun:
        """Only the first call runs the input's validators."""
        if self._new is None:
            [new] = self.context.run(new_runs, target, [("the input", self.input)], self.options, self.id)
            new.trace, self._new = self.context.run(current_trace), new
        return self._new


def start_together(session: Session, starts: Sequence[Start]) -> list[Run[Any] | Exception | None]:
    """Each one's run, or why it was refused. None for one with a contested id, which has to be made by itself."""
    target_of = functools.cache(functools.partial(find_target, session))
    outcomes: list[Run[Any] | Exception | None] = [None] * len(starts)
    by_id: dict[str, tuple[int, NewRun]] = {}
    for index, each in enumerate(starts):
        try:
            new = each.check(target_of(each.workflow))
        except Exception as error:  # a wrong argument may raise anything
            outcomes[index] = error
        else:
            by_id.setdefault(new.id, (index, new))

    for run in _store(session, [new for _, new in by_id.values()]):
        index = by_id[run.run_id][0]
        run.decode_output, outcomes[index] = target_of(starts[index].workflow).decode_output, run
    return outcomes


def _store(session: Session, wanted: Sequence[NewRun]) -> list[Run[Any]]:
    """All of them, or if another run or an open transaction has a chosen id, those whose id was not chosen."""
    unnamed = [new for new in wanted if not new.same_input]

    def without_waiting(tx: Transaction, now: int) -> list[Run[Any]]:
        tx.stop_waiting_for_locks()
        return start(tx, now, wanted)

    if len(unnamed) < len(wanted):
        with contextlib.suppress(Conflict, LockedOut):
            return session.write(without_waiting, create=True)
    return session.write(lambda tx, now: start(tx, now, unnamed), create=True) if unnamed else []
