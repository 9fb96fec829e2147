"""What a client's ways of starting runs share: the inputs are checked, and the runs are stored all or none."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from durable_cli.actions import send
from durable_cli.actions.find import find_run
from durable_cli.client.arguments import StartOptions, has_fingerprint, new_runs
from durable_cli.client.calls import StartRuns
from durable_cli.client.framework import Write, about_runs
from durable_cli.client.link import Link
from durable_cli.model.problems import Conflict
from durable_cli.model.records.runs import Run
from durable_cli.model.traces import current_trace
from durable_cli.store import runs
from durable_cli.store.database import Transaction

if TYPE_CHECKING:
    from durable_cli.authoring.tasks import TaskOf
    from durable_cli.authoring.workflows import Workflow


def start_runs(
    link: Link,
    workflow: Workflow[Any, Any] | TaskOf[Any] | str,
    inputs: Iterable[tuple[str, Any]],
    options: StartOptions,
    id: str | None,
    signal: tuple[str, str, str | None] | None = None,
) -> tuple[list[Run[Any]], bool]:
    """Returns the runs, and whether the signal for the first of them, if there is one, is new."""
    target, with_id = link.target(workflow), [] if id is None else list(inputs)
    wanted = new_runs(target, with_id or inputs, options, id)
    if signal:
        wanted[0].signal_key = send.signal_key(signal[0], signal[2])
    call = StartRuns(wanted, signal)

    if traceparent := current_trace():  # so that a run's trace hangs from the request that started it
        for new in wanted:
            new.trace = traceparent

    def action(tx: Transaction, now: int) -> tuple[list[Run[Any]], bool]:
        try:
            return call.make(tx, now)
        except Conflict:
            stored = runs.fingerprint_of(tx, find_run(tx, wanted[0].id).seq)
            if not has_fingerprint(with_id[0][1], wanted[0].input, stored):
                raise
            return StartRuns([dataclasses.replace(wanted[0], fingerprint=stored)], signal).make(tx, now)

    subjects = about_runs([new.id for new in wanted])
    write = Write(call, action, subjects, create=True, is_first=id is None, can_join=True)
    started, is_new = link.write(write, options.get("connection"))
    for run in started:
        run.decode_output = target.decode_output
    return started, is_new
