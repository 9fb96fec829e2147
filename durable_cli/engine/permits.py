"""Counts the steps that queues have let through to this engine. The limits are applied in the commit."""

from __future__ import annotations

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterable

from durable_cli.actions.changes import NewQueue
from durable_cli.model.scheduling.queues import IN_USE_FOR, NO_KEY, Permit, PermitCount, Queue
from durable_cli.model.times import Clock

_RENEW_AFTER = IN_USE_FOR // 10


class Permits:
    def __init__(self, declared: Iterable[Queue]) -> None:
        self._loaded = {queue.name: queue for queue in declared}
        # The queues that workflows have made, each with when the database was last told of it. The oldest is first.
        self._inline: OrderedDict[str, tuple[Queue, int]] = OrderedDict()
        self._new_queues: list[NewQueue] = []
        # A key's permits are counted under it, and again under no key, for the whole queue.
        self._out: Counter[tuple[str, str]] = Counter()
        self._unstarted: Counter[tuple[str, str]] = Counter()
        # The counts that have changed since the last commit, each with the times of its starts.
        self._changed: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        # The workflows whose steps have had keys, and none of whose steps has been in a queue that keeps an order.
        self.fair_workflows: set[str] = set()
        self._ordered_workflows: set[str] = set()

    def note_step(self, workflow: str, queue: Queue, key: str) -> None:
        if 1 in (queue.concurrency, queue.key_concurrency):
            self._ordered_workflows.add(workflow)
            self.fair_workflows.discard(workflow)
        elif key and workflow not in self._ordered_workflows:
            self.fair_workflows.add(workflow)

    def declare(self, queue: Queue, clock: Clock) -> None:
        """For a queue that is made inside a workflow, where loading does not see it."""
        if self._loaded.get(queue.name) == queue:
            return
        now = clock()
        known, told_at = self._inline.get(queue.name, (None, 0))
        if known == queue and abs(now - told_at) < _RENEW_AFTER:
            return
        is_renewal = known == queue and abs(now - told_at) < IN_USE_FOR // 2
        self._new_queues.append(NewQueue(queue.name, queue, is_renewal))
        self._loaded.pop(queue.name, None)
        self._inline[queue.name] = queue, now
        self._inline.move_to_end(queue.name)
        while abs(now - next(iter(self._inline.values()))[1]) >= IN_USE_FOR:
            self._inline.popitem(last=False)

    def note_grant(self, permit: Permit) -> None:
        """The database counts it from now on, so the next commit has to say if no step took it."""
        self._count(permit, 0, 0)

    def grant(self, permit: Permit) -> None:
        self._count(permit, 1, 1)

    def start(self, permit: Permit, now: int) -> None:
        self._count(permit, 0, -1, now)

    def take_back_start(self, permit: Permit) -> None:
        self._count(permit, 0, 1)

    def give_back(self, permit: Permit, *, started: bool) -> None:
        self._count(permit, -1, 0 if started else -1)

    @property
    def has_changes(self) -> bool:
        return bool(self._changed)

    def take_changes(self) -> tuple[list[NewQueue], list[PermitCount]]:
        queues, self._new_queues = self._new_queues, []
        counts = []
        for counted, starts in self._changed.items():
            counts.append(PermitCount(*counted, self._out[counted], self._unstarted[counted], starts))
            if not self._out[counted]:
                del self._out[counted], self._unstarted[counted]
        self._changed.clear()
        return queues, counts

    def _count(self, permit: Permit, out: int, unstarted: int, *starts: int) -> None:
        for counted in (permit, (permit.queue, NO_KEY)) if permit.key else (permit,):
            self._out[counted] += out
            self._unstarted[counted] += unstarted
            self._changed[counted] += starts
