"""Waits for runs, showing how they get on, and reports how they ended."""

from __future__ import annotations

import contextlib
import signal
import sys
import time
from collections.abc import Sequence
from typing import Any

from durable_cli.cli.place import Place
from durable_cli.cli.views.progress import Progress, new_progress
from durable_cli.client.reading import current
from durable_cli.client.stand_in import serving_clients
from durable_cli.client.waiting import pauses_until_at_rest
from durable_cli.model.display.text import count_of
from durable_cli.model.formats.documents import loads
from durable_cli.model.records.runs import LIVE, Run, Status
from durable_cli.store import listing

TIMED_OUT = 124
_MOST_FAILURES_SHOWN = 10


def wait_and_report(
    place: Place, ids: Sequence[str], *, as_list: bool, run_here: bool, timeout: str | None = None
) -> int:
    status = wait(place, ids, run_here=run_here, timeout=timeout)
    runs: list[Run[Any]] = place.session.read(current, ids)
    if place.json:
        place.out.json([run.to_json() for run in runs] if as_list else runs[0].to_json())
    elif as_list and not status:
        place.out.json([loads(run.output_text) for run in runs])
    elif runs[0].status == Status.COMPLETED and not status:
        place.out.json(loads(runs[0].output_text))
    unsuccessful = [run for run in runs if run.status != Status.COMPLETED]
    if not status:
        _explain(place, unsuccessful)
    return status or int(bool(unsuccessful))


def wait(place: Place, ids: Sequence[str], *, run_here: bool, timeout: str | None = None) -> int:
    """Returns 0 once the runs have ended or are blocked, or else the exit status."""
    live = [run for run in place.session.read(listing.brief, ids).values() if run.status in LIVE]
    if not live:
        return 0
    can_run = run_here and all(run.workflow in place.registry.versions for run in live)
    if not can_run:
        place.remark_if_no_daemon()
    try:
        with new_progress(place.session, ids, sys.stderr) as progress:
            status = _run_here(place, ids, progress) if can_run else watch(place, ids, progress, timeout)
    except KeyboardInterrupt:
        status = 130
    except TimeoutError as error:
        place.out.remark(str(error))
        return TIMED_OUT
    if status:
        goes_on = "it goes on" if place.session.has_engine() else "it goes on when a daemon runs"
        place.out.remark(f"stopped waiting; {goes_on}. See it with: {place.spell('runs', 'inspect', ids[0])}")
    return status


def watch(place: Place, ids: Sequence[str], progress: Progress, timeout: str | None = None) -> int:
    for pause in pauses_until_at_rest(place.session, ids, timeout):
        progress.refresh()
        time.sleep(max(pause, 0.001))
    return 0


def _run_here(place: Place, ids: Sequence[str], progress: Progress) -> int:
    import asyncio

    from durable_cli.daemon import logs
    from durable_cli.daemon.host import run_loop
    from durable_cli.daemon.temporary import ForegroundWait, Interrupted

    foreground = ForegroundWait(place.session, place.registry, ids, place.out.remark, progress.stop)

    async def keep_showing() -> None:
        try:
            while True:
                progress.refresh()
                await asyncio.sleep(0.05)
        except SystemExit:  # how rich says that the pipe has closed
            foreground.interrupt(signal.SIGPIPE)

    async def see_through() -> None:
        showing = asyncio.create_task(keep_showing())
        try:
            await foreground.until_at_rest()
        finally:
            showing.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await showing

    # The display already shows each step and each end.
    logs.configure(
        place.settings.log_level, place.settings.log_format, quiet=["durable.runs", "durable.steps"]
    )
    try:
        with serving_clients(place.session):
            run_loop(see_through())
    except Interrupted as interruption:
        return 128 + interruption.signal_number
    return 0


def _explain(place: Place, unsuccessful: Sequence[Run[Any]]) -> None:
    for run in unsuccessful[:_MOST_FAILURES_SHOWN]:
        error = run.error
        why = error and (error.message if run.status != Status.FAILED else error)
        place.out.remark(f"run {run.run_id} {'is ' * (run.status == Status.BLOCKED)}{run.status}: {why}")
    if len(unsuccessful) > _MOST_FAILURES_SHOWN:
        place.out.remark(f"and {count_of(len(unsuccessful) - _MOST_FAILURES_SHOWN, 'more run')}")
    if unsuccessful:
        place.out.remark(f"see more with: {place.spell('runs', 'inspect', unsuccessful[0].run_id)}")
