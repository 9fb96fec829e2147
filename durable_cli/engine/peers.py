"""Shows the other engines that this one lives, and watches them for a death or a freeze."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Collection, Sequence

from durable_cli.locks.presence import Presence, Presences
from durable_cli.model.records.engines import EngineRecord
from durable_cli.settings import Settings
from durable_cli.store import files

LOOK_SECONDS = 0.2
_LONGEST_GAP_SECONDS = 1.0
# Presences that the process's end is to release.
_left_to_the_process: list[Presence] = []


class Peers:
    def __init__(self, settings: Settings, last_progress: Callable[[], float]) -> None:
        database = settings.db
        self.presences = Presences(database)
        self._lease_seconds = settings.lease / 1000
        # A loop that a step has held up for this long is given up on, and another engine may have its runs.
        self._hang_seconds = settings.hang_seconds
        self._own = Presence(self.presences, lambda path: files.match_access(path, database))
        self.token = self._own.token
        self._looked_at = time.monotonic()
        # For each engine, its last heartbeat and for how long this one has watched it stay the same.
        self._silences: dict[int, tuple[int | None, float]] = {}
        self._closed = threading.Event()
        self._beating = threading.Lock()
        threading.Thread(
            target=self._beat, args=[last_progress], name="durable-heartbeat", daemon=True
        ).start()

    def dead_among(self, roster: Sequence[EngineRecord]) -> list[int]:
        return [each.id for each in roster if each.token != self.token and not self.presences.is_alive(each)]

    def to_reap(self, roster: Sequence[EngineRecord]) -> Collection[int]:
        """Silence is counted by this engine's own looks, so neither a clock's jump nor its own freeze reaps anybody."""
        now = time.monotonic()
        if now - self._looked_at < LOOK_SECONDS:
            return ()
        gap, self._looked_at = min(now - self._looked_at, _LONGEST_GAP_SECONDS), now
        before, self._silences = self._silences, {}
        for engine in roster:
            if engine.token != self.token:
                beat = self.presences.heartbeat_of(engine.token)
                last, silence = before.get(engine.id, (-1, 0.0))
                self._silences[engine.id] = beat, silence + gap if beat == last else 0.0
        frozen = {id for id, (_, silence) in self._silences.items() if silence > self._lease_seconds}
        return frozen.union(self.dead_among(roster))

    def wake(self, roster: Sequence[EngineRecord], ids: Collection[int]) -> None:
        for engine in roster:
            if engine.id in ids and engine.token != self.token:
                self.presences.wake(engine.token)

    def close(self, *, is_registered: bool, with_the_process: bool) -> None:
        with self._beating:
            self._closed.set()
        if with_the_process:
            _left_to_the_process.append(self._own)
        else:
            self._own.close(keep_file=is_registered)

    def _beat(self, last_progress: Callable[[], float]) -> None:
        while not self._closed.wait(min(self._lease_seconds / 5, _LONGEST_GAP_SECONDS)):
            with self._beating:
                if not self._closed.is_set() and time.monotonic() - last_progress() < self._hang_seconds:
                    self._own.beat()
