"""Inputs that clients have stored and no engine has seen."""

from __future__ import annotations

from durable_cli.store.database import Transaction


def resting_inputs(tx: Transaction, workflow: str) -> list[tuple[int, str, str, str]]:
    """The number, id, status and input of each run that is delayed, or was cancelled before it began."""
    return tx.rows(
        f"""SELECT seq, id, status, (SELECT input FROM inputs WHERE run = seq) FROM runs
            WHERE status IN ('suspended', 'cancelled') AND workflow = ? AND version IS NULL
              AND (SELECT is_raw FROM inputs WHERE run = seq) = 1 {tx.unless_held}""",
        workflow,
    )


def schedule_data(tx: Transaction, workflow: str) -> list[tuple[str, str]]:
    return tx.rows("SELECT name, data FROM schedules WHERE workflow = ? AND declared = 0", workflow)


def replace_schedule_data(tx: Transaction, name: str, data: str) -> None:
    tx.run("UPDATE schedules SET data = ? WHERE name = ?", data, name)
