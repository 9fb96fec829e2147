"""What a retry has kept of agents' calls and of the decisions about them, and the body has not yet asked for again."""

from __future__ import annotations

import asyncio
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, cast

from durable_cli.contrib.pydantic_ai.identity import APPROVAL_PREFIX, REFUSED
from durable_cli.model.formats.documents import loads
from durable_cli.model.formats.envelopes import plain_text
from durable_cli.model.records.operations import TIMEOUT, Kind, Operation, State
from durable_cli.replay.core import RunCore
from durable_cli.replay.journal import Journal
from durable_cli.replay.loop import RunLoop

_of_journals: weakref.WeakKeyDictionary[Journal, Spares] = weakref.WeakKeyDictionary()


class SpareCall(NamedTuple):
    op: Operation
    # The id that the model gave it, if it is a tool's.
    id: str | None


class Spares:
    def __init__(self, journal: Journal) -> None:
        assert journal.spare is not None
        # It shrinks as the body asks.
        self._left = journal.spare.left
        self._dropped = journal.dropped_names
        self._texts = journal.texts
        self.changed = journal.scope.changed
        # Of the journal, at the retry.
        self.last_number = journal.scope.last_number
        self._calls: defaultdict[tuple[str, int], list[SpareCall]] = defaultdict(list)
        # By the name of the request, or else by the id of the call.
        self.denials: defaultdict[str, list[Operation]] = defaultdict(list)
        kept = {op.number: op for op in self._left if not op.superseded}
        for op in kept.values():
            if op.kind == Kind.STEP and '"agent_run"' in (text := journal.input_of(op)):
                self._note_call(op, _field(_data(text), "call"))
            for name in _denied_by(op, kept.get(op.number + 1), journal):
                self.denials[name].append(op)

    def calls(self, agent_run: str | None, turn: int) -> list[SpareCall]:
        return [each for each in self._calls.get((agent_run or "", turn), ()) if each.op in self._left]

    def has(self, name: str) -> bool:
        """Whether a step or child of that name is left, or has been dropped so that it is done afresh."""
        return name in self._dropped or any(op.name == name for op in self._left)

    def refused_before(self, answer: Operation) -> list[str]:
        """The ids of the calls whose refusal the model had been told of when it gave this."""
        return _field(_data(self._texts.read(answer.output or "null", answer.name)), REFUSED) or []

    def denial(self, *names: str) -> Operation | None:
        return next((op for name in names for op in self.denials.get(name, ()) if op in self._left), None)

    def outcome_after(self, number: int, branch: str) -> Operation | None:
        """A step or a wait that was completed later, by the task of `branch` or one above it."""
        later = (op for op in self._left if op.number > number and op.kind in (Kind.STEP, Kind.RECEIVE))
        done = (op for op in later if op.status == State.COMPLETED and not (op.superseded or op.role))
        return next((op for op in done if op.branch is not None and branch.startswith(op.branch)), None)

    def _note_call(self, op: Operation, call: Any) -> None:
        agent_run, turn = _field(call, "agent_run"), _field(call, "turn")
        if isinstance(agent_run, str) and isinstance(turn, int):
            self._calls[agent_run, turn].append(SpareCall(op, call.get("id")))


def running_core() -> RunCore:
    return cast(RunCore, cast(RunLoop, asyncio.get_running_loop()).host)


def current_spares() -> Spares | None:
    """None unless a retry has left some. A call that begins in a replay may go on to new work, so there too."""
    journal = running_core().journal
    if journal.spare is None or not journal.spare.left:
        return None
    if journal not in _of_journals:
        _of_journals[journal] = Spares(journal)
    return _of_journals[journal]


def _denied_by(op: Operation, following: Operation | None, journal: Journal) -> Iterable[str]:
    is_wait = op.kind == Kind.RECEIVE
    is_approval = is_wait and op.name.startswith(APPROVAL_PREFIX)
    if op.status != State.COMPLETED:
        # A wait's time-out is asked for straight after it.
        timer = following and (following.kind, following.name, following.status)
        return [op.name] if is_approval and timer == (Kind.TIMER, TIMEOUT, State.COMPLETED) else []
    if not (is_wait or (op.kind == Kind.STEP and ".ask." in op.name)):
        return []
    answer = _data(journal.texts.read(op.output or "null", op.name))
    if is_approval and _field(_field(answer, "data"), "approved") is False:
        return [op.name]
    # The library's own form, as a signal, as a request's data, or from a handler that answered at once.
    forms = answer, _field(answer, "data"), _field(answer, "answer")
    return [id for results in forms for id in _denied_in(_field(results, "approvals"))]


def _denied_in(approvals: Any) -> Iterator[str]:
    for id, verdict in approvals.items() if isinstance(approvals, dict) else ():
        if verdict is False or _field(verdict, "kind") == "tool-denied":
            yield id


def _data(text: str) -> Any:
    return loads(plain_text(text))


def _field(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else None
