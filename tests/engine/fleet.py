"""Several real engines on one database and one virtual clock. Each works only while the test lets it."""

import contextlib
import dataclasses
from datetime import UTC, datetime
from unittest import mock

from durable_cli import Client
from durable_cli.authoring.registry import Registry
from durable_cli.client.session import Session
from durable_cli.engine import peers
from durable_cli.model.records.engines import Role
from durable_cli.model.times import to_epoch, to_millis
from durable_cli.settings import Settings
from durable_cli.testing.rig import Rig
from tests.support import stores


class Fleet:
    def __init__(self, folder, db=None):
        self.now = to_epoch(datetime(2030, 1, 1, tzinfo=UTC))
        self.settings = Settings(db or stores.new_location(folder / "durable.db"))
        self.client = Client(Session(self.settings, lambda: self.now))
        self.client.session.write(lambda tx, now: None, create=True)
        self.rigs = []
        # Engines look for dead peers by the real clock, for which `until` does not wait.
        self._constant_looks = mock.patch.object(peers, "_LOOK_SECONDS", 0)
        self._constant_looks.start()

    def add(self, *definitions, lock=None, settings=(), **role):
        settings = dataclasses.replace(self.settings, **dict(settings))
        self.rigs.append(Rig(settings, Registry(definitions), lambda: self.now, lock, 20, Role(**role)))
        return self.rigs[-1]

    def work(self, *rigs):
        """Until only time or the end of a running step can make anything happen."""
        for _ in range(3):
            for rig in rigs or self.rigs:
                commits = []
                rig.engine.watchers.append(commits.append)
                rig.run_until(
                    lambda rig=rig, commits=commits: (
                        (len(commits) > 1 and self._rests(rig)) or self._poke(rig)
                    )
                )
                rig.engine.watchers.remove(commits.append)

    def until(self, condition, *rigs):
        for _ in range(200):
            if condition():
                return
            self.work(*rigs)
        raise AssertionError("it never came about")

    def advance(self, duration, *rigs):
        self.now += to_millis(duration)
        self.work(*rigs)

    def kill(self, rig):
        self.rigs.remove(rig)
        rig.stop(crash=True)

    def shorten_lease(self, rig):
        """So that an engine whose own is short too gives up on it at once."""
        sql = "UPDATE engines SET lease = 1 WHERE id = ?"
        self.client.session.write(lambda tx, now: tx.run(sql, rig.engine.id))

    def stop(self, rig):
        self.rigs.remove(rig)
        rig.stop(crash=False)

    def owner_of(self, run):
        return self.value("SELECT owner FROM runs WHERE id = ?", run.run_id)

    def status_of(self, run):
        return self.client.get(run).status

    def value(self, sql, *parameters):
        return self.client.session.read(lambda tx: tx.value(sql, *parameters))

    def close(self):
        for rig in list(self.rigs):
            with contextlib.suppress(Exception):
                self.kill(rig)
        self.client.close()
        self._constant_looks.stop()

    def _rests(self, rig):
        engine = rig.engine
        return not (engine.is_busy or rig.scheduler.is_busy) and engine.next_due() > self.now

    def _poke(self, rig):
        if not rig.engine.is_busy:
            rig.engine.request_commit()
        return rig._tasks[0].done()
