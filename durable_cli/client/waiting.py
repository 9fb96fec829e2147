"""Waits for runs by watching the database. The caller does the sleeping, so sync and async share this."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from durable_cli.actions.find import own_id
from durable_cli.client.arguments import id_of
from durable_cli.client.reading import current, goes_on_under_former_id
from durable_cli.client.session import Session
from durable_cli.model.records.runs import Run
from durable_cli.model.times import Duration, describe, to_millis
from durable_cli.store import listing
from durable_cli.store.database import Transaction

_SHORTEST_PAUSE = 0.00005
_SHORTEST_PAUSE_ON_A_SERVER = 0.0002
_LONGEST_PAUSE = 0.05
_LOOKED_AT_AT_ONCE = 500


def pauses_until_at_rest(
    session: Session,
    runs: Sequence[Run[Any] | str],
    timeout: Duration | None,
    found: list[Run[Any]] | None = None,
) -> Iterator[float]:
    """Yields the seconds to sleep, until each run has ended or is blocked.

    They are added to `found` as they come to rest, while the engines are busy with the others. Without that, give ids.
    """
    limit = None if timeout is None else to_millis(timeout)
    ids = [id_of(run) for run in runs]
    started, done, seen = time.monotonic(), 0, None

    def look(tx: Transaction) -> int:
        some = ids[done : done + _LOOKED_AT_AT_ONCE]
        count = 0
        while live := listing.first_live_run(tx, some[count:]):
            count += live[0]
            # An id stands for whichever run has it, and a `Run` for itself even if its id has been used afresh.
            run = runs[done + count]
            if isinstance(run, str) or run.seq == live[1] or own_id(tx, run) == run.run_id:
                break
            count += 1
        else:
            count = len(some)
        if found is not None and count:
            del found[done:]  # a read may be made again
            wanted = runs[done : done + count]
            for each, fresh in zip(wanted, current(tx, wanted), strict=True):
                if goes_on_under_former_id(each, fresh):
                    return len(found) - done
                found.append(fresh)
        return count

    while True:
        if (stamp := session.change_stamp()) != seen:
            seen, count = stamp, _LOOKED_AT_AT_ONCE
            while done < len(ids) and count == _LOOKED_AT_AT_ONCE:
                count = session.read(look)
                done += count
        if done == len(ids):
            return
        waited = time.monotonic() - started
        if limit is not None and waited * 1000 >= limit:
            raise not_ended(ids[done], limit)
        yield pause_after(session, waited)


def not_ended(id: str, millis: int) -> TimeoutError:
    return TimeoutError(f"run {id} has not ended after {describe(millis)}; it goes on")


def pause_after(session: Session, waited: float) -> float:
    """A small share of the time waited so far: what is quick is seen at once, and a long wait is cheap."""
    shortest = _SHORTEST_PAUSE if isinstance(session.settings.db, Path) else _SHORTEST_PAUSE_ON_A_SERVER
    return min(max(waited / 50, shortest), _LONGEST_PAUSE)
