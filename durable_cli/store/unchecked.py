"""Inputs that clients have stored and no engine has seen."""

from __future__ import annotations

from durable_cli.store.database import Transaction


def resting_inputs(tx: Transaction, workflow: str) -> list[tuple[int, str, str, str]]:
    """The number, id, status and input of each run that is delayed, or was cancelled before it began."""
    return tx.rows(
        """SELECT seq, id, status, input FROM runs JOIN inputs ON run = seq
           WHERE status IN ('suspended', 'cancelled') AND workflow = ? AND version IS NULL AND is_raw""",
        workflow,
    )


def schedule_data(tx: Transaction, workflow: str) -> list[tuple[str, str]]:
    return tx.rows("SELECT name, data FROM schedules WHERE workflow = ? AND NOT declared", workflow)


def replace_schedule_data(tx: Transaction, name: str, data: str) -> None:
    tx.run("UPDATE schedules SET data = ? WHERE name = ?", data, name)
