"""Attempts that still run although nobody waits for them any more, and the undos that must not overtake them.

A time-out is recorded on time, and a forced cancel takes a run away at once, but neither can stop a thread.
This is kept by the step's key, so it outlasts the run's stay in memory and any retry.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from durable_cli.model.records.runs import Claim
from durable_cli.replay.requests import StepRequest


class Straggler(Protocol):
    run: Claim
    request: StepRequest


class Stragglers:
    def __init__(self) -> None:
        self._by_key: dict[str, set[Straggler]] = {}
        self._waiting: dict[str, list[Callable[[], None]]] = {}

    def __bool__(self) -> bool:
        return bool(self._by_key)

    def __contains__(self, key: str) -> bool:
        return key in self._by_key

    def add(self, key: str, attempt: Straggler) -> None:
        self._by_key.setdefault(key, set()).add(attempt)

    def discard(self, key: str, attempt: Straggler) -> None:
        attempts = self._by_key.get(key, set())
        attempts.discard(attempt)
        if not attempts:
            self._by_key.pop(key, None)
            for callback in self._waiting.pop(key, ()):
                callback()

    def runs(self, *, only_undoable: bool = False) -> set[int]:
        if not self._by_key:
            return set()
        attempts = (attempt for attempts in self._by_key.values() for attempt in attempts)
        return {attempt.run.seq for attempt in attempts if attempt.request.op.undoable or not only_undoable}

    def when_gone(self, key: str, callback: Callable[[], None]) -> None:
        self._waiting.setdefault(key, []).append(callback)
