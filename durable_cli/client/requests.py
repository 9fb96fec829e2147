"""Sends a request and waits for its reply. The caller does the sleeping, so sync and async share this."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Any

from durable_cli.actions import request as actions
from durable_cli.actions.find import find_run
from durable_cli.client.session import Session
from durable_cli.client.sharing import write_with_others
from durable_cli.client.waiting import pause_after
from durable_cli.model.errors import Refused, RequestTimeout, RunEnded
from durable_cli.model.problems import InvalidValue
from durable_cli.model.records.failures import ErrorInfo
from durable_cli.model.records.requests import ANSWERED, LEFT_BEHIND, READ, REFUSED, SET_ASIDE, UNREAD, Sent
from durable_cli.model.records.runs import ENDED, Status
from durable_cli.model.times import SECOND, Duration, describe, positive_millis
from durable_cli.store import requests, runs
from durable_cli.store.database import Transaction
from durable_cli.store.errors import StoreUnavailable

# Engines read no request from its deadline on, by a clock that may be a little behind this one.
_MARGIN = 20
# For an engine that has the request in memory to say whether it was read.
_WAIT_FOR_ENGINE = 2 * SECOND


class PendingRequest:
    reply_text: str

    def __init__(
        self,
        session: Session,
        run_id: str,
        name: str,
        text: str,
        key: str | None,
        timeout: Duration,
        hint: Any = Any,
    ) -> None:
        self._session, self._run_id, self._name, self._text, self._hint = session, run_id, name, text, hint
        self._timeout = positive_millis(timeout, "timeout")
        self._deadline = session.clock() + self._timeout
        self.late_at = self._deadline + _MARGIN
        self._key = requests.key_for(name, key, self._deadline)
        self._has_asked_engine = False
        self._send()

    @property
    def reply(self) -> Any:
        from durable_cli.model.values import (
            codec_for,
        )  # pydantic, which commands that only read can do without

        return codec_for(self._hint, f"the reply to request {self._name}").read(self.reply_text, "it")

    def pauses(self) -> Iterator[float]:
        """Yields the seconds to sleep until there is a reply. Raises if there will be none."""
        started, seen = time.monotonic(), None
        while True:
            try:
                if (stamp := self._session.change_stamp()) != seen or self._session.clock() >= self.late_at:
                    if self.is_answered():
                        return
                    seen = stamp
            except StoreUnavailable as error:  # which would tell the sender that nothing was changed
                if self._session.clock() >= self.late_at:
                    raise self._timed_out(f"was sent it, and may act on it; {error.message}") from error
            yield pause_after(self._session, time.monotonic() - started)

    def is_answered(self) -> bool:
        now = self._session.clock()
        run, sent = self._session.read(self._look)
        if run.covered_by:
            self._ask_execution(run, sent)
        elif sent is None or sent.is_withdrawn:
            self._after_withdrawal(run, now)
        elif sent.state == ANSWERED:
            self.reply_text = sent.reply or "null"
            return True
        elif sent.state == REFUSED:
            error = ErrorInfo.loads(sent.reply or "")
            raise Refused(error.message, error.code)
        elif sent.problem == LEFT_BEHIND:
            raise RunEnded(
                f"run {run.id} has read the request, and has continued as new without a reply",
                "it may have acted on it, so look at the run before you send it under a new key",
            )
        elif sent.state == SET_ASIDE:
            raise Refused(f"request {self._name} was refused: {sent.problem}", InvalidValue.code)
        elif sent.state == READ and run.status in ENDED:
            raise actions.unanswered(run, was_read=True)
        elif sent.state == UNREAD and (run.status in ENDED or now >= self.late_at):
            self._withdraw(run, sent, now)
        elif now >= self.late_at:
            raise self._timed_out(
                "has read it, and may still act on it; to get a late reply, ask again with its key"
            )
        return False

    def _send(self) -> None:
        def send(tx: Transaction, now: int) -> runs.Head:
            run = actions.addressee(tx, find_run(tx, self._run_id), self._key)
            actions.send(tx, now, run, self._name, self._text, self._key, self._deadline)
            return run

        self._run = write_with_others(self._session, send)

    def _look(self, tx: Transaction) -> tuple[runs.Head, Sent | None]:
        """By its number, since its id may have come to stand for another run."""
        if not (found := runs.again(tx, self._run)):
            raise RunEnded(f"run {self._run.id} has ended, and is no longer kept")
        return found, requests.find(tx, self._run.seq, self._key)

    def _ask_execution(self, start: runs.Head, sent: Sent | None) -> None:
        """The request was sent before the start had one."""
        if sent:
            self._session.write(lambda tx, at: actions.withdraw(tx, at, start, sent.id))
        self._send()

    def _after_withdrawal(self, run: runs.Head, now: int) -> None:
        was_read = self._session.read(requests.was_given_back, run.seq, self._key)
        if run.status in ENDED:
            raise actions.unanswered(run, was_read=was_read)
        if now >= self._deadline and was_read:
            raise self._timed_out("read it before it was retried, and may have acted on it")
        if now >= self._deadline:
            state = "is blocked, so it " if run.status == Status.BLOCKED else ""
            raise self._timed_out(f"{state}has not read it, and now never will", may_apply=False)
        self._send()  # an earlier sender of the same key had less time

    def _withdraw(self, run: runs.Head, sent: Sent, now: int) -> None:
        """Also from a run that has ended, since a retry could still read it."""
        is_wanted_by_another = sent.deadline > self._deadline and run.status not in ENDED
        if is_wanted_by_another or now >= self.late_at + _WAIT_FOR_ENGINE:
            raise self._timed_out("may have read it, or may yet; to get a late reply, ask again with its key")
        if run.owner is None or not self._has_asked_engine:
            self._session.write(lambda tx, at: actions.withdraw(tx, at, run, sent.id))
            self._has_asked_engine = True

    def _timed_out(self, what: str, *, may_apply: bool = True) -> RequestTimeout:
        waited = f"request {self._name} has had no reply after {describe(self._timeout)}"
        return RequestTimeout(f"{waited}: run {self._run.id} {what}", may_apply)
