"""Reads runs afresh for a caller who has their ids, or has them as they stood earlier."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any, TypeVar

from durable_cli.actions.find import find_run, own_id
from durable_cli.client.arguments import id_of
from durable_cli.model.errors import RunFailed
from durable_cli.model.records.runs import LIVE, Run, Status
from durable_cli.store import listing
from durable_cli.store.database import Transaction

R = TypeVar("R")


def current(tx: Transaction, wanted: Sequence[Run[R] | str]) -> list[Run[R]]:
    """These runs as they stand now, with their outputs typed as they were."""
    ids = [id_of(run) for run in wanted]
    found = listing.whole(tx, ids)
    for index, (id, run) in enumerate(zip(ids, wanted, strict=True)):
        if isinstance(run, Run) and (id not in found or found[id].seq != run.seq):
            id = ids[index] = own_id(tx, run)
            found |= listing.whole(tx, [id])
        if id not in found:
            find_run(tx, id)

    fresh = [found[id] for id in ids]
    if len(set(ids)) < len(ids):  # one that is wanted twice may be wanted typed and plain
        fresh = [copy.copy(each) for each in fresh]
    for each, run in zip(fresh, wanted, strict=True):
        if isinstance(run, Run):
            each.decode_output = run.decode_output
    return fresh


def goes_on_under_former_id(wanted: Run[Any] | str, found: Run[Any]) -> bool:
    """Whether it has lost its id to another run, and has been retried since."""
    return found.status in LIVE and found.run_id != id_of(wanted)


def output_of(run: Run[R]) -> R:
    if run.status != Status.COMPLETED:
        raise RunFailed(run)
    return run.output  # type: ignore[return-value]
