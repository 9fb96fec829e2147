"""The engines of a database as one of them sees them, within a transaction."""

from __future__ import annotations

from collections.abc import Container, Sequence

from durable_cli.actions.exchange import Member
from durable_cli.model.problems import DurableError
from durable_cli.model.records.engines import EngineRecord, Reach
from durable_cli.store import engines, outlook
from durable_cli.store.database import Transaction


class Reaped(DurableError):
    """The other engines took this one for dead, and have its runs."""


class Fleet:
    def __init__(self, tx: Transaction, member: Member) -> None:
        self._member = member
        last = member.last_look
        roster, found = last[1:] if last and last.edition == tx.edition() else outlook.with_roster(tx)
        self.roster: Sequence[EngineRecord] = roster
        # The others that take new work.
        self.peers = []
        own = None
        for engine in self.roster:
            if engine.id == member.id:
                own = engine
            elif engine.serves:
                self.peers.append(engine)
        if own is None or found is None:
            raise Reaped("the other engines took this one for dead")
        self.own, self.outlook = own, found
        if self.peers or member.reach_of_others:
            known = member.reach_of_others
            member.reach_of_others = {
                each.id: known.get(each.id) or self._meet(tx, each.id) for each in self.peers
            }

    def _meet(self, tx: Transaction, engine: int) -> Reach:
        reach = engines.reach(tx, engine)
        self._member.known_workflows.update(reach.workflows)
        return reach

    def is_ours(self, workflow: str) -> bool:
        member = self._member
        return member.reach.takes(workflow, member.reach_of_others.values())

    def peers_for(self, workflow: str, without: Container[int] = ()) -> list[int]:
        """The other engines that would take a run of this workflow."""
        others = self._member.reach_of_others
        everyone = [*others.values(), *([self._member.reach] if self.own.serves else [])]
        return [id for id, reach in others.items() if id not in without and reach.takes(workflow, everyone)]

    def workflows_taken(self) -> list[str] | None:
        """Those that some engine takes, or None for all."""
        lists = [each.only for each in (self._member.reach, *self._member.reach_of_others.values())]
        return None if None in lists else [name for only in lists for name in only or ()]
