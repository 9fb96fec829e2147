"""Retries or cancels the runs that a command names or matches, and says what came of each."""

from __future__ import annotations

import contextlib
import dataclasses
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from durable_cli.actions.cancel import cancel
from durable_cli.actions.retry import retry, runs_to_retry
from durable_cli.actions.retrying.parents import why_unread
from durable_cli.actions.retrying.plans import RetryOptions
from durable_cli.cli import waiting
from durable_cli.cli.output import print_error
from durable_cli.cli.place import Place
from durable_cli.client.arguments import Filters, run_filter
from durable_cli.client.bulk import Steering, for_each_run
from durable_cli.client.reading import current
from durable_cli.model.display.text import count_of
from durable_cli.model.problems import DefinitionError, DurableError, InputError
from durable_cli.model.records.runs import ENDED, LIVE, Run, Status
from durable_cli.store import listing, runs, undos, windows
from durable_cli.store.database import Transaction

_MOST_LISTED = 20
# Long enough for a run with nothing to undo to end.
_CANCEL_PATIENCE = "1s"


class Selection(NamedTuple):
    ids: Sequence[str]
    filters: Filters
    confirmed: bool

    @property
    def is_one(self) -> bool:
        return len(self.ids) == 1


def retry_runs(
    place: Place, selection: Selection, options: RetryOptions, *, dry_run: bool, wait: bool
) -> int:
    ids = _choose(place, selection, Steering(options))
    if len(selection.ids) > 1:
        ids = place.session.read(windows.executions_in_place_of, ids)
    options = dataclasses.replace(options, is_bulk=not selection.is_one)
    if ids:
        place.remark_if_code_is_newer()
    if dry_run:
        from durable_cli.cli.rehearsal import show_rehearsals

        return show_rehearsals(place, ids, options, as_list=not selection.is_one)
    if wait:
        _load_code(place)
    with_children: list[str] = []
    unread: dict[str, str] = {}

    def action(tx: Transaction, now: int, run: runs.Head) -> None:
        retried = runs_to_retry(tx, run, options)
        if selection.is_one and not options.undos and (reason := why_unread(tx, run)):
            unread[run.id] = reason
        retry(tx, now, run, options)
        with_children.extend(each.id for each in retried)

    done, status = _apply(place, ids, action)
    for id, reason in unread.items():
        place.out.remark(f"run {id} goes on alone: {reason}")
    if wait and done and options.undos:
        return _wait_for_undos(place, selection, done, with_children) or status
    if wait and done:
        return waiting.wait_and_report(place, done, as_list=not selection.is_one, run_here=True) or status
    _report(place, selection, done, lambda run: "is being retried")
    if done:
        place.remark_if_no_daemon()
    return status


def _wait_for_undos(
    place: Place, selection: Selection, ids: Sequence[str], with_children: Sequence[str]
) -> int:
    """The runs stay failed or cancelled, so what counts is whether anything is left to undo."""

    def outcome(run: Run[Any]) -> str:
        left = f"{count_of(run.not_undone, 'step')} not undone" if run.not_undone else "nothing left to undo"
        return f"is {run.status}" + (f", with {left}" if run.status in ENDED else "")

    status = waiting.wait(place, with_children, run_here=True)
    after = _report(place, selection, ids, outcome)
    return status or int(any(run.not_undone or run.status not in ENDED for run in after))


def cancel_runs(place: Place, selection: Selection, *, force: bool, wait: bool) -> int:
    ids = _choose(place, selection, Steering())
    if wait and not force:
        _load_code(place)
    had_ended: set[str] = set()
    written_off: set[str] = set()

    def action(tx: Transaction, now: int, run: runs.Head) -> None:
        if run.status in ENDED:
            (written_off if force and undos.runs_in_tree(tx, run.seq) else had_ended).add(run.id)
        cancel(tx, now, run, force=force)

    def outcome(run: Run[Any]) -> str:
        if run.not_undone:
            retry = place.spell("runs", "retry", run.run_id, "--undos")
            return f"is {run.status}, but {count_of(run.not_undone, 'step')} could not be undone" + (
                f"; try again with: {retry}" if len(ids) <= _MOST_LISTED else ""
            )
        if run.run_id in written_off:
            return f"stays {run.status}, and what it left undone is no longer reported"
        if run.run_id in had_ended:
            return f"had ended already, and stays {run.status}"
        if run.status == Status.BLOCKED:
            return "is blocked, so its undos cannot run; mend its code, or end it with --force"
        if run.status in LIVE:
            return "is cancelling"
        return "; ".join([run.status, *(run.error.message.split("\n  ")[1:] if run.error else ())])

    done, status = _apply(place, ids, action)
    if wait:
        status = waiting.wait(place, done, run_here=True) or status
    elif place.session.has_engine():
        with contextlib.suppress(TimeoutError):
            place.client.wait_many(done, _CANCEL_PATIENCE)
    after = _report(place, selection, done, outcome)
    if any(run.status in LIVE for run in after):
        place.remark_if_no_daemon()
    went_well = (*LIVE, Status.CANCELLED)
    return status or int(
        any(run.not_undone or not (run.status in went_well or run.run_id in written_off) for run in after)
    )


def confirm(question: str) -> None:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not answer.endswith("\n") or not sys.stdin.isatty():
        print(file=sys.stderr)
    if answer.strip().lower() not in ("y", "yes"):
        raise DurableError(
            "not confirmed, so nothing was changed", "to go ahead without the question, add --yes"
        )


def _load_code(place: Place) -> None:
    """A wait may need it. If it is faulty, that has to be known before anything is changed."""
    try:
        _ = place.registry
    except DefinitionError as error:
        place.do_without_code(error)


def _choose(place: Place, selection: Selection, steering: Steering) -> list[str]:
    has_filter, verb = any(value is not None for value in selection.filters.values()), steering.verb
    if bool(selection.ids) == has_filter and (has_filter or not (steering.retry and steering.retry.undos)):
        raise InputError(
            f"say which runs to {verb}", "give either ids, or filters such as --status and --workflow"
        )
    if selection.ids:
        return list(dict.fromkeys(map(place.find_run, selection.ids)))
    ids = place.session.read(steering.choose, run_filter(selection.filters))
    if not ids:
        place.out.remark(f"no runs to {verb} match")
    elif not selection.confirmed:
        confirm(f"{verb.capitalize()} {count_of(len(ids), 'run')}?")
    return ids


def _apply(
    place: Place, ids: Sequence[str], action: Callable[[Transaction, int, runs.Head], None]
) -> tuple[list[str], int]:
    """The runs for which it worked, and the exit status."""
    refused = for_each_run(place.session, ids, action)
    if refused and len(ids) == 1:
        raise refused[ids[0]]
    for error in list(refused.values())[:_MOST_LISTED]:
        print_error(error)
    if refused:
        place.out.remark(f"{len(refused):,} of {count_of(len(ids), 'run')} left as they were")
    return [id for id in ids if id not in refused], int(bool(refused))


def _report(
    place: Place, selection: Selection, ids: Sequence[str], outcome: Callable[[Run[Any]], str]
) -> list[Run[Any]]:
    if selection.is_one:
        after: list[Run[Any]] = place.session.read(current, ids)
    else:
        after = list(place.session.read(listing.brief, ids).values())
    if place.json:
        place.out.json(after[0].to_json() if selection.is_one else [run.to_json() for run in after])
    elif len(after) <= _MOST_LISTED:
        for run in after:
            place.out.line(f"run {run.run_id} {outcome(run)}")
    else:
        for text, count in Counter(map(outcome, after)).most_common():
            place.out.line(f"{count_of(count, 'run')}: each {text}")
    return after
