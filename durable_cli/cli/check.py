"""`durable check`."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from durable_cli.cli.app import command
from durable_cli.cli.output import new_console
from durable_cli.cli.place import Place
from durable_cli.model.display.text import count_of
from durable_cli.model.problems import InputError
from durable_cli.model.records.checks import Causes, count_runs
from durable_cli.model.records.runs import LIVE, Status
from durable_cli.settings import describe_not_taken
from durable_cli.store import claims, listing, runs
from durable_cli.store.database import Transaction
from durable_cli.store.errors import NoDatabase

if TYPE_CHECKING:
    from durable_cli.authoring.mistakes import Mistake

_UNFINISHED = (*LIVE, Status.BLOCKED)
_PAGE = 500
_PATIENCE_SECONDS = 5


@command
def check(
    place: Place,
    block: Annotated[
        bool, typer.Option("--block", help="After a deploy: have the waiting runs that do not fit block now.")
    ] = False,
) -> int:
    """Replay every unfinished run against the code as it is now, changing nothing. Run it before a deploy."""
    from durable_cli.authoring.mistakes import find_mistakes
    from durable_cli.cli.views.rehearsals import check_view

    mistakes = [mistake for workflow in place.registry for mistake in find_mistakes(workflow)]
    mistakes += _check_settings(place)
    if not block:
        place.read_without_migrating()
    waiting_misfits: list[int] = []
    checked, found = _replay_unfinished(place, waiting_misfits.append if block else bool)
    if not checked and not place.registry.versions:
        raise InputError("there is nothing to check", "use --module, or install a package with workflows")
    causes = found.commonest_first()
    if place.json:
        report = {
            "checked": checked,
            **{f"would_{fate}": count_runs(causes, fate) for fate in ("block", "fail")},
        }
        place.out.json(
            report | {"causes": [c.to_json() for c in causes], "mistakes": [m._asdict() for m in mistakes]}
        )
    else:
        place.out.show(check_view(checked, causes, mistakes))
    if waiting_misfits:
        _block_now(place, waiting_misfits)
    return int(bool(causes or mistakes))


def _block_now(place: Place, seqs: Sequence[int]) -> None:
    """It is the daemon that blocks them, so a run that fits the daemon's code goes back to waiting."""
    ids = [id for page in range(0, len(seqs), _PAGE) for id in _wake(place, seqs[page : page + _PAGE])]
    place.remark_if_no_daemon()
    place.remark_if_code_is_newer()
    with contextlib.suppress(TimeoutError):
        place.client.wait_many(ids, _PATIENCE_SECONDS + len(ids) / 100 if place.session.has_engine() else 0)
    blocked = place.session.read(listing.count_by_status, ids).get(Status.BLOCKED, 0)
    place.out.remark(f"the daemon has blocked {blocked:,} of {count_of(len(ids), 'waiting run')}")


def _wake(place: Place, seqs: Sequence[int]) -> list[str]:
    def action(tx: Transaction, now: int) -> list[str]:
        held = runs.held(tx, runs.heads(tx, seqs))
        waiting = [run for run in held if run.status == Status.SUSPENDED and not runs.is_put_off(tx, run.seq)]
        claims.wake(tx, [run.seq for run in waiting])
        return [run.id for run in waiting]

    return place.session.write(action)


def _check_settings(place: Place) -> Iterator[Mistake]:
    """Yields what is wrong, and remarks on what only may be."""
    from durable_cli.authoring.crontab import find_differences
    from durable_cli.authoring.mistakes import Mistake

    settings = place.settings
    if settings.not_taken:
        place.out.remark(describe_not_taken(settings))
    for each in find_differences(settings.schedules, settings.folder):
        if each.is_mistake:
            yield Mistake(each.schedule, str(settings.file), each.problem, each.remedy)
        else:
            place.out.remark(f"schedule {each.schedule}: {each.problem}; {each.remedy}")


def _replay_unfinished(place: Place, note_waiting_misfit: Callable[[int], object]) -> tuple[int, Causes]:
    from rich.progress import track

    from durable_cli.actions.rehearse import load_for_replay
    from durable_cli.cli.rehearsal import rehearser

    checked, causes, replay, console = 0, Causes(), rehearser(place), new_console(sys.stderr)
    try:
        total = sum(
            count for _, _, status, count in place.session.read(listing.counts) if status in _UNFINISHED
        )
    except NoDatabase as absence:
        place.out.remark(f"{absence.message}, so only the code is checked")
        return checked, causes
    quiet = not console.is_interactive
    for seq in track(_unfinished(place), "replaying", total, console=console, transient=True, disable=quiet):
        # Each run is read by itself, so no snapshot is held for long while the daemon goes on.
        run, journal = place.session.read(load_for_replay, seq)
        if run and run.status in _UNFINISHED:
            checked += 1
            if obstacle := replay(run, journal).obstacle:
                causes.add(run, obstacle)
                if journal and run.status == Status.SUSPENDED:
                    note_waiting_misfit(seq)
            if quiet and checked % 2000 == 0:
                place.out.remark(f"replayed {checked:,} of {total:,} runs")
    return checked, causes


def _unfinished(place: Place) -> Iterator[int]:
    last = 0
    while page := place.session.read(claims.with_status, _UNFINISHED, last, _PAGE):
        yield from page
        last = page[-1]
