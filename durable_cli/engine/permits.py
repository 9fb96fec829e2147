"""Counts the steps that queues have let through to this engine. The limits are applied in the commit."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable

from durable_cli.actions.changes import NewQueue
from durable_cli.model.scheduling.queues import PermitCount, Queue


class Permits:
    def __init__(self, declared: Iterable[Queue]) -> None:
        self._declared = {queue.name: queue for queue in declared}
        self._new_queues: list[NewQueue] = []
        self._out: Counter[str] = Counter()
        self._unstarted: Counter[str] = Counter()
        # The queues whose counts have changed since the last commit, each with the times of its starts.
        self._changed: defaultdict[str, list[int]] = defaultdict(list)

    def declare(self, queue: Queue) -> None:
        """For a queue that is made inside a workflow, where loading does not see it."""
        if self._declared.get(queue.name) != queue:
            self._declared[queue.name] = queue
            self._new_queues.append(NewQueue(queue.name, queue))

    def note_grant(self, name: str) -> None:
        """The database counts it from now on, so the next commit has to say if no step took it."""
        self._changed[name] += []

    def grant(self, name: str) -> None:
        self._out[name] += 1
        self._unstarted[name] += 1

    def start(self, name: str, now: int) -> None:
        self._unstarted[name] -= 1
        self._changed[name].append(now)

    def take_back_start(self, name: str) -> None:
        self._unstarted[name] += 1
        self._changed[name] += []

    def give_back(self, name: str, *, started: bool) -> None:
        self._out[name] -= 1
        self._unstarted[name] -= not started
        self._changed[name] += []

    @property
    def has_changes(self) -> bool:
        return bool(self._changed)

    def take_changes(self) -> tuple[list[NewQueue], list[PermitCount]]:
        queues, self._new_queues = self._new_queues, []
        counts = [
            PermitCount(name, self._out[name], self._unstarted[name], starts)
            for name, starts in self._changed.items()
        ]
        self._changed.clear()
        return queues, counts
