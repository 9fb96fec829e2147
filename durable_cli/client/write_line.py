"""Group commit for clients: the writes that arrive during one transaction all go into the next, and share its sync."""

from __future__ import annotations

import asyncio
import contextlib
import os
import queue
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from durable_cli.authoring.steps import BodyLoop
from durable_cli.client.group_start import Start, start_together
from durable_cli.client.group_write import Action, write_together
from durable_cli.client.session import Session

_IDLE_SECONDS = 1.0
_THREAD_NAME = "durable-writes"

Job = Start | Action
# A thread waits at a queue, which costs it far less than a future would.
Outcome = queue.SimpleQueue[Any] | asyncio.Future[Any]
O = TypeVar("O", bound=Outcome)
J = TypeVar("J", bound=Job)
_Line = queue.SimpleQueue[tuple[Job, Outcome]]


def can_tell(outcome: Outcome) -> bool:
    """No thread can reach the loop of a workflow's body."""
    return isinstance(outcome, queue.SimpleQueue) or not isinstance(outcome.get_loop(), BodyLoop)


def submit(session: Session, job: Job, outcome: Outcome) -> None:
    """`outcome` gets what `make` gives. A thread does the writing, for as long as there is any."""
    if not _join_line(session, job, outcome):
        _make_and_tell(session, [(job, outcome)])


def make(session: Session, group: Sequence[tuple[Job, O]]) -> list[tuple[Job, O, Any]]:
    """Do the jobs that are still wanted. Gives each with its result or its exception."""
    wanted = [(job, outcome) for job, outcome in group if not _is_cancelled(outcome)]
    starts = [(job, outcome) for job, outcome in wanted if isinstance(job, Start)]
    actions = [(job, outcome) for job, outcome in wanted if not isinstance(job, Start)]
    return _make_all(session, start_together, starts) + _make_all(session, write_together, actions)


def settle(outcomes: Sequence[tuple[asyncio.Future[Any], Any]]) -> None:
    """Call on their loop."""
    for outcome, result in outcomes:
        if outcome.cancelled():
            continue
        if isinstance(result, BaseException):
            outcome.set_exception(result)
        else:
            outcome.set_result(result)


def _make_all(
    session: Session, together: Callable[[Session, list[J]], Sequence[Any]], group: Sequence[tuple[J, O]]
) -> list[tuple[Job, O, Any]]:
    try:
        results = together(session, [job for job, _ in group]) if group else []
    except BaseException as error:
        results = [error] * len(group)
    return [(*each, result) for each, result in zip(group, results, strict=True)]


def _join_line(session: Session, job: Job, outcome: Outcome) -> bool:
    """False if no thread would come to it. A finalizer may run on the line's own, or when the others have stopped."""
    if sys.is_finalizing() or threading.current_thread().name == _THREAD_NAME:
        return False
    with _lock:
        if (line := _lines.get(session)) is None:
            line = queue.SimpleQueue()
            try:
                threading.Thread(target=_write, args=[session, line], name=_THREAD_NAME, daemon=True).start()
            except RuntimeError:  # at the system's limit, or in an `atexit` function on Python 3.12
                return False
            _lines[session] = line
        line.put((job, outcome))
    return True


def _write(session: Session, line: _Line) -> None:
    while group := _next_group(session, line):
        session.has_crowd = len(group) > 1
        _make_and_tell(session, group)


def _make_and_tell(session: Session, group: Sequence[tuple[Job, Outcome]]) -> None:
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


def _next_group(session: Session, line: _Line) -> list[tuple[Job, Outcome]]:
    try:
        first = [line.get(timeout=_IDLE_SECONDS)]
    except queue.Empty:
        with _lock:
            if line.empty():
                del _lines[session]
                session.has_crowd = False
                return []
        first = []
    return first + [line.get() for _ in range(line.qsize())]


def _forget_lines() -> None:
    """A forked child has none of the threads."""
    global _lock
    _lock = threading.Lock()
    _lines.clear()


_lock = threading.Lock()
_lines: dict[Session, _Line] = {}
os.register_at_fork(after_in_child=_forget_lines)
