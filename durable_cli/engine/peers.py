"""Shows the other engines that this one lives, watches them for a death or a freeze, and wakes them."""

from __future__ import annotations

import asyncio
import contextlib
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from durable_cli.locks.presence import FilePresences, Presence, Presences, ServerPresences
from durable_cli.locks.wakeup import Wakeup
from durable_cli.model.locations import ServerUrl
from durable_cli.model.problems import StoreError
from durable_cli.model.records.engines import EngineRecord
from durable_cli.settings import Settings
from durable_cli.store.database import EVERYONE, SOON
from durable_cli.store.sqlite import files

_LOOK_SECONDS = 0.2
_LONGEST_GAP_SECONDS = 1.0
# The clock may jump, and a wake-up may be lost.
_POLL_SECONDS = 1.0
_POLL_SECONDS_AMONG_PEERS = _LOOK_SECONDS * 1.1
_POLL_SECONDS_WITHOUT_NEWS = 0.05
# After news of work that its transaction has yet to commit.
_FIRST_LOOK_SECONDS = 0.002
# Presences that the process's end is to release.
_left_to_the_process: list[Presence] = []


def open_peers(settings: Settings, last_progress: Callable[[], float]) -> Peers:
    if isinstance(settings.db, Path):
        return FilePeers(settings, last_progress, settings.db)
    return ServerPeers(settings, last_progress, settings.db)


class Peers:
    token: str
    presences: Presences
    are_on_server = False
    _own: Presence | None = None

    def __init__(self, settings: Settings, last_progress: Callable[[], float]) -> None:
        self._lease_seconds = settings.lease / 1000
        self._beat_seconds = min(self._lease_seconds / 5, _LONGEST_GAP_SECONDS)
        # A loop that a step has held up for this long is given up on, and another engine may have its runs.
        self._is_well: Callable[[], bool] = lambda: time.monotonic() - last_progress() < settings.hang_seconds
        self._looked_at = time.monotonic()
        # For each engine, its last heartbeat and for how long this one has watched it stay the same.
        self._silences: dict[int, tuple[object, float]] = {}

    def dead_among(self, roster: Sequence[EngineRecord]) -> list[int]:
        return [each.id for each in roster if each.token != self.token and not self.presences.is_alive(each)]

    def to_reap(self, roster: Sequence[EngineRecord]) -> Collection[int]:
        """Silence is counted by this engine's own looks, so neither a clock's jump nor its own freeze reaps anybody."""
        now = time.monotonic()
        if now - self._looked_at < _LOOK_SECONDS:
            return ()
        gap, self._looked_at = min(now - self._looked_at, _LONGEST_GAP_SECONDS), now
        before, self._silences = self._silences, {}
        for engine in roster:
            if engine.token != self.token:
                beat = self._heartbeat_of(engine.token)
                last, silence = before.get(engine.id, (-1, 0.0))
                self._silences[engine.id] = beat, silence + gap if beat == last else 0.0
        # Its own lease paces its heartbeat, and ours how often we hear of that.
        leases = {engine.id: max(engine.lease / 1000, self._lease_seconds) for engine in roster}
        frozen = {id for id, (_, silence) in self._silences.items() if silence > leases[id]}
        return frozen.union(self.dead_among(roster))

    def poll_seconds(self, roster: Sequence[EngineRecord]) -> float:
        """The longest that the engine should go without a commit."""
        return _POLL_SECONDS_AMONG_PEERS if len(roster) > 1 else _POLL_SECONDS

    def wake(self, roster: Sequence[EngineRecord], ids: Collection[int]) -> None:
        if tokens := [engine.token for engine in roster if engine.id in ids and engine.token != self.token]:
            self._wake(tokens)

    def wake_all(self) -> None:
        raise NotImplementedError

    def listening(self, on_wake: Callable[[], None]) -> contextlib.AbstractContextManager[None]:
        """Let other processes wake this engine. Call from its loop."""
        raise NotImplementedError

    def close(self, *, is_registered: bool, with_the_process: bool) -> None:
        if self._own and with_the_process:
            _left_to_the_process.append(self._own)
        elif self._own:
            self._own.close(keep_file=is_registered)

    def _wake(self, tokens: Sequence[str]) -> None:
        raise NotImplementedError

    def _heartbeat_of(self, token: str) -> object:
        raise NotImplementedError


class FilePeers(Peers):
    """All on one host, with files beside the database."""

    presences: FilePresences

    def __init__(self, settings: Settings, last_progress: Callable[[], float], database: Path) -> None:
        super().__init__(settings, last_progress)
        self._database = database
        self.presences = FilePresences(database)
        self.token = self.presences.new_token()
        self._own = own = Presence(
            self.presences, self.token, lambda path: files.match_access(path, database)
        )
        self._closed = threading.Event()
        self._beating = threading.Lock()
        threading.Thread(target=self._beat, args=[own], name="durable-heartbeat", daemon=True).start()

    def wake_all(self) -> None:
        self.presences.wake_all()

    @contextlib.contextmanager
    def listening(self, on_wake: Callable[[], None]) -> Iterator[None]:
        try:
            wakeup = Wakeup(self.presences.wakeup_of(self.token))
        except OSError as error:
            raise StoreError(
                f"cannot make a file beside {self._database}: {error.strerror}", "keep it on a local disk"
            ) from None
        files.match_access(wakeup.path, self._database)

        def answer() -> None:
            wakeup.clear()
            on_wake()

        loop = asyncio.get_running_loop()
        loop.add_reader(wakeup.descriptor, answer)
        try:
            yield
        finally:
            loop.remove_reader(wakeup.descriptor)
            wakeup.remove()

    def close(self, *, is_registered: bool, with_the_process: bool) -> None:
        with self._beating:
            self._closed.set()
        super().close(is_registered=is_registered, with_the_process=with_the_process)

    def _wake(self, tokens: Sequence[str]) -> None:
        for token in tokens:
            self.presences.wake(token)

    def _heartbeat_of(self, token: str) -> object:
        return self.presences.heartbeat_of(token)

    def _beat(self, own: Presence) -> None:
        while not self._closed.wait(self._beat_seconds):
            with self._beating:
                if not self._closed.is_set() and self._is_well():
                    own.beat()


class ServerPeers(Peers):
    """On any hosts, through the server. Those on this host also have lock files, which tell of a death at once."""

    are_on_server = True

    def __init__(self, settings: Settings, last_progress: Callable[[], float], url: ServerUrl) -> None:
        from durable_cli.store.postgres.channel import Channel

        super().__init__(settings, last_progress)
        self.presences = ServerPresences(url)
        self.token = self.presences.new_token()
        with contextlib.suppress(StoreError):  # a host with no disk has the lease
            self._own = Presence(self.presences, self.token, lambda path: None)
        self._channel = Channel(url, settings.lease, self.token, self._beat_seconds, self._is_well)
        self._expects_work_since = -_POLL_SECONDS

    def poll_seconds(self, roster: Sequence[EngineRecord]) -> float:
        """Work from a caller's transaction has nobody to announce its commit, so it is looked for less and less."""
        longest = _POLL_SECONDS_AMONG_PEERS if self._channel.hears_news else _POLL_SECONDS_WITHOUT_NEWS
        return min(max((time.monotonic() - self._expects_work_since) / 2, _FIRST_LOOK_SECONDS), longest)

    def wake_all(self) -> None:
        self._channel.announce([EVERYONE])

    @contextlib.contextmanager
    def listening(self, on_wake: Callable[[], None]) -> Iterator[None]:
        loop = asyncio.get_running_loop()

        def hear(news: Collection[str]) -> None:
            if SOON in news:
                self._expects_work_since = time.monotonic()
            if SOON in news or EVERYONE in news or self.token in news:
                with contextlib.suppress(RuntimeError):  # the loop has closed
                    loop.call_soon_threadsafe(on_wake)

        self._channel.on_news = hear
        try:
            yield
        finally:
            self._channel.on_news = None

    def close(self, *, is_registered: bool, with_the_process: bool) -> None:
        self._channel.close()
        super().close(is_registered=is_registered, with_the_process=with_the_process)

    def _wake(self, tokens: Sequence[str]) -> None:
        self._channel.announce(tokens)

    def _heartbeat_of(self, token: str) -> object:
        return self._channel.heartbeat_of(token)
