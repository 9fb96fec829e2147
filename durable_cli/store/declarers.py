"""The `declarers` table: which application each stored workflow and declared schedule belongs to."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from durable_cli.model.records.engines import MAIN_APPLICATION
from durable_cli.store.database import Transaction


class Definition(NamedTuple):
    kind: str
    name: str


def load(tx: Transaction) -> dict[Definition, str]:
    """Those of the main application are left out."""
    rows = tx.rows("SELECT kind, name, application FROM declarers")
    return {Definition(kind, name): application for kind, name, application in rows}


def replace_all(tx: Transaction, applications: Mapping[Definition, str]) -> None:
    tx.run("DELETE FROM declarers")
    tx.run_for(
        "INSERT INTO declarers (kind, name, application) VALUES ...",
        [
            (*each, application)
            for each, application in applications.items()
            if application != MAIN_APPLICATION
        ],
    )
