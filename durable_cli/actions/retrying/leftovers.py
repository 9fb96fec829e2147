"""What a retry has to clear besides the journal: stale checkpoints, and the messages that it goes back over."""

from __future__ import annotations

import copy

from durable_cli.actions.retrying.plans import Plan
from durable_cli.model.formats.envelopes import members
from durable_cli.model.records.operations import FOR_REQUEST, Kind, Role
from durable_cli.model.records.undos import undone_steps
from durable_cli.store import checkpoints, inbox, operations, payloads, requests, runs
from durable_cli.store.checkpoints import Checkpoint
from durable_cli.store.database import Transaction


def drop_stale_checkpoints(tx: Transaction, plan: Plan) -> None:
    """A checkpoint counts work that going back, or any undo here or in a parent, may have taken away."""
    numbers = checkpoints.numbers_of(tx, plan.run.seq)
    if numbers and (plan.goes_back or _has_been_undone(tx, plan.run)):
        undos = {op.number for op in plan.journal if op.role == Role.UNDO}
        checkpoints.store(tx, [Checkpoint(plan.run.seq, each, None) for each in numbers if each not in undos])


def give_back_messages(tx: Transaction, plan: Plan) -> None:
    """The run will wait for these anew, so their senders have to be able to send them again."""
    if signals := [op.message for op in plan.dropped if op.message and op.output]:
        inbox.free_keys(tx, plan.run.seq, signals)
    read = [op for op in plan.dropped if op.kind == Kind.RECEIVE and op.input == FOR_REQUEST and op.output]
    if read:
        payloads.fill_in(tx, read := list(map(copy.copy, read)))
        requests.give_back(tx, [int(members(op.output or "")["message"]) for op in read])


def _has_been_undone(tx: Transaction, run: runs.Head) -> bool:
    if undone_steps(operations.journal(tx, run.seq)):
        return True
    parents = runs.heads(tx, [run.parent]) if run.parent and not run.detached else []
    return any(_has_been_undone(tx, parent) for parent in parents)
