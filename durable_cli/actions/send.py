"""Sends signals and publishes events."""

from __future__ import annotations

import json
from collections.abc import Sequence

from durable_cli.actions.start import start_each
from durable_cli.model.formats.documents import loads
from durable_cli.model.problems import DurableError
from durable_cli.model.records.events import Shape, event_topic
from durable_cli.model.records.messages import Mail
from durable_cli.model.records.runs import ENDED, NewRun, new_run_id
from durable_cli.store import events, inbox, operations, runs, workflows
from durable_cli.store.database import Transaction
from durable_cli.store.events import Event
from durable_cli.store.inbox import Letter

_EVENTS_AT_ONCE = 500


class RunEnded(DurableError):
    """The run can take no more signals."""


def signal(tx: Transaction, now: int, run: runs.Head, name: str, data: str, key: str | None) -> bool:
    """False if the run has had this signal with this key before, even if it has ended since."""
    key = None if key is None else json.dumps([name, key])
    if key and inbox.has_key(tx, run.seq, key):
        return False
    if run.status in ENDED:
        raise RunEnded(
            f"run {run.id} has ended ({run.status}) and can take no signal",
            "nothing was sent; see what happened with: durable runs inspect",
        )
    inbox.post(tx, [Letter(run.seq, now, Mail.SIGNAL, name, None, key, data)])
    return True


def publish(tx: Transaction, now: int, name: str, data: str, key: str | None) -> bool:
    """False if an event of this name was published with this key before."""
    event = events.insert(tx, now, name, data, key)
    if event is None:
        return False
    if shapes := events.shapes(tx, name):
        topics = _topics(event, shapes)
        events.index(tx, [(topic, event.id) for topic in topics])
        inbox.post(tx, [_letter(run, event) for _, run, _ in operations.subscribers(tx, topics)])
    return True


def answer_event_waits(tx: Transaction, waits: Sequence[tuple[int, str, Shape, str]]) -> None:
    """Give each new wait the first event that was published before it and fits."""
    for name, shape in {repr(wait[1:3]): wait[1:3] for wait in waits}.values():
        if events.add_shape(tx, name, shape):
            found = [
                (topic, event.id) for event in events.named(tx, name) for topic in _topics(event, [shape])
            ]
            events.index(tx, found)
    for run, _, _, topic in waits:
        if event := events.first_unposted(tx, run, topic):
            inbox.post(tx, [_letter(run, event)])


def start_listeners(tx: Transaction, now: int) -> None:
    """Start a run of each `on_event` workflow for the events that have not had theirs."""
    fresh = events.take_fresh(tx, _EVENTS_AT_ONCE)
    listeners = {name: workflows.listeners(tx, name) for name in {event.name for event in fresh}}
    wanted = [
        NewRun(new_run_id(), each.name, event.data) for event in fresh for each in listeners[event.name]
    ]
    start_each(tx, now, wanted)


def _topics(event: Event, shapes: Sequence[Shape]) -> list[str]:
    data = loads(event.data)
    return [topic for shape in shapes if (topic := event_topic(event.name, shape, data))]


def _letter(run: int, event: Event) -> Letter:
    return Letter(run, event.at, Mail.EVENT, event.name, None, f"{events.KEY_PREFIX}{event.id}", event.data)
