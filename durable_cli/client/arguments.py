"""Checks what callers pass to a client, and puts it in the form that actions take."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import itertools
import json
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from durable_cli.model.formats.documents import loads
from durable_cli.model.names import LARGEST_COUNT, check_choice, check_count, check_name
from durable_cli.model.problems import DurableError, InputError, InvalidValue
from durable_cli.model.records.runs import STATUSES, NewRun, Run, RunFilter, new_run_id
from durable_cli.model.times import Duration, Time, field_millis, to_epoch

if TYPE_CHECKING:
    from durable_cli.client.targets import Target

# Enough for every order of six items in a small input.
_TRIED_BYTES = 200_000


class StartOptions(TypedDict, total=False):
    start_at: Time | None
    delay: Duration | None
    tags: Iterable[str]
    priority: int
    # With "new", an id whose run has ended is used afresh.
    if_ended: Literal["keep", "new"]
    # The caller's own, on PostgreSQL: the start then commits or rolls back with its transaction.
    connection: Any


_START_OPTIONS = list(StartOptions.__annotations__)


class Filters(TypedDict, total=False):
    """Every one given must fit. `step` and `code` are those of the failure; two times bound the creation."""

    status: str | Sequence[str] | None
    workflow: Any
    tag: str | Sequence[str] | None
    parent: str | None
    step: str | None
    code: str | None
    since: Time | None
    until: Time | None
    ended_since: Time | None


def id_of(run: Run[Any] | str) -> str:
    return run.run_id if isinstance(run, Run) else check_name(run, "run id", longest=None)


def new_runs(
    target: Target, inputs: Iterable[tuple[str, Any]], options: StartOptions, id: str | None = None
) -> list[NewRun]:
    """`inputs` are pairs of where a value came from, for errors, and the value."""
    for option in options:
        check_choice(option, _START_OPTIONS, "start option")
    start_at, delay = options.get("start_at"), options.get("delay")
    if start_at is not None and delay is not None:
        raise InputError("a run cannot have both a start time and a delay", "give one of them")
    when = None if start_at is None else to_epoch(start_at)
    wait = field_millis(delay, "delay") if delay else 0
    tags = sorted({check_name(tag, "tag") for tag in _several(options.get("tags"))})
    priority = check_count(options.get("priority", 0), "priority", least=-LARGEST_COUNT)
    renews = check_choice(options.get("if_ended", "keep"), ("keep", "new"), "if_ended") == "new"
    if renews and id is None:
        raise InputError('if_ended="new" is about an id, and none was given', "give an id, or leave it out")
    runs = []
    for source, value in inputs:
        try:
            text = target.encode_input(value, source)
        except InvalidValue as error:
            hint = error.hint or f"see the expected shape with: durable workflows {target.name}"
            raise InvalidValue(error.message, hint) from None
        run = NewRun(new_run_id(), target.name, text, when, wait, priority, tags, is_raw=not target.has_code)
        if id is not None:
            run.renews = renews
            run.id, run.same_input, run.fingerprint = (
                check_name(id, "id"),
                functools.partial(target.same_input, given=value),
                _fingerprint(value, text),
            )
        runs.append(run)
    return runs


def _fingerprint(given: Any, text: str) -> str:
    """Of the input before defaults were filled in, by which a repeated start is known whatever has become of it."""
    try:
        canonical = json.dumps(given, sort_keys=True)
    except (TypeError, ValueError):
        from durable_cli.model.values import encode_loosely

        with contextlib.suppress(DurableError):
            text = encode_loosely(given, sys.maxsize, "the input") if isinstance(given, dict | list) else text
        canonical = json.dumps(loads(text), sort_keys=True)
    return hashlib.sha256(canonical.encode()).hexdigest()[:32]


def has_fingerprint(given: Any, text: str, fingerprint: str | None) -> bool:
    """Whether it has with its sets in some order. 0.1.0 took them as they came, which differs between processes."""
    return any(
        _fingerprint(each, text) == fingerprint for each in _orderings(given, 1 + _TRIED_BYTES // len(text))
    )


def _orderings(value: Any, most: int) -> list[Any]:
    """The value with lists for its sets, first in their present order."""
    from durable_cli.model.values.differences import parts

    every: Iterable[Any] = [value]
    if isinstance(value, set | frozenset):
        every = map(list, itertools.permutations(value))
    elif inside := parts(value):
        every = map(list, itertools.product(*(_orderings(part, most) for part in inside.values())))
        if not isinstance(value, Sequence):
            every = (dict(zip(inside, each, strict=True)) for each in every)
    return list(itertools.islice(every, most))


def run_filter(filters: Filters) -> RunFilter:
    for name in filters:
        check_choice(name, list(Filters.__annotations__), "filter")
    workflow, since, until = filters.get("workflow"), filters.get("since"), filters.get("until")
    ended_since = filters.get("ended_since")
    texts = {"workflow": getattr(workflow, "name", workflow)} | {
        name: filters.get(name) for name in ("parent", "step", "code")
    }
    return RunFilter(
        status=tuple(check_choice(status, STATUSES, "status") for status in _several(filters.get("status"))),
        tag=tuple(check_name(tag, "tag") for tag in _several(filters.get("tag"))),
        # A run made just after `since` may carry the millisecond that had begun before it.
        since=None if since is None else to_epoch(since, round_down=True),
        until=None if until is None else to_epoch(until),
        ended_since=None if ended_since is None else to_epoch(ended_since, round_down=True),
        **{name: check_name(text, name, longest=None) for name, text in texts.items() if text is not None},
    )


def _several(value: str | Iterable[str] | None) -> Iterable[str]:
    return () if value is None else [value] if isinstance(value, str) else value
