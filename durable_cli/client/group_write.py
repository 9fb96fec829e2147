"""Makes the writes of many callers with one sync of the disk, where the database takes one writer at a time."""

from __future__ import annotations

import contextlib
import contextvars
from collections.abc import Callable, Sequence
from typing import Any

from durable_cli.client.session import Session
from durable_cli.model.problems import DurableError
from durable_cli.store.database import Transaction

Action = Callable[[Transaction, int], Any]


class _Spoilt(Exception):
    """One of the actions has failed in a way that may have left the transaction in any state."""


def in_this_context(action: Action) -> Action:
    """For another thread, or a later round of the loop, to carry out with the caller's trace and other variables."""
    context = contextvars.copy_context()
    return lambda tx, now: context.run(action, tx, now)


def write_together(session: Session, actions: Sequence[Action]) -> list[Any]:
    """What each has returned or raised. One that raises changes nothing, and does not affect the others."""

    def each(tx: Transaction, now: int) -> list[Any]:
        return [_within(tx, now, action) for action in actions]

    if len(actions) > 1:
        with contextlib.suppress(_Spoilt):
            return session.write(each, create=True)
    return [_by_itself(session, action) for action in actions]


def _within(tx: Transaction, now: int, action: Action) -> Any:
    try:
        with tx.savepoint():
            return action(tx, now)
    except DurableError as refusal:
        return refusal
    except Exception:
        raise _Spoilt from None


def _by_itself(session: Session, action: Action) -> Any:
    try:
        return session.write(action, create=True)
    except Exception as error:
        return error
