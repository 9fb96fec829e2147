"""The catalog of workflows that engines have loaded."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from durable_cli.store.database import AMONG, Transaction


class Entry(NamedTuple):
    name: str
    version: int
    summary: str
    source: str
    input_schema: str
    output_schema: str
    is_alarm: bool
    # What a client checks a start by. The schemas are for people to read.
    input_type: str | None
    on_event: str | None
    gathers: str | None = None


_SELECT = f"SELECT {', '.join(Entry._fields)} FROM workflows"


def register(tx: Transaction, entries: Sequence[Entry], *, replace_all: bool) -> None:
    if replace_all:
        tx.run("DELETE FROM workflows")
    replacements = ", ".join(f"{name} = excluded.{name}" for name in Entry._fields[2:])
    tx.run_for(
        f"""INSERT INTO workflows ({", ".join(Entry._fields)}) VALUES ...
            ON CONFLICT (name, version) DO UPDATE SET {replacements}""",
        entries,
    )


def delete(tx: Transaction, name: str) -> None:
    tx.run("DELETE FROM workflows WHERE name = ?", name)


def entries(tx: Transaction) -> list[Entry]:
    return [Entry(*row) for row in tx.rows(f"{_SELECT} ORDER BY name, version")]


def newest(tx: Transaction, name: str) -> Entry | None:
    row = tx.row(f"{_SELECT} WHERE name = ? ORDER BY version DESC LIMIT 1", name)
    return Entry(*row) if row else None


def names(tx: Transaction) -> list[str]:
    return tx.column("SELECT DISTINCT name FROM workflows ORDER BY name")


def listeners(tx: Transaction, event: str) -> list[Entry]:
    """The workflows that the event starts."""
    is_newest = "version = (SELECT max(version) FROM workflows AS other WHERE other.name = workflows.name)"
    return [Entry(*row) for row in tx.rows(f"{_SELECT} WHERE on_event = ? AND {is_newest}", event)]


def known_among(tx: Transaction, names: Collection[str]) -> set[str]:
    return set(tx.column(f"SELECT name FROM workflows WHERE name {AMONG}", tx.array(names)))


def self_starting(tx: Transaction) -> list[str]:
    """Those that an event or a failure starts, with no caller that names them."""
    return tx.column(
        "SELECT DISTINCT name FROM workflows WHERE on_event IS NOT NULL OR is_alarm = 1 ORDER BY name"
    )


def alarms(tx: Transaction) -> list[str]:
    return tx.column("SELECT DISTINCT name FROM workflows WHERE is_alarm = 1")
