"""One look at the database for all the runs that an event loop's tasks are waiting for.

A server may hold thousands of such waits. It is made of callbacks, since other code on the loop may cancel any task.
"""

from __future__ import annotations

import asyncio
import contextvars
import heapq
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from durable_cli.actions.find import own_id
from durable_cli.client.arguments import id_of
from durable_cli.client.reading import current, goes_on_under_former_id
from durable_cli.client.session import Session
from durable_cli.client.waiting import not_ended, pause_after
from durable_cli.model.problems import DurableError
from durable_cli.model.records.runs import Run
from durable_cli.model.times import SECOND, Duration, to_millis
from durable_cli.store import listing
from durable_cli.store.database import Transaction

if TYPE_CHECKING:
    from durable_cli.client.in_place import InPlace

# The event loop's timers are no finer than this, and a shorter sleep would only spin.
SHORTEST_PAUSE = 0.001
_LOOKED_AT_AT_ONCE = 1000
# For each that is still not at rest, so that looking in vain takes only a small share of the time, however many wait.
_REST_FOR_EACH = 0.00003


@dataclass(slots=True)
class _Wait:
    run: Run[Any] | str
    since: float
    limit: float
    gives_up: Callable[[], bool]
    outcome: asyncio.Future[Run[Any]]
    seen: object = None


_Found = dict[int, Run[Any] | DurableError]


def at_rest(
    session: Session,
    run: Run[Any] | str,
    timeout: Duration | None,
    gives_up: Callable[[], bool] = bool,
    in_place: InPlace | None = None,
) -> asyncio.Future[Run[Any]]:
    """The run once it has ended or is blocked. `TimeoutError` if the time is up, or it `gives_up`, before that."""
    id_of(run)
    loop, limit = asyncio.get_running_loop(), math.inf if timeout is None else to_millis(timeout) / SECOND
    if not (watch := _watches.get((loop, session))):
        watch = _watches[loop, session] = _Watch(loop, session, in_place)
    now = loop.time()
    watch.add(wait := _Wait(run, now, limit, gives_up, loop.create_future()))
    return wait.outcome


class _Watch:
    def __init__(self, loop: asyncio.AbstractEventLoop, session: Session, in_place: InPlace | None) -> None:
        self._loop, self._session, self._in_place = loop, session, in_place
        # A heap, by when each is to be looked at.
        self._waits: list[tuple[float, int, _Wait]] = []
        self._order = itertools.count()
        self._timer: asyncio.TimerHandle | None = None
        self._is_looking = False
        self._rests_until = -math.inf
        # Not that of whichever task came first, which may be a step's.
        self._context = contextvars.Context()
        for key in [key for key in list(_watches) if key[0].is_closed()]:
            _watches.pop(key, None)

    def add(self, wait: _Wait) -> None:
        heapq.heappush(self._waits, (wait.since, next(self._order), wait))
        if not self._is_looking and self._waits[0][-1] is wait:
            self._plan()

    def _plan(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._waits:
            when = max(self._waits[0][0], self._rests_until)
            self._timer = self._loop.call_at(when, self._look, context=self._context)
        else:
            del _watches[self._loop, self._session]

    def _look(self) -> None:
        due, now = list[_Wait](), self._loop.time() + SHORTEST_PAUSE
        while self._waits and self._waits[0][0] <= now and len(due) < _LOOKED_AT_AT_ONCE:
            if not (wait := heapq.heappop(self._waits)[-1]).outcome.done():
                due.append(wait)
        if not due:
            self._plan()
            return
        self._is_looking = True
        try:
            looking = self._read_soon(due)
        except Exception as refusal:  # a body's loop has no threads, and an executor may have been shut down
            looking = self._loop.create_future()
            looking.set_exception(refusal)
        looking.add_done_callback(lambda done: self._settle(due, done))

    def _read_soon(self, due: Sequence[_Wait]) -> asyncio.Future[_Found]:
        if self._in_place:
            return self._in_place.read(lambda session: _read(session, due), self._session)
        return self._loop.run_in_executor(None, _read, self._session, due)

    def _settle(self, due: Sequence[_Wait], looking: asyncio.Future[_Found]) -> None:
        now, waiting = self._loop.time(), len(self._waits)
        for index, wait in enumerate(due):
            found, waited = looking.exception() or looking.result().get(index), now - wait.since
            if wait.outcome.done():
                continue
            if isinstance(found, Run):
                wait.outcome.set_result(found)
            elif found or waited >= wait.limit or wait.gives_up():
                wait.outcome.set_exception(
                    found or not_ended(id_of(wait.run), round(min(waited, wait.limit) * SECOND))
                )
            else:
                heapq.heappush(
                    self._waits, (now + pause_after(self._session, waited), next(self._order), wait)
                )
        self._rests_until = now + max(SHORTEST_PAUSE, (len(self._waits) - waiting) * _REST_FOR_EACH)
        self._is_looking = False
        self._plan()


def _read(session: Session, due: Sequence[_Wait]) -> _Found:
    stamp = session.change_stamp()
    wanted = {index: wait.run for index, wait in enumerate(due) if wait.seen != stamp}
    found = session.read(_resting, wanted) if wanted else {}
    for wait in due:
        wait.seen = stamp
    return found


def _resting(tx: Transaction, wanted: dict[int, Run[Any] | str]) -> _Found:
    live = listing.live_runs(tx, [id_of(run) for run in wanted.values()])

    def is_live(run: Run[Any] | str) -> bool:
        if isinstance(run, str):
            return run in live
        return live.get(run.run_id) == run.seq or own_id(tx, run) in live

    found = _fetch(tx, {index: run for index, run in wanted.items() if not is_live(run)})
    return {
        index: each
        for index, each in found.items()
        if not (isinstance(each, Run) and goes_on_under_former_id(wanted[index], each))
    }


def _fetch(tx: Transaction, wanted: dict[int, Run[Any] | str]) -> _Found:
    """A run that is not there fails only its own wait."""
    try:
        return dict(zip(wanted, current(tx, list(wanted.values())) if wanted else (), strict=True))
    except DurableError as error:
        if len(wanted) == 1:
            return dict.fromkeys(wanted, error)
    return {index: _fetch(tx, {index: run})[index] for index, run in wanted.items()}


_watches: dict[tuple[asyncio.AbstractEventLoop, Session], _Watch] = {}
