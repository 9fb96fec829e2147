"""Published events, and the index by which waits find them."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from durable_cli.model.formats.documents import compact
from durable_cli.model.records.events import Shape
from durable_cli.store.database import Transaction

KEY_PREFIX = "event:"


class Event(NamedTuple):
    id: int
    name: str
    at: int
    data: str


def insert(tx: Transaction, now: int, name: str, data: str, key: str | None) -> Event | None:
    """None if an event of this name already has the key."""
    id = tx.value(
        "INSERT OR IGNORE INTO events (name, key, at, data) VALUES (?, ?, ?, ?) RETURNING id",
        name,
        key,
        now,
        data,
    )
    return None if id is None else Event(id, name, now, data)


def named(tx: Transaction, name: str) -> Iterator[Event]:
    return map(Event._make, tx.execute("SELECT id, name, at, data FROM events WHERE name = ?", (name,)))


def take_fresh(tx: Transaction, limit: int) -> list[Event]:
    rows = tx.rows(
        """UPDATE events SET fresh = 0 WHERE id IN (SELECT id FROM events WHERE fresh = 1 ORDER BY id LIMIT ?)
           RETURNING id, name, at, data""",
        limit,
    )
    return sorted(map(Event._make, rows))


def shapes(tx: Transaction, name: str) -> list[Shape]:
    return [json.loads(shape) for shape in tx.column("SELECT shape FROM event_shapes WHERE name = ?", name)]


def add_shape(tx: Transaction, name: str, shape: Shape) -> bool:
    """True if it is new."""
    return bool(
        tx.run("INSERT OR IGNORE INTO event_shapes (name, shape) VALUES (?, ?)", name, compact(shape))
    )


def index(tx: Transaction, topics: Sequence[tuple[str, int]]) -> None:
    tx.run_for("INSERT OR IGNORE INTO event_topics (topic, event) VALUES ...", topics)


def first_unposted(tx: Transaction, run: int, topic: str) -> Event | None:
    """The first event on `topic` since the run was created that has not been put in its inbox."""
    row = tx.row(
        f"""SELECT id, name, at, data FROM event_topics JOIN events ON id = event
            WHERE topic = ?2 AND event > (SELECT events_after FROM runs WHERE seq = ?1)
              AND NOT EXISTS (SELECT 1 FROM inbox WHERE run = ?1 AND key = '{KEY_PREFIX}' || event)
            ORDER BY event LIMIT 1""",
        run,
        topic,
    )
    return Event(*row) if row else None
