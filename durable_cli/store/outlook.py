"""What there is for engines to do. Every commit asks, so it is one statement."""

from __future__ import annotations

from typing import Any, NamedTuple

from durable_cli.model.records.engines import EngineRecord
from durable_cli.store import claims, engines, events, inbox
from durable_cli.store.claims import Lane
from durable_cli.store.database import ANY_QUEUED, FROM_THE_FRONT, Transaction

_ANY_QUEUED = ANY_QUEUED.format("EXISTS (SELECT 1 FROM operations WHERE status = 'queued')")
_COLUMNS = f"""EXISTS (SELECT 1 FROM inbox WHERE {inbox.FRESH}),
               EXISTS (SELECT 1 FROM events WHERE {events.FRESH}),
               EXISTS (SELECT 1 FROM runs INDEXED BY runs_owned WHERE owner IS NOT NULL AND owner = 0),
               {_ANY_QUEUED},
               ({claims.NEXT_WAKE}),
               (SELECT min(due_at) FROM schedules WHERE paused = 0 {FROM_THE_FRONT}),
               {claims.LANES}"""
_WITH_ROSTER = f"SELECT {engines.COLUMNS}, {_COLUMNS} FROM engines ORDER BY id"
_ENGINE_FIELDS = len(EngineRecord._fields)


class Outlook(NamedTuple):
    fresh_mail: bool
    fresh_events: bool
    suspects: bool
    queued_steps: bool
    next_wake: int | None
    next_firing: int | None
    lanes: list[Lane]

    def has_due_timer(self, now: int) -> bool:
        return self.next_wake is not None and self.next_wake <= now

    def has_work(self, now: int) -> bool:
        """For a commit to take up. Schedules fire in transactions of their own."""
        waiting = self.fresh_mail, self.fresh_events, self.suspects, self.queued_steps, self.lanes
        return any(waiting) or self.has_due_timer(now)


def outlook(tx: Transaction) -> Outlook:
    tx.move_fronts()
    return _of(tx.row(f"SELECT {_COLUMNS}"))


def with_roster(tx: Transaction) -> tuple[list[EngineRecord], Outlook | None]:
    """The engines, oldest first. There is no outlook if there is none of them."""
    tx.move_fronts()
    rows = tx.rows(_WITH_ROSTER)
    return [EngineRecord(*row[:_ENGINE_FIELDS]) for row in rows], _of(
        rows[0][_ENGINE_FIELDS:]
    ) if rows else None


def _of(row: Any) -> Outlook:
    return Outlook._make((*row[:-1], claims.parse_lanes(row[-1])))
