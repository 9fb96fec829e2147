"""The workflows, queues and schedules that engines declare, and which of them hold when releases are mixed."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from durable_cli.actions.applications import Declarer, application_of, is_project, reassign, set_apart
from durable_cli.actions.schedules import reconcile
from durable_cli.authoring.registry import Registry
from durable_cli.authoring.workflows import Workflow
from durable_cli.model.formats.documents import compact
from durable_cli.model.inputs import describe_type, without_secret_values
from durable_cli.model.problems import DurableError, NotFound, did_you_mean
from durable_cli.model.records.engines import MAIN_APPLICATION, EngineRecord, Role
from durable_cli.model.records.failures import storable
from durable_cli.model.scheduling.queues import IN_USE_FOR, Queue
from durable_cli.model.scheduling.schedules import Spec
from durable_cli.model.values import Codec
from durable_cli.settings import Settings
from durable_cli.store import declarers, engines, holds, queues, schedules, workflows
from durable_cli.store.database import Transaction
from durable_cli.store.declarers import Definition


class Declarations(NamedTuple):
    entries: list[workflows.Entry]
    queues: list[Queue]
    schedules: list[Spec]
    # The workflows that it keeps to, with their handlers.
    only: list[str] | None
    # Where it has `only`, or has left out the schedules or modules that the system's settings give this database.
    is_partial: bool
    # Engines of one application are releases of the same code.
    application: str
    modules: list[str]

    @classmethod
    def of(cls, registry: Registry, settings: Settings, role: Role) -> Declarations:
        entries = [catalog_entry(workflow) for workflow in registry]
        specs = registry.schedule_specs(settings.max_value_size)
        only = None if role.only is None else sorted(registry.with_handlers(role.only))
        is_partial = only is not None or is_project(settings)
        modules = [storable(name) for name in (role.modules if role.served_by else settings.modules)]
        application = application_of(settings, role)
        return cls(entries, list(registry.queues.values()), specs, only, is_partial, application, modules)

    @classmethod
    def loads(cls, stored: Mapping[str, Any]) -> Declarations:
        """An engine that only stands in for a dead one has none."""
        return cls(
            [workflows.Entry(*row) for row in stored.get("entries", ())],
            [Queue(*row) for row in stored.get("queues", ())],
            [Spec(*row) for row in stored.get("schedules", ())],
            stored.get("only"),
            stored.get("is_partial", False),
            stored.get("application", MAIN_APPLICATION),
            stored.get("modules", []),
        )

    def dumps(self) -> str:
        return compact(self._asdict() | {"queues": [dataclasses.astuple(queue) for queue in self.queues]})

    def by(self, engine: EngineRecord) -> Declarer:
        """With the definitions that it runs."""
        definitions = [Definition("workflow", each.name) for each in self.entries if self.runs(each.name)]
        definitions += [
            Definition("schedule", each.name) for each in self.schedules if self.runs(each.workflow)
        ]
        return Declarer(engine, self.application, frozenset(self.modules), definitions)

    def runs(self, workflow: str) -> bool:
        return self.only is None or workflow in self.only


def catalog_entry(workflow: Workflow[Any, Any]) -> workflows.Entry:
    input_schema, output_schema, input_type = _types_of(workflow.input_codec, workflow.output_codec)
    return workflows.Entry(
        workflow.name,
        workflow.version,
        storable((workflow.__doc__ or "").strip().partition("\n")[0]),
        storable(workflow.source),
        input_schema,
        output_schema,
        workflow.is_alarm,
        input_type,
        workflow.on_event,
        None if workflow.gathers is None else str(workflow.gathers),
    )


@functools.lru_cache(maxsize=1024)
def _types_of(input: Codec, output: Codec) -> tuple[str, str, str | None]:
    """Kept, since a test suite starts an engine for each test, and this would be a third of that."""
    return compact(without_secret_values(input.schema())), compact(output.schema()), describe_type(input.hint)


def apply_declarations(tx: Transaction, now: int, *, younger_than: int, is_joining: bool = False) -> None:
    """The youngest engine's definition holds.

    One that none declares goes if its own application has an engine `younger_than` that rank. Another application's
    engines never loaded it, so they cannot tell that it was deleted.
    """
    serving = sorted((each for each in engines.roster(tx) if each.serves), key=lambda each: each.rank)
    if not serving:
        return
    stored = [Declarations.loads(engines.declarations(tx, each.id)) for each in serving]
    before = declarers.load(tx)
    declaring = set_apart(list(map(Declarations.by, stored, serving)), set(before.values()))
    successors = {each.application for each in declaring if each.engine.rank > younger_than}
    owners = reassign(before, declaring, is_joining=is_joining)

    def may_go(kind: str, name: str) -> bool:
        return owners.get(Definition(kind, name), MAIN_APPLICATION) in successors

    entries = {entry[:2]: entry for entry in workflows.entries(tx) if not may_go("workflow", entry.name)}
    entries |= {entry[:2]: entry for each in stored for entry in each.entries}
    workflows.register(tx, list(entries.values()), replace_all=True)
    queues.declare(tx, {queue.name: queue for each in stored for queue in each.queues}.values())
    specs = {spec.name: spec for each in stored for spec in each.schedules}
    reconcile(tx, now, list(specs.values()), is_start=False)
    kept = {Definition("workflow", name) for name, _ in entries}
    for schedule in schedules.everything(tx):
        if schedule.declared and schedule.name not in specs and may_go("schedule", schedule.name):
            schedules.delete(tx, schedule.name)
        elif schedule.declared:
            kept.add(Definition("schedule", schedule.name))
    declarers.replace_all(tx, {each: owners[each] for each in kept & owners.keys()})
    if successors:
        remove_unused_queues(tx, now)


def remove_unused_queues(tx: Transaction, now: int) -> None:
    """Those that no engine declares, a draining one included. Call it with the declarations held."""
    if not (unused := queues.unused(tx, now, IN_USE_FOR)):
        return
    stored = {each: Declarations.loads(engines.declarations(tx, each.id)) for each in engines.roster(tx)}
    declared = {queue.name for each in stored.values() for queue in each.queues}
    knows_all = any(engine.serves and not each.is_partial for engine, each in stored.items())
    names = [name for name, is_inline in unused.items() if name not in declared and (is_inline or knows_all)]
    if held := holds.free_queues(tx, names):
        # One may have been paused or used before it was held.
        queues.delete(tx, queues.unused(tx, now, IN_USE_FOR).keys() & held)


def remove_workflow(
    tx: Transaction, name: str, live: Callable[[Transaction], Sequence[EngineRecord]]
) -> None:
    """From the catalog, where a retired application has left it. No engine can tell that from one that is down."""
    holds.declarations(tx)
    if not workflows.newest(tx, name):
        raise NotFound(
            f"the database lists no workflow named {name!r:.200}{did_you_mean(name, workflows.names(tx))}",
            "see them with: durable workflows",
        )
    for engine in live(tx):
        if engine.serves and name in engines.reach(tx, engine.id).workflows:
            raise DurableError(
                f"an engine (process {engine.pid} on {engine.host}) has loaded {name}, and would bring it back",
                "delete it from that engine's code, and reload",
            )
    workflows.delete(tx, name)


def restart_one_shots(tx: Transaction, now: int, declared: Declarations) -> None:
    """At a daemon's start, those that it declares and runs count anew. Those of other daemons do not."""
    own = [spec for spec in declared.schedules if declared.runs(spec.workflow)]
    reconcile(tx, now, own, is_start=True)
