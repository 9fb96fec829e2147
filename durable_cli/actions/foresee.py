"""Says what a retry would do again, from the journals alone and reading only."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final, NamedTuple

from durable_cli.actions.retry import checked_plans, only_rejoins, runs_to_retry
from durable_cli.actions.retrying.planning import nothing_to_retry
from durable_cli.actions.retrying.plans import Plan, RetryOptions
from durable_cli.actions.retrying.standing_work import child_of
from durable_cli.model.records.operations import Kind, Operation, State
from durable_cli.model.records.runs import AT_REST, Status
from durable_cli.model.records.undos import undone_steps
from durable_cli.store import operations, runs
from durable_cli.store.database import Transaction


class Why:
    # These two are done afresh, under new keys.
    UNDONE: Final = "undone"
    REPEATED: Final = "repeated"
    # It has not succeeded, and keeps its key.
    UNFINISHED: Final = "unfinished"
    # A message that the run has taken has to come again.
    AWAITED: Final = "awaited"


class Redo(NamedTuple):
    run_id: str
    number: int
    kind: str
    name: str
    why: str


def foresee_retry(tx: Transaction, run: runs.Head, options: RetryOptions) -> list[Redo]:
    """With the children that it takes along. It raises what the retry would.

    Which steps have other arguments now, and so fall under `changed`, only the code can tell.
    """
    found: list[Redo] = []
    for each in () if only_rejoins(tx, run) else runs_to_retry(tx, run, options):
        if each.status in AT_REST:
            found += [redo for plan in checked_plans(tx, each, options) for redo in _of_plan(tx, plan)]
            continue
        backing_off = [op for op in operations.journal(tx, each.seq) if op.status == State.RETRYING]
        if not (backing_off or runs.is_put_off(tx, each.seq)):
            raise nothing_to_retry(each)
        found += [_redo(each, op, Why.UNFINISHED) for op in backing_off]
    return found


def _of_plan(tx: Transaction, plan: Plan) -> Iterator[Redo]:
    undone, replaced = undone_steps(plan.journal), set(plan.replaced_children)
    # Clean-up runs again only if the run fails again.
    has_ended = plan.run.status != Status.BLOCKED
    cleanup = set(runs.cut_and_error(tx, plan.run.seq)[0].cleanup if has_ended else ())
    redone, dropped = set(plan.redone), set(plan.dropped)
    last_of_name = {op.name: op for op in plan.journal if op.kind == Kind.STEP}
    for op in plan.journal:
        if op in redone and op.kind == Kind.STEP:
            yield _redo(plan.run, op, Why.UNFINISHED)
        elif op.superseded and op not in dropped:
            # An earlier retry was to do it afresh, and did not get that far.
            if op.number in undone and last_of_name[op.name] is op and not plan.cut.undoing:
                yield _redo(plan.run, op, Why.UNDONE)
        elif op not in dropped or op.role or op.number in cleanup:
            continue
        elif op.kind == Kind.STEP:
            yield _redo(plan.run, op, Why.UNDONE if op.number in undone else Why.REPEATED)
        elif op.kind == Kind.SPAWN and op.output and child_of(op) in replaced:
            yield _redo(plan.run, op, Why.REPEATED)
        elif op.kind == Kind.RECEIVE and op.output:
            yield _redo(plan.run, op, Why.AWAITED)


def _redo(run: runs.Head, op: Operation, why: str) -> Redo:
    return Redo(run.id, op.number, op.kind, op.name, why)
