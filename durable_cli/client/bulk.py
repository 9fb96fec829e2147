"""Applies one action to many runs."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

from durable_cli.actions.find import find_run
from durable_cli.client.session import Session
from durable_cli.model.problems import DurableError
from durable_cli.store import runs
from durable_cli.store.database import Transaction

# Short transactions with a gap between them, so that the engine's commits are not held up.
_TRANSACTION_SECONDS = 0.02
_GAP_SECONDS = 0.01


def for_each_run(
    session: Session, ids: Sequence[str], action: Callable[[Transaction, int, runs.Head], None]
) -> dict[str, DurableError]:
    """Returns why the action was refused, for the runs where it was. Those are left as they were."""
    refused: dict[str, DurableError] = {}
    done = 0

    def some(tx: Transaction, now: int) -> tuple[int, dict[str, DurableError]]:
        until, index, refusals = time.monotonic() + _TRANSACTION_SECONDS, done, {}
        while index < len(ids) and time.monotonic() < until:
            try:
                with tx.savepoint():
                    action(tx, now, find_run(tx, ids[index]))
            except DurableError as error:
                refusals[ids[index]] = error
            index += 1
        return index, refusals

    while done < len(ids):
        done, refusals = session.write(some)
        refused |= refusals
        time.sleep(_GAP_SECONDS if done < len(ids) else 0)
    return refused
