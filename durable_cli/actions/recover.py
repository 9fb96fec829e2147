"""What an engine does first, and last."""

from __future__ import annotations

import os
import platform
from collections.abc import Sequence
from typing import Any, NamedTuple

from durable_cli.actions.commit import check_seat
from durable_cli.actions.erase import erase_secrets
from durable_cli.actions.exchange import Seat
from durable_cli.actions.finish import Finish, finish
from durable_cli.authoring.registry import Registry
from durable_cli.authoring.workflows import Workflow
from durable_cli.model.documents import compact
from durable_cli.model.failures import storable
from durable_cli.model.inputs import describe_type, without_secret_values
from durable_cli.model.queues import Queue
from durable_cli.model.runs import BLOCKED_BY_CODE, Block, Ending, Status, blockage
from durable_cli.store import claims, engines, inbox, operations, queues, runs, scope, statistics, workflows
from durable_cli.store.claims import CrashedRun
from durable_cli.store.database import Transaction

# After this many unclean stops in a row with its work in flight, a run is a suspect.
SUSPECT_AFTER = 2
# A suspect is blocked once the engine has died this many times with no other run's work in flight.
BLOCK_AFTER = 2


class Recovery(NamedTuple):
    epoch: int
    resumed: int
    suspects: list[CrashedRun]
    queues: list[tuple[Queue, float]]
    culprit: Finish | None


def catalog_entry(workflow: Workflow[Any, Any]) -> workflows.Entry:
    return workflows.Entry(
        workflow.name,
        workflow.version,
        storable((workflow.__doc__ or "").strip().partition("\n")[0]),
        storable(workflow.source),
        compact(without_secret_values(workflow.input_codec.schema())),
        compact(workflow.output_codec.schema()),
        workflow.is_alarm,
        describe_type(workflow.input_codec.hint),
        workflow.on_event,
    )


def recover(
    tx: Transaction,
    now: int,
    registry: Registry,
    entries: Sequence[workflows.Entry],
    only: Sequence[str] | None,
) -> Recovery:
    """Take the database over from whichever engine had it. `only` names the runs of a temporary engine."""
    scoped = only is not None
    epoch = engines.take_over(tx, now, os.getpid(), platform.node(), temporary=scoped)
    workflows.register(tx, entries, replace_all=not scoped)
    queues.declare(tx, registry.queues.values())
    if only is not None:
        scope.widen(tx, only)
    inbox.take_revoked(tx)
    statistics.forget_old_endings(tx, now)
    culprit = _judge(tx, now, claims.note_crash(tx))
    resumed = claims.release_all(tx)
    erase_secrets(tx, now, entries)
    runs.unblock(tx, BLOCKED_BY_CODE, scoped=scoped)
    suspects = claims.hold_suspects(tx, SUSPECT_AFTER, scoped=scoped)
    return Recovery(epoch, resumed, suspects, queues.limits(tx), culprit)


def step_down(tx: Transaction, seat: Seat) -> None:
    """A clean stop: with no owned run left, the next engine counts it against nobody."""
    check_seat(tx, seat)
    claims.release_all(tx)


def _judge(tx: Transaction, now: int, cut_off: Sequence[CrashedRun]) -> Finish | None:
    if len(cut_off) != 1 or cut_off[0].crashes <= SUSPECT_AFTER:
        return None
    [(seq, crashes, strikes)] = cut_off
    claims.add_strike(tx, seq)
    if strikes + 1 < BLOCK_AFTER:
        return None
    [run], steps = runs.heads(tx, [seq]), operations.running_steps(tx, seq)
    where = f"step {', '.join(steps)}" if steps else "its body"
    message = f"the engine died {crashes} times in a row while this run was in {where}, lately with no other"
    error = blockage(Block.CRASH_LOOP, f"{message} work in flight", step=steps[0] if steps else None)
    culprit = Finish(seq, run.id, Ending(Status.BLOCKED, error=error))
    finish(tx, now, [culprit])
    return culprit
