"""The `engines` table: who may commit, and what each has loaded."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any

from durable_cli.model.formats.documents import compact
from durable_cli.model.records.engines import EngineRecord, FailedReload, Reach
from durable_cli.store.database import Transaction

COLUMNS = ", ".join(EngineRecord._fields)


def roster(tx: Transaction) -> list[EngineRecord]:
    """Oldest first."""
    return [EngineRecord(*row) for row in tx.rows(f"SELECT {COLUMNS} FROM engines ORDER BY id")]


def add(
    tx: Transaction,
    engine: EngineRecord,
    workflows: Iterable[str],
    only: Iterable[str] | None,
    sources: Mapping[str, int],
    declarations: str,
) -> int:
    """Returns its id. That of `engine` is ignored."""
    columns, places = ", ".join(EngineRecord._fields[1:]), ", ".join("?" * len(engine[1:]))
    id: int = tx.value(f"INSERT INTO engines ({columns}) VALUES ({places}) RETURNING id", *engine[1:])
    tx.run(
        'INSERT INTO engine_code (engine, workflows, "only", sources, declarations) VALUES (?, ?, ?, ?, ?)',
        id,
        compact(list(workflows)),
        None if only is None else compact(list(only)),
        compact(dict(sources)),
        declarations,
    )
    return id


def remove(tx: Transaction, id: int) -> None:
    tx.run("DELETE FROM engines WHERE id = ?", id)
    tx.run("DELETE FROM engine_code WHERE engine = ?", id)
    tx.run("DELETE FROM scopes WHERE engine IN (?, ?)", id, -id)


def stand_in_for_owners(tx: Transaction) -> None:
    """In a copy that has runs' owners but not their engines."""
    tx.run(
        f"""INSERT INTO engines ({COLUMNS}) SELECT DISTINCT owner,
            '', '', 0, 0, 0, 'running', 0, 0, 0, 0, 0 FROM runs WHERE owner > 0"""
    )


def set_state(tx: Transaction, id: int, state: str) -> None:
    tx.run("UPDATE engines SET state = ? WHERE id = ?", state, id)


def beat(tx: Transaction, id: int, now: int, load: int) -> None:
    tx.run("UPDATE engines SET beat_at = ?, load = ? WHERE id = ?", now, load, id)


def reach(tx: Transaction, id: int) -> Reach:
    workflows, only = tx.row('SELECT workflows, "only" FROM engine_code WHERE engine = ?', id) or ("[]", None)
    return Reach(set(json.loads(workflows)), only and set(json.loads(only)))


def sources(tx: Transaction, id: int) -> dict[str, int]:
    return dict(json.loads(tx.value("SELECT sources FROM engine_code WHERE engine = ?", id) or "{}"))


def declarations(tx: Transaction, id: int) -> Any:
    return json.loads(tx.value("SELECT declarations FROM engine_code WHERE engine = ?", id) or "{}")


def note_failed_reload(tx: Transaction, now: int, id: int, reason: str) -> None:
    """It is kept with the declarations that the reload was to replace, and goes with them."""
    noted = declarations(tx, id) | {"failed_reload": [now, reason]}
    tx.run("UPDATE engine_code SET declarations = ? WHERE engine = ?", compact(noted), id)


def failed_reload(tx: Transaction, id: int) -> FailedReload | None:
    noted = declarations(tx, id).get("failed_reload")
    return FailedReload(*noted) if noted else None


def identity(tx: Transaction) -> str:
    """Of the database, and so of its copies."""
    return str(tx.value("SELECT identity FROM identity"))


def web_token(tx: Transaction) -> str:
    """Only a server keeps one."""
    return str(tx.value("SELECT web_token FROM identity"))


def only_one_of_format_1(tx: Transaction) -> tuple[int | None, str | None, bool]:
    """The pid and host of the engine, and whether it is temporary, in a database that has yet to be migrated."""
    pid, host, temporary = tx.row("SELECT pid, host, temporary FROM engine")
    return pid, host, bool(temporary)
