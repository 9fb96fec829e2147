"""Erases the secrets that were stored while the catalog did not know of them, and that no engine would soon come to."""

from __future__ import annotations

from collections.abc import Sequence

from durable_cli.actions.finish import Finish, finish
from durable_cli.model.inputs import ERASED, SecretRefused, StoredType, stored_type
from durable_cli.model.records.runs import Status
from durable_cli.replay.unchecked import refused_ending
from durable_cli.store import runs, unchecked, workflows
from durable_cli.store.database import Transaction


def erase_secrets(tx: Transaction, now: int, entries: Sequence[workflows.Entry]) -> None:
    newest = {entry.name: entry for entry in sorted(entries, key=lambda entry: entry.version)}
    for entry in newest.values():
        if entry.input_type and (input_type := stored_type(entry.input_type)).has_secrets:
            for name, data in unchecked.schedule_data(tx, entry.name):
                if _refusal(input_type, entry, data):
                    unchecked.replace_schedule_data(tx, name, ERASED)
            for seq, id, status, input in unchecked.resting_inputs(tx, entry.name):
                if refusal := _refusal(input_type, entry, input):
                    runs.set_inputs(tx, [(seq, ERASED)])
                    if status == Status.SUSPENDED:
                        finish(tx, now, [Finish(seq, id, refused_ending(entry.source, refusal))])


def _refusal(input_type: StoredType, entry: workflows.Entry, text: str) -> SecretRefused | None:
    try:
        if text != ERASED:
            input_type.check_for_secrets(text, f"the input does not fit {entry.name}'s input")
    except SecretRefused as refusal:
        return refusal
    return None
