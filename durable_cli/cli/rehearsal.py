"""Replays runs in this process, for `check` and `runs retry --dry-run`."""

from __future__ import annotations

import contextlib
import dataclasses
import signal
from collections.abc import Iterator, Sequence
from types import FrameType

from durable_cli.actions.find import find_run
from durable_cli.actions.rehearse import DryRun, Rehearse, dry_run
from durable_cli.actions.retrying.plans import RetryOptions
from durable_cli.actions.retrying.standing_work import NotRetried
from durable_cli.cli.output import print_error
from durable_cli.cli.place import Place
from durable_cli.cli.views.rehearsals import dry_run_view
from durable_cli.model.times import describe
from durable_cli.replay.execution import Execution, ReplayConfig
from durable_cli.replay.loop import Evicted
from durable_cli.replay.rehearsal import rehearse
from durable_cli.store.database import Transaction


def rehearser(place: Place) -> Rehearse:
    setting, limit = ReplayConfig(place.registry, place.settings.max_value_size), place.settings.turn_timeout

    @contextlib.contextmanager
    def time_limit(execution: Execution) -> Iterator[None]:
        last_turn = 0

        def look(number: int, frame: FrameType | None) -> None:
            nonlocal last_turn
            if execution.turn == last_turn and execution.loop.in_turn:
                execution.halt_stuck(f"the workflow ran for {describe(limit)} without waiting")
                raise Evicted
            last_turn = execution.turn

        signal.signal(signal.SIGALRM, look)
        signal.setitimer(signal.ITIMER_REAL, limit / 1000, limit / 1000)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)

    return lambda run, journal: rehearse(run, journal, place.session.clock(), setting, time_limit)


def show_rehearsals(place: Place, ids: Sequence[str], options: RetryOptions, *, as_list: bool) -> int:
    replay, results, status = rehearser(place), [], 0
    # Their parents' retries take them along, and have put any question about them.
    in_place: set[str] = set()

    def try_out(tx: Transaction, id: str) -> DryRun:
        run = find_run(tx, id)
        has_code = run.workflow in place.registry.versions
        if not has_code:
            place.out.remark(
                f"the code of {run.workflow} is not loaded here, so only the journal's side is shown"
            )
        its_options = dataclasses.replace(options, force=options.force or id in in_place)
        result = dry_run(tx, run, its_options, replay if has_code else None)
        in_place.update(result.children)
        return result

    for id in ids:
        try:
            results.append(place.session.read(try_out, id))
        except NotRetried as refusal:
            if not as_list:
                raise
            print_error(refusal)
            status = 1
    if place.json:
        place.out.json([each.to_json() for each in results] if as_list else results[0].to_json())
    else:
        for each in results:
            place.out.show(dry_run_view(each))
        place.out.remark("this was a dry run; nothing was changed")
    return status
