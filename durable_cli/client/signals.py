"""Finds out what has become of a signal. The caller does the sleeping."""

from __future__ import annotations

import time
from collections.abc import Iterator

from durable_cli.actions.find import find_run
from durable_cli.actions.send import signal_key
from durable_cli.client.session import Session
from durable_cli.client.waiting import pause_after
from durable_cli.model.problems import DurableError
from durable_cli.model.records.requests import SET_ASIDE, UNREAD
from durable_cli.model.records.runs import AT_REST, Status
from durable_cli.model.times import Duration, to_millis
from durable_cli.store import inbox, listing, runs
from durable_cli.store.database import Transaction


class SentSignal:
    """`status` is taken, unread or set_aside. `problem` says why it was not taken, where that is known."""

    def __init__(self, session: Session, run_id: str, name: str, key: str) -> None:
        self._session, self._run_id, self._name = session, run_id, name
        self._key = signal_key(name, key) or ""
        self.status: str = UNREAD
        self.problem: str | None = None

    def pauses(self, timeout: Duration) -> Iterator[float]:
        """Yields the seconds to sleep, for as long as the run may be about to read it."""
        started = time.monotonic()
        while True:
            try:
                self.status, self.problem = self._session.read(self._look)
            except DurableError as error:  # its sender would take that for a refusal, and send it again
                self.problem = f"it is stored, but what has become of it is not known: {error.message}"
            waited = time.monotonic() - started
            if self.status != UNREAD or self.problem or waited * 1000 >= to_millis(timeout):
                return
            yield pause_after(self._session, waited)

    def _look(self, tx: Transaction) -> tuple[str, str | None]:
        head = runs.acting_for(tx, find_run(tx, self._run_id))
        # With no row, it was an earlier run of the id that had it.
        state, problem = inbox.fate_of(tx, head.seq, self._key) or (None, None)
        if state not in (UNREAD, SET_ASIDE):
            return "taken", None
        run = listing.brief(tx, [head.id])[head.id]
        awaited = sorted({wait.name for wait in run.waiting_on if wait.kind == "signal"})
        if state == UNREAD and run.status in AT_REST:
            problem = f"the run is {run.status}"
        elif state == UNREAD and run.status == Status.SUSPENDED and awaited and self._name not in awaited:
            problem = f"the run waits for signal {' or '.join(awaited)}, and not for {self._name}"
        return state, problem
