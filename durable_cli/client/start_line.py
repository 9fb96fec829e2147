"""Group commit for starts: those that arrive during one transaction all go into the next, and share its sync."""

from __future__ import annotations

import asyncio
import contextlib
import os
import queue
import threading
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, TypeVar

from durable_cli.authoring.steps import BodyLoop
from durable_cli.client.group_start import Start, start_together
from durable_cli.client.session import Session
from durable_cli.model.records.runs import Run

_IDLE_SECONDS = 1.0

_Result = Run[Any] | BaseException | None
Awaited = asyncio.Future[Run[Any] | None]
# A thread waits at a queue, which costs it far less than a future would.
Outcome = queue.SimpleQueue[_Result] | Awaited
O = TypeVar("O", bound=Outcome)
_Waiting = tuple[Start, Outcome]


def can_tell(outcome: Outcome) -> bool:
    """No thread can reach the loop of a workflow's body."""
    return isinstance(outcome, queue.SimpleQueue) or not isinstance(outcome.get_loop(), BodyLoop)


def submit(session: Session, start: Start, outcome: Outcome) -> None:
    """`outcome` gets what `start_together` gives. A thread does the writing, for as long as there is any."""
    with _lock:
        if (line := _lines.get(session)) is None:
            line = queue.SimpleQueue()
            threading.Thread(target=_write, args=[session, line], name="durable-starts", daemon=True).start()
            _lines[session] = line
        line.put((start, outcome))


def make(session: Session, group: Sequence[tuple[Start, O]]) -> list[tuple[Start, O, _Result]]:
    """Make those starts that are still wanted, and give each with what has come of it."""
    group = [(start, outcome) for start, outcome in group if not _is_cancelled(outcome)]
    results: Sequence[_Result]
    try:
        results = start_together(session, [start for start, _ in group])
    except BaseException as error:
        results = [error] * len(group)
    return [(*each, result) for each, result in zip(group, results, strict=True)]


def settle(outcomes: Sequence[tuple[Awaited, _Result]]) -> None:
    """Call on their loop."""
    for outcome, result in outcomes:
        if outcome.cancelled():
            continue
        if isinstance(result, BaseException):
            outcome.set_exception(result)
        else:
            outcome.set_result(result)


def _write(session: Session, line: queue.SimpleQueue[_Waiting]) -> None:
    while group := _next_group(session, line):
        session.has_crowd = len(group) > 1
        # A loop is called once for all its tasks, since that costs as much as the rest of a start.
        by_loop = defaultdict(list)
        for _, outcome, result in make(session, group):
            if isinstance(outcome, queue.SimpleQueue):
                outcome.put(result)
            else:
                by_loop[outcome.get_loop()].append((outcome, result))
        for loop, its_own in by_loop.items():
            with contextlib.suppress(RuntimeError):  # it has closed
                loop.call_soon_threadsafe(settle, its_own)


def _is_cancelled(outcome: Outcome) -> bool:
    return isinstance(outcome, asyncio.Future) and outcome.cancelled()


def _next_group(session: Session, line: queue.SimpleQueue[_Waiting]) -> list[_Waiting]:
    try:
        first = [line.get(timeout=_IDLE_SECONDS)]
    except queue.Empty:
        with _lock:
            if line.empty():
                del _lines[session]
                return []
        first = []
    return first + [line.get() for _ in range(line.qsize())]


def _forget_lines() -> None:
    """A forked child has none of the threads."""
    global _lock
    _lock = threading.Lock()
    _lines.clear()


_lock = threading.Lock()
_lines: dict[Session, queue.SimpleQueue[_Waiting]] = {}
os.register_at_fork(after_in_child=_forget_lines)
