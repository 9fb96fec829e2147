"""Lets a library keep a retry from starting work that goes against what the journal holds.

The journal sees only names and arguments. A library that makes steps as the body runs, as for an agent, knows more:
that a call was denied, or that the next one would be told of another outcome than the recorded one. It is asked only
about a step or child that no recorded operation fits, so it has no say in a replay.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import NamedTuple

from durable_cli.model.records.operations import Operation


class Objection(NamedTuple):
    # The spare operation that the new work would go against.
    recorded: Operation
    # What is wrong and what to do about it, a line each.
    lines: tuple[str, ...]
    # Whether `--changed redo` overrules it. If not, only going back over the operation does.
    yields_to_redo: bool = True


# It is given the name of the step or child.
Objector = Callable[[str], Objection | None]

OBJECTORS: ContextVar[tuple[Objector, ...]] = ContextVar("durable_objectors", default=())


@contextlib.contextmanager
def objecting(*objectors: Objector) -> Iterator[None]:
    """For the work that is asked for within. They are called at the end of its turn, and can block the run."""
    token = OBJECTORS.set((*OBJECTORS.get(), *objectors))
    try:
        yield
    finally:
        with contextlib.suppress(ValueError):  # a body that has left memory may be closed in any context
            OBJECTORS.reset(token)
