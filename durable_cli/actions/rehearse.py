"""Replays stored runs against today's code, reading only."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from durable_cli.actions.retry import checked_plan, only_rejoins
from durable_cli.actions.retrying.plans import Plan, RetryOptions
from durable_cli.model.records.operations import SETTLED, Kind, Operation, State
from durable_cli.model.records.runs import AT_REST, Claim, Ending
from durable_cli.replay.rehearsal import Rehearsal
from durable_cli.store import claims, operations, payloads, runs
from durable_cli.store.database import Transaction

_SHOWN = 100

Rehearse = Callable[[Claim, list[Operation]], Rehearsal]


@dataclass
class DryRun:
    """What a retry would do with each of a run's operations."""

    run_id: str
    reused: list[Operation] = field(default_factory=list)
    # What would start at once. What follows from its outcomes cannot be known.
    would_run: list[Operation] = field(default_factory=list)
    discarded: list[Operation] = field(default_factory=list)
    # Recorded, and reused if the body comes to ask for it.
    kept: list[Operation] = field(default_factory=list)
    children: list[str] = field(default_factory=list)
    ending: Ending | None = None
    # The execution whose outcome a cancelled start would share again.
    rejoins: str | None = None

    @property
    def groups(self) -> dict[str, list[Operation]]:
        return {
            "reused": self.reused,
            "would_run": self.would_run,
            "kept": self.kept,
            "discarded": self.discarded,
        }

    def to_json(self) -> dict[str, Any]:
        error = self.ending and self.ending.error
        return {
            "run_id": self.run_id,
            **{
                label: [{"number": op.number, "kind": op.kind, "name": op.name} for op in ops]
                for label, ops in self.groups.items()
            },
            "children": self.children,
            "rejoins": self.rejoins,
            "would_end": self.ending and {"status": self.ending.status, "error": error and error.to_json()},
        }


def load_for_replay(tx: Transaction, seq: int) -> tuple[Claim | None, list[Operation]]:
    journal = operations.journal(tx, seq)
    payloads.attach(tx, journal)
    return claims.peek(tx, seq), journal


def dry_run(tx: Transaction, run: runs.Head, options: RetryOptions, rehearse: Rehearse | None) -> DryRun:
    """Without the code, and so without `rehearse`, only the journal's side is known."""
    if only_rejoins(tx, run):
        return DryRun(run.id, rejoins=runs.acting_for(tx, run).id)
    run = runs.acting_for(tx, run)
    if run.status not in AT_REST and operations.has_back_off(tx, run.seq):
        waiting = [op for op in operations.journal(tx, run.seq) if op.status == State.RETRYING]
        payloads.fill_in_excerpts(tx, waiting, _SHOWN)
        return DryRun(run.id, would_run=waiting)
    if runs.is_put_off(tx, run.seq):  # its schedule has reopened it already
        journal = operations.journal(tx, run.seq)
        reopened = _shown([op for op in journal if op.status == State.PENDING and not op.superseded])
        payloads.fill_in_excerpts(tx, reopened, _SHOWN)
        return DryRun(run.id, would_run=reopened)
    plan = checked_plan(tx, run, options)
    recorded = [op for op in plan.journal if not op.superseded and op.status in SETTLED and op.seen_at]
    result = DryRun(
        run.id, [], _shown(plan.redone), _shown(plan.dropped), _shown(recorded), plan.cut.children
    )
    if rehearse and (claim := claims.peek(tx, run.seq)):
        payloads.attach(tx, plan.journal)
        rehearsal = rehearse(_after_retry(claim, plan), plan.journal)
        result.reused = [op for op in result.kept if op.turn is not None and op.position]
        result.kept = [op for op in result.kept if op.turn is None]
        result.ending, result.would_run = rehearsal.ending, [] if rehearsal.block else rehearsal.upcoming
    payloads.fill_in_excerpts(tx, plan.journal, _SHOWN)
    return result


def _after_retry(claim: Claim, plan: Plan) -> Claim:
    return claim._replace(cut=plan.cut.dumps(), version=None if plan.moves_to_newest else claim.version)


def _shown(ops: list[Operation]) -> list[Operation]:
    return sorted((op for op in ops if op.kind not in (Kind.MARK, Kind.CANCEL)), key=lambda op: op.number)
