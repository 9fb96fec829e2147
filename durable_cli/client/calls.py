"""A client's writes as plain data, so that one which waits for the application's commit can outlive its process.

Their arguments have been checked. Their names and fields are stored in the application's database.
"""

from __future__ import annotations

import dataclasses
import functools
import json
from collections.abc import Sequence
from typing import Any, NamedTuple, get_args

from durable_cli.actions import schedules, send, start
from durable_cli.actions.cancel import cancel
from durable_cli.actions.find import find_own, find_run
from durable_cli.actions.retry import retry
from durable_cli.actions.retrying.plans import RetryOptions
from durable_cli.model.formats.documents import MAX_VALUE_SIZE, compact
from durable_cli.model.records.runs import NewRun, Run
from durable_cli.model.scheduling.schedules import Schedule, Spec
from durable_cli.store.database import Transaction
from durable_cli.store.runs import taken


class StartRuns(NamedTuple):
    runs: Sequence[NewRun]
    # For the first of them: its name, its text and its key.
    signal: tuple[str, str, str | None] | None = None
    # Only in an outbox: whether its id was taken already, by a run that the caller's code took for the same.
    is_repeat: bool = False

    def make(self, tx: Transaction, now: int) -> tuple[list[Run[Any]], bool]:
        """The runs, and whether the signal is new."""
        started = start.start(tx, now, self.runs)
        if self.signal is None:
            return started, False
        first = self.runs[0]
        return started, send.signal(tx, now, find_run(tx, first.id), *self.signal, renews=first.renews)


class SendSignal(NamedTuple):
    id: str
    name: str
    text: str
    key: str | None

    def make(self, tx: Transaction, now: int) -> bool:
        return send.signal(tx, now, find_run(tx, self.id), self.name, self.text, self.key)


class Publish(NamedTuple):
    name: str
    text: str
    key: str | None

    def make(self, tx: Transaction, now: int) -> bool:
        return send.publish(tx, now, *self)


class CancelRun(NamedTuple):
    id: str
    seq: int | None
    force: bool

    def make(self, tx: Transaction, now: int) -> None:
        cancel(tx, now, find_own(tx, self.id, self.seq), force=self.force)


class RetryRun(NamedTuple):
    id: str
    seq: int | None
    from_step: int | str | None
    changed: str | None
    undos: bool
    force: bool

    def make(self, tx: Transaction, now: int) -> None:
        options = RetryOptions(self.from_step, self.changed, self.undos, self.force)
        retry(tx, now, find_own(tx, self.id, self.seq), options)


class AddSchedule(NamedTuple):
    spec: Sequence[str]

    def make(self, tx: Transaction, now: int) -> Schedule:
        return schedules.add(tx, now, Spec(*self.spec))


class PauseSchedule(NamedTuple):
    name: str
    paused: bool

    def make(self, tx: Transaction, now: int) -> Schedule:
        return schedules.set_paused(tx, now, self.name, paused=self.paused)


class RemoveSchedule(NamedTuple):
    name: str

    def make(self, tx: Transaction, now: int) -> None:
        schedules.remove(tx, now, self.name)


class TriggerSchedule(NamedTuple):
    name: str
    id: str

    def make(self, tx: Transaction, now: int) -> str:
        return schedules.trigger(tx, now, self.name, self.id)


Call = (
    StartRuns
    | SendSignal
    | Publish
    | CancelRun
    | RetryRun
    | AddSchedule
    | PauseSchedule
    | RemoveSchedule
    | TriggerSchedule
)
_KINDS = {kind.__name__: kind for kind in get_args(Call)}


def as_found(tx: Transaction, call: Call) -> Call:
    """The call with what its recovery will need to know, if it turns out to be accepted. Ask before it is made."""
    if isinstance(call, StartRuns) and (chosen := [run.id for run in call.runs if run.same_input]):
        return call._replace(is_repeat=bool(taken(tx, chosen)))
    return call


def dump_call(call: Call) -> str:
    fields = call._asdict()
    if isinstance(call, StartRuns):
        fields["runs"] = [_fields_of(run) for run in call.runs]
    return compact({"call": type(call).__name__, **fields})


def make_stored_call(text: str, tx: Transaction, now: int) -> None:
    fields = json.loads(text)
    kind = _KINDS[fields.pop("call")]
    if kind is StartRuns:
        takes_any_input = bool(fields["signal"] or fields.get("is_repeat"))
        fields["runs"] = [_new_run(tx, each, takes_any_input=takes_any_input) for each in fields["runs"]]
    kind(**fields).make(tx, now)


def _fields_of(run: NewRun) -> dict[str, Any]:
    fields = {field.name: getattr(run, field.name) for field in dataclasses.fields(run)}
    return fields | {"same_input": run.same_input is not None}


def _new_run(tx: Transaction, fields: dict[str, Any], *, takes_any_input: bool) -> NewRun:
    """The caller's code is not at hand, so a repeated start is told from a conflict as for a start by name.

    That may refuse an input which the code takes for the same. So the code's word at the call holds, and no signal
    is lost over the question.
    """
    from durable_cli.client.targets import stored_target  # which imports pydantic

    has_chosen_id = fields.pop("same_input")
    run = NewRun(**fields)
    if takes_any_input:
        run.same_input = lambda *_: True
    elif has_chosen_id:
        target = stored_target(tx, run.workflow, MAX_VALUE_SIZE)
        run.same_input = functools.partial(target.same_input, given=None)
    return run
