"""Counts what each queue has let through. The steps that wait in a queue are on disk, not here."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from durable_cli.model.queues import Queue, spacing_of

# A start this little behind its time keeps the beat, so that the time commits take does not lower the rate.
_SLACK = 10
_MOST_AT_ONCE = 256


class Gate:
    def __init__(self, queue: Queue, next_at: float = 0) -> None:
        self.next_at = next_at
        self.stored_next_at = next_at
        self._out = 0
        self._unstarted = 0
        self.set_limits(queue)

    def set_limits(self, queue: Queue) -> None:
        self.queue = queue
        self._spacing = spacing_of(queue.rate) if queue.rate else 0

    def room(self, now: float) -> int:
        room = min((self.queue.concurrency or math.inf) - self._out, _MOST_AT_ONCE - self._unstarted)
        if self._spacing:
            # While one still waits for a slot, letting more through would have them start in a bunch.
            behind = now - self.next_at
            paced = 1 + (behind // self._spacing if behind <= _SLACK else 0)
            room = min(room, 0 if self._unstarted or behind < 0 else paced)
        return max(int(room), 0)

    def follow_clock(self, now: int) -> None:
        """No start is more than one spacing away, unless the clock has been set back since the last."""
        self.next_at = min(self.next_at, now + self._spacing)

    def grant(self) -> None:
        self._out += 1
        self._unstarted += 1

    def start(self, now: int) -> None:
        self._unstarted -= 1
        if self._spacing:
            self.next_at = (self.next_at if now - self.next_at <= _SLACK else now) + self._spacing

    def give_back(self, *, started: bool) -> None:
        self._out -= 1
        if not started:
            self._unstarted -= 1


class Gates:
    def __init__(self) -> None:
        self.by_name: dict[str, Gate] = {}
        # The queues in which steps were waiting at the last commit.
        self.backlogs: Sequence[str] = ()
        self._unstored: list[Queue] = []

    def load(self, stored: Iterable[tuple[Queue, float]]) -> None:
        self.by_name = {queue.name: Gate(queue, next_at) for queue, next_at in stored}

    def declare(self, queue: Queue) -> None:
        """For a queue that is made inside a workflow, where loading does not see it."""
        gate = self.by_name.get(queue.name)
        if gate is None or gate.queue != queue:
            self.by_name.setdefault(queue.name, Gate(queue)).set_limits(queue)
            self._unstored.append(queue)

    def grant(self, name: str) -> None:
        self.by_name[name].grant()

    def start(self, name: str, now: int) -> None:
        self.by_name[name].start(now)

    def give_back(self, name: str, *, started: bool) -> None:
        self.by_name[name].give_back(started=started)

    def rooms(self, now: int) -> dict[str, int]:
        for gate in self.by_name.values():
            gate.follow_clock(now)
        return {name: gate.room(now) for name, gate in self.by_name.items()}

    def take_unstored(self) -> tuple[list[Queue], dict[str, float]]:
        """The queues and paces that have changed since the last call."""
        queues, self._unstored = self._unstored, []
        pace = {
            name: gate.next_at for name, gate in self.by_name.items() if gate.next_at != gate.stored_next_at
        }
        for name, next_at in pace.items():
            self.by_name[name].stored_next_at = next_at
        return queues, pace

    def next_opening(self) -> float:
        """When a waiting step can next be let through, unless that hangs on another step's end."""
        gates = (self.by_name[name] for name in self.backlogs)
        return min((math.ceil(gate.next_at) for gate in gates if gate.room(gate.next_at)), default=math.inf)
