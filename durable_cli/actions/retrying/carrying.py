"""Which calls a retry hands to the body's requests even with other arguments, and in what order."""

from __future__ import annotations

import bisect
import itertools
import math
from collections import defaultdict
from collections.abc import Sequence

from durable_cli.actions.retrying.plans import WORK, Plan, order_of, without
from durable_cli.actions.retrying.standing_work import (
    has_chosen_id,
    has_first_input,
)
from durable_cli.model.formats.payloads import MARK
from durable_cli.model.records.operations import REPLACED, Kind, Operation
from durable_cli.store.database import Transaction


def carry(tx: Transaction, plan: Plan, ops: Sequence[Operation]) -> None:
    """Let the body's requests take these over even with other arguments, where it is plain which is which."""
    namesakes = defaultdict(list)
    for op in ops:
        if op.kind in WORK and op.superseded != REPLACED:
            namesakes[op.kind, op.name].append(op)
    raced = _asked_amid_other_work(plan.journal)
    retried = {op.input for op in plan.redone if op.kind == Kind.JOIN}
    carried = [
        op.number
        for group in namesakes.values()
        if raced.isdisjoint(group) and all(itertools.starmap(_has_fixed_order, itertools.pairwise(group)))
        for op in group
        # A child that has continued as new cannot be given another input.
        if op.kind != Kind.SPAWN
        or (op.superseded and not has_chosen_id(op))
        or op.output not in retried
        or has_first_input(tx, op)
    ]
    plan.cut.carried = list(dict.fromkeys([*carried, *plan.cut.carried]))


def keep_order(tx: Transaction, plan: Plan, current: Sequence[Operation]) -> None:
    """Equal calls are handed out by number, but what an earlier retry did afresh has a late number."""
    carried, equal_calls = set(plan.cut.carried), defaultdict(list)
    for op in sorted(without(current, plan.dropped), key=order_of):
        if op.kind in WORK and op.turn is not None and not op.role and op.number not in carried:
            # Large arguments are not at hand, so any two may be equal.
            equal_calls[op.kind, op.name, MARK if op.input.startswith(MARK) else op.input].append(op)
    plan.cut.carried = [
        op.number
        for calls in equal_calls.values()
        if any(first.number > second.number for first, second in itertools.pairwise(calls))
        for op in calls
        if op.kind == Kind.STEP or not op.output or has_first_input(tx, op)
    ] + plan.cut.carried


def _asked_amid_other_work(journal: Sequence[Operation]) -> set[Operation]:
    """Calls that their task made while earlier work of its own was under way, as in a loop over `as_completed`.

    Next time that work may end first, and lead to a call of the same name that is meant for something else.
    """
    work = sorted((op for op in journal if op.turn is not None and not op.superseded), key=order_of)
    turns: dict[str, list[float]] = defaultdict(list)
    ends: dict[str, list[float]] = defaultdict(list)
    for op in work:
        if op.kind in (Kind.STEP, Kind.JOIN) and op.branch is not None:
            for branch in itertools.accumulate(["", *(f"{part}." for part in op.branch.split(".")[:-1])]):
                turns[branch].append(order_of(op)[0])
                ends[branch].append(max([op.position or math.inf, *ends[branch][-1:]]))
    return {
        op
        for op in work
        if op.kind in WORK and op.item is None and op.branch is not None
        if (earlier := bisect.bisect_left(turns[op.branch], order_of(op)[0]))
        and ends[op.branch][earlier - 1] > order_of(op)[0]
    }


def _has_fixed_order(first: Operation, second: Operation) -> bool:
    """Whether the body would ask for these two in this order again, however its steps race."""
    if first.turn is None or second.turn is None:
        return False
    is_one_fan = first.item is not None and first.parent == second.parent
    return is_one_fan or first.turn == second.turn or second.turn >= (first.position or math.inf)
