"""A request: a message whose sender waits for the run's reply."""

from __future__ import annotations

from typing import Final, NamedTuple

UNREAD: Final = "unread"
READ: Final = "consumed"
SET_ASIDE: Final = "set_aside"
ANSWERED: Final = "answered"
REFUSED: Final = "refused"

# In the journal, after either of those two: it was given in an `except` or a `finally`, so a retry may give another.
IN_HANDLER: Final = " in a handler"
# And after that, where an earlier try of the run has replied.
ONCE_ANSWERED: Final = f", once {ANSWERED}"

# Why one was set aside that the run had read.
LEFT_BEHIND: Final = "the run continued as new without replying to it"
# Why one was set aside that the run must never read.
WITHDRAWN: Final = "it was not read in time"


class Reply(NamedTuple):
    run: int
    message: int
    # ANSWERED with the value's text, or REFUSED with an error's.
    state: str
    data: str


class Exchange(NamedTuple):
    """A request as people see it. `data` is its own until the run has read it, and then the reply."""

    id: int
    name: str
    at: int
    state: str
    problem: str | None
    data: str | None


class Sent(NamedTuple):
    """How a request stands."""

    id: int
    state: str
    deadline: int
    problem: str | None
    reply: str | None

    @property
    def is_withdrawn(self) -> bool:
        return self.problem == WITHDRAWN
