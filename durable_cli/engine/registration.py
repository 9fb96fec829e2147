"""An engine's row among the others: it joins them, makes sure that it still counts, and leaves."""

from __future__ import annotations

import contextlib
import logging
import os
import platform
from collections.abc import Sequence, Set

from durable_cli.actions import membership
from durable_cli.actions.declarations import Declarations
from durable_cli.actions.exchange import Member, Reaping
from durable_cli.actions.fleet import Fleet, Reaped
from durable_cli.authoring.registry import Registry
from durable_cli.engine.link import Link
from durable_cli.engine.peers import Peers
from durable_cli.engine.run_cache import report
from durable_cli.model.display.text import count_of
from durable_cli.model.records.engines import RUNNING, STOPPED, EngineRecord, Reach, Role
from durable_cli.model.times import Clock
from durable_cli.settings import Settings
from durable_cli.store import engines, holds, workflows
from durable_cli.store.database import Transaction

log = logging.getLogger("durable.engine")


class Registration:
    member: Member

    def __init__(
        self, settings: Settings, registry: Registry, clock: Clock, link: Link, peers: Peers
    ) -> None:
        self._settings = settings
        self._registry = registry
        self._clock = clock
        self._link = link
        self._peers = peers
        # Whether the database may have its row.
        self.is_on_record = False

    async def join(self, role: Role, known_workflows: set[str]) -> tuple[list[EngineRecord], int]:
        """Returns the roster, and how many runs it has freed from engines that had died.

        From now on, the workflows of other engines are added to `known_workflows`.
        """
        registry, peers = self._registry, self._peers
        declared = Declarations.of(registry, self._settings, role)

        def join(tx: Transaction) -> tuple[int, list[Reaping], list[EngineRecord]]:
            now = self._clock()
            reapings = membership.reap(tx, now, peers.dead_among(engines.roster(tx)))
            known_workflows.update(workflows.names(tx))
            process = (platform.node(), os.getpid(), role.daemon_pid or os.getpid())
            record = EngineRecord(0, peers.token, *process, role.runs is not None, RUNNING, now, now, 0)
            record = record._replace(lease=self._settings.lease, first_id=role.first_id)
            return membership.join(tx, now, record, role, declared), reapings, engines.roster(tx)

        self.is_on_record = True
        id, reapings, roster = await self._link.write_patiently(join)
        reach = Reach(registry.versions, None if declared.only is None else set(declared.only))
        singletons = {workflow.name for workflow in registry if workflow.singleton or workflow.gathers}
        self.member = Member(
            id, self._clock, registry.newest, reach, role.runs is not None, singletons, known_workflows
        )
        self.note_reapings(reapings, is_starting=True)
        peers.presences.sweep({engine.token for engine in roster})
        peers.wake_all()
        return roster, sum(reaping.freed_runs for reaping in reapings)

    async def confirm(self, known_at: int) -> None:
        """Raises `Reaped` if it was frozen since then, and replaced: its steps must not go on beside the new ones."""

        def look(tx: Transaction) -> int:
            now = self._clock()
            self._own_row(tx)
            return now

        while self._clock() - known_at > self._settings.lease / 2:
            known_at = await self._link.write_patiently(look)

    async def leave(self, pins: Set[int]) -> None:
        """Its row stays for as long as those runs are pinned to it."""

        def leave(tx: Transaction) -> None:
            with contextlib.suppress(Reaped):
                membership.leave(tx, self._clock(), self._own_row(tx), pins)

        await self._link.write_patiently(leave)
        self.is_on_record = bool(pins)
        self._peers.wake_all()

    def note_reapings(self, reapings: Sequence[Reaping], *, is_starting: bool = False) -> None:
        for engine, freed_runs, culprit in reapings:
            if not self._peers.presences.is_alive(engine):
                self._peers.presences.clear(engine.token)
            if engine.state != STOPPED and not is_starting:
                log.warning(
                    "engine %s has died or is frozen; %s freed", engine.pid, count_of(freed_runs, "run")
                )
            if culprit:
                report(culprit)

    def _own_row(self, tx: Transaction) -> EngineRecord:
        holds.own_engine(tx, self.member.id)
        return Fleet(tx, self.member).own
