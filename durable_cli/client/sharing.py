"""Lets a write that meets another thread's share a commit with all that are waiting."""

from __future__ import annotations

from collections.abc import Callable
from queue import SimpleQueue
from typing import TypeVar

from durable_cli.client.group_write import in_this_context
from durable_cli.client.session import Session
from durable_cli.store.database import Transaction

R = TypeVar("R")


def write_with_others(
    session: Session, action: Callable[[Transaction, int], R], *, create: bool = False
) -> R:
    """Like `Session.write`, for an action that any thread can carry out."""
    if not (session.is_writing and session.can_share):
        return session.write(action, create=create)
    from durable_cli.client import write_line  # which imports pydantic

    write_line.submit(session, in_this_context(action), outcome := SimpleQueue[R | BaseException]())
    if isinstance(result := outcome.get(), BaseException):
        raise result
    return result
