"""The workflows, queues and schedules that engines declare, and which of them hold when releases are mixed."""

from __future__ import annotations

import dataclasses
from typing import Any, NamedTuple

from durable_cli.actions.schedules import reconcile
from durable_cli.authoring.registry import Registry
from durable_cli.authoring.workflows import Workflow
from durable_cli.model.formats.documents import compact
from durable_cli.model.inputs import describe_type, without_secret_values
from durable_cli.model.records.failures import storable
from durable_cli.model.scheduling.queues import Queue
from durable_cli.model.scheduling.schedules import Spec
from durable_cli.store import engines, queues, workflows
from durable_cli.store.database import Transaction


class Declarations(NamedTuple):
    entries: list[workflows.Entry]
    queues: list[Queue]
    schedules: list[Spec]

    @classmethod
    def of(cls, registry: Registry, max_value_size: int) -> Declarations:
        entries = [catalog_entry(workflow) for workflow in registry]
        return cls(entries, list(registry.queues.values()), registry.schedule_specs(max_value_size))

    def dumps(self) -> str:
        return compact(self._asdict() | {"queues": [dataclasses.astuple(queue) for queue in self.queues]})


def catalog_entry(workflow: Workflow[Any, Any]) -> workflows.Entry:
    return workflows.Entry(
        workflow.name,
        workflow.version,
        storable((workflow.__doc__ or "").strip().partition("\n")[0]),
        storable(workflow.source),
        compact(without_secret_values(workflow.input_codec.schema())),
        compact(workflow.output_codec.schema()),
        workflow.is_alarm,
        describe_type(workflow.input_codec.hint),
        workflow.on_event,
    )


def apply_declarations(tx: Transaction, now: int, *, removes: bool, is_start: bool = False) -> None:
    """The youngest daemon's definition holds. With `removes`, what none of them declares goes."""
    stored = [engines.declarations(tx, engine.id) for engine in engines.roster(tx) if engine.serves]
    if not stored:
        return
    entries = {tuple(row[:2]): workflows.Entry(*row) for each in stored for row in each.get("entries", ())}
    workflows.register(tx, list(entries.values()), replace_all=removes)
    queues.declare(tx, {row[0]: Queue(*row) for each in stored for row in each.get("queues", ())}.values())
    specs = {row[0]: Spec(*row) for each in stored for row in each.get("schedules", ())}
    reconcile(tx, now, list(specs.values()), removes=removes, is_start=is_start)
