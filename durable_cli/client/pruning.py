"""Prunes from outside the daemon."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator

from durable_cli.actions.prune import PAUSE_SECONDS, Prune
from durable_cli.client.session import Session
from durable_cli.model.names import check_choice
from durable_cli.model.records.runs import ENDED
from durable_cli.model.times import Duration, field_millis


def plan_prune(
    session: Session, older_than: Duration, statuses: Iterable[str], workflow: str | None
) -> Prune:
    before = session.read(lambda tx: session.clock()) - field_millis(older_than, "older than") + 1
    return Prune({check_choice(status, ENDED, "status"): before for status in statuses or ENDED}, workflow)


def carry_out(session: Session, prune: Prune) -> Iterator[int]:
    """Yields how many runs have gone so far, after each transaction."""
    while not prune.is_done:
        session.write(prune.advance)
        yield prune.deleted
        if session.has_engine():
            time.sleep(PAUSE_SECONDS)
