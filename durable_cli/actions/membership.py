"""How an engine joins the others, leaves them, or is reaped by one of them."""

from __future__ import annotations

from collections.abc import Collection, Sequence, Set

from durable_cli.actions.declarations import Declarations, apply_declarations, restart_one_shots
from durable_cli.actions.erase import erase_secrets
from durable_cli.actions.exchange import Reaping
from durable_cli.actions.finish import Finish, finish
from durable_cli.model.records.engines import DRAINING, RUNNING, STOPPED, EngineRecord, Role
from durable_cli.model.records.runs import BLOCKED_BY_CODE, Block, Ending, Status, blockage
from durable_cli.store import (
    claims,
    engines,
    holds,
    inbox,
    operations,
    queues,
    runs,
    scope,
    statistics,
    suspects,
    workflows,
)
from durable_cli.store.database import Transaction
from durable_cli.store.suspects import CrashedRun

# After this many unclean stops in a row with its work in flight, a run is a suspect.
SUSPECT_AFTER = 2
# A suspect is blocked once its engine has died this many times with no other run's work in flight.
BLOCK_AFTER = 2


def join(tx: Transaction, now: int, engine: EngineRecord, role: Role, declared: Declarations) -> int:
    """Returns the new engine's id."""
    holds.declarations(tx)
    names = dict.fromkeys(entry.name for entry in declared.entries)
    id = engines.add(tx, engine, names, declared.only, role.sources, declared.dumps())
    if role.runs is None:
        apply_declarations(tx, now, younger_than=id - 1, is_joining=True)
        if role.is_first and not (role.is_embedded and sum(each.serves for each in engines.roster(tx)) > 1):
            restart_one_shots(tx, now, declared)
    else:
        workflows.register(tx, declared.entries, replace_all=False)
        queues.declare(tx, declared.queues)
        scope.widen(tx, id, role.runs)
        if gathering := [entry.name for entry in declared.entries if entry.gathers]:
            scope.add_waiting_starts(tx, id, gathering, runs.NEW)
    statistics.forget_old_endings(tx, now)
    erase_secrets(tx, now, declared.entries)
    runs.unblock(tx, BLOCKED_BY_CODE, None if role.runs is None else id)
    claims.forget_misfits(tx)
    return id


def begin_draining(tx: Transaction, now: int, engine: EngineRecord) -> None:
    holds.declarations(tx)
    engines.set_state(tx, engine.id, DRAINING)
    _stop_counting_on(tx, now, engine)


def leave(tx: Transaction, now: int, engine: EngineRecord, pins: Set[int]) -> None:
    """A clean stop, which counts against no run.

    The pinned ones wait until the engine's process has ended, and until then their steps count against their queues.
    """
    holds.runs_of(tx, engine.id)
    claims.unpin_all(tx, engine.id)
    claims.pin(tx, engine.id, pins)
    _free_runs(tx, now, engine.id)
    if pins:
        engines.set_state(tx, engine.id, STOPPED)
    else:
        queues.free_permits(tx, engine.id)
        engines.remove(tx, engine.id)


def reap(tx: Transaction, now: int, dead: Collection[int]) -> list[Reaping]:
    """Those of these engines that nobody else has reaped yet."""
    if not (dead := holds.engines_at_rest(tx, dead)):
        return []
    holds.declarations(tx)
    reapings = []
    for engine in engines.roster(tx):
        if engine.id in dead:
            holds.runs_of(tx, engine.id)
            culprit = _judge(tx, now, suspects.note_crash(tx, engine.id))
            reapings.append(Reaping(engine, _free_runs(tx, now, engine.id), culprit))
            claims.unpin_all(tx, engine.id)
            queues.free_permits(tx, engine.id)
            engines.remove(tx, engine.id)
    for reaping in reapings:
        if reaping.engine.state == RUNNING:
            _stop_counting_on(tx, now, reaping.engine)
    return reapings


def _free_runs(tx: Transaction, now: int, engine: int) -> int:
    inbox.take_revoked(tx, engine)
    operations.return_to_queues(tx, engine)
    queues.restore_missing(tx, now)
    return suspects.quarantine(tx, engine, SUSPECT_AFTER) + claims.release_all(tx, engine)


def _stop_counting_on(tx: Transaction, now: int, engine: EngineRecord) -> None:
    """What only it declared goes if a younger engine has taken its place. If not, it may well come back."""
    claims.forget_misfits(tx)
    if not engine.temporary:
        apply_declarations(tx, now, younger_than=engine.rank)


def _judge(tx: Transaction, now: int, cut_off: Sequence[CrashedRun]) -> Finish | None:
    if len(cut_off) != 1 or cut_off[0].crashes <= SUSPECT_AFTER:
        return None
    [(seq, _, crashes, strikes)] = cut_off
    suspects.add_strike(tx, seq)
    if strikes + 1 < BLOCK_AFTER:
        return None
    [run], steps = runs.heads(tx, [seq]), operations.running_steps(tx, seq)
    where = f"step {', '.join(steps)}" if steps else "its body"
    message = f"the engine died {crashes} times in a row while this run was in {where}, lately with no other"
    error = blockage(Block.CRASH_LOOP, f"{message} work in flight", step=steps[0] if steps else None)
    culprit = Finish(seq, run.id, Ending(Status.BLOCKED, error=error))
    finish(tx, now, [culprit])
    return culprit
