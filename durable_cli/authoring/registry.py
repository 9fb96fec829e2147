"""The definitions that one engine runs."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from types import MethodType, ModuleType
from typing import Any

from durable_cli.authoring.hooks import Lifespan, Middleware, ProcessHook, StepHook
from durable_cli.authoring.origins import contents_of
from durable_cli.authoring.reach import Reach
from durable_cli.authoring.steps import Step, method_steps
from durable_cli.authoring.tasks import StartableStep, as_workflow
from durable_cli.authoring.workflows import Declaration, Workflow
from durable_cli.model.formats.documents import MAX_VALUE_SIZE
from durable_cli.model.inputs import accept
from durable_cli.model.problems import DefinitionError, InvalidValue, NotFound, did_you_mean
from durable_cli.model.scheduling.queues import Queue
from durable_cli.model.scheduling.schedules import Spec

_HOOKS = (Middleware, Lifespan, ProcessHook, StepHook)
_KINDS = (Workflow, Step, Queue, *_HOOKS)


class Registry:
    def __init__(self, definitions: Iterable[object] = ()) -> None:
        self.versions: dict[str, dict[int, Workflow[Any, Any]]] = {}
        # Kept current, for engines to look at: each workflow's highest version.
        self.newest: dict[str, int] = {}
        self.schedules: dict[str, tuple[Declaration, Workflow[Any, Any]]] = {}
        self._undoable: dict[str, dict[object, Step[..., Any]]] = {}
        self._reaches: dict[Workflow[Any, Any], Reach] = {}
        self.queues: dict[str, Queue] = {}
        self.middleware: list[Middleware] = []
        self.lifespans: list[Lifespan] = []
        self.process_hooks: list[ProcessHook] = []
        self.step_hooks: list[StepHook] = []
        for definition in definitions:
            self.add(definition)

    def __iter__(self) -> Iterator[Workflow[Any, Any]]:
        for versions in self.versions.values():
            yield from versions.values()

    def add(self, definition: object) -> None:
        """Take a definition, or all of a module's. Adding the same one again changes nothing."""
        if isinstance(definition, ModuleType):
            for value in contents_of(vars(definition)):
                # `isinstance` would wake the lazy proxies that web frameworks leave in a module.
                if issubclass(type(value), _KINDS):
                    self.add(value)
                else:
                    for step in method_steps(value):
                        self.add(step)
        elif isinstance(definition, Workflow):
            self._add_workflow(definition)
        elif isinstance(definition, Step):
            definition.check()
            self._note_if_undoable(definition)
            if definition.queue:
                self.add(definition.queue)
            if isinstance(definition, StartableStep):
                self._add_workflow(definition.workflow)
        elif isinstance(definition, Queue):
            if self.queues.setdefault(definition.name, definition) != definition:
                raise DefinitionError(
                    f"two queues are named {definition.name!r}, with different limits",
                    "define the queue once and import it where it is used",
                )
        elif isinstance(definition, _HOOKS):
            lists: list[list[Any]] = [self.middleware, self.lifespans, self.process_hooks, self.step_hooks]
            hooks = lists[_HOOKS.index(type(definition))]
            if definition not in hooks:
                hooks.append(definition)
        else:
            raise DefinitionError(
                f"{definition!r:.80} is not a definition",
                "give workflows, tasks, jobs, queues, hooks or modules",
            )

    def add_schedule(self, declaration: Declaration, target: Workflow[Any, Any]) -> None:
        """Where several versions of a workflow declare the same schedule, the highest has its way."""
        _, other = self.schedules.get(declaration.name, (None, None))
        if other and (other.name != target.name or other is target):
            raise DefinitionError(
                f"two schedules are named {declaration.name!r}, for {other.name} and {target.name}",
                "give one of them another name=",
            )
        _encode_data(declaration, target, MAX_VALUE_SIZE)
        if (retry := declaration.policy.retry) and retry.exhausted == "block" and not target.is_job:
            raise DefinitionError(
                f'schedule {declaration.name}: exhausted="block" is for steps and jobs',
                "give it to the workflow's steps",
            )
        if other is None or other.version < target.version:
            self.schedules[declaration.name] = declaration, target

    def schedule_specs(self, limit: int) -> list[Spec]:
        return [
            Spec.of(name, each.trigger, target.name, _encode_data(each, target, limit), each.policy)
            for name, (each, target) in self.schedules.items()
        ]

    def find(self, name: str, version: int | None = None) -> Workflow[Any, Any]:
        """The workflow of that name: the given version, or the highest."""
        versions = self.versions.get(name)
        if not versions:
            raise NotFound(
                f"no workflow is named {name!r}{did_you_mean(name, self.versions)}",
                "load its module with --module, or name it in the entry-point group durable.workflows",
            )
        if version is not None and version not in versions:
            raise NotFound(
                f"version {version} of workflow {name!r} is not loaded",
                "put that version back, or move the run to the newest with: durable runs retry",
            )
        return versions[version or max(versions)]

    def with_handlers(self, names: Iterable[str]) -> set[str]:
        """These workflows, and those that their errors are routed to."""
        found = {self.find(name).name for name in names}
        own = (workflow for workflow in self if workflow.name in found)
        return found | {
            each.name for workflow in own for each in workflow.routes.values() if ".onError." in each.name
        }

    def reach_of(self, workflow: Workflow[Any, Any]) -> Reach:
        if (reach := self._reaches.get(workflow)) is None:
            reach = self._reaches[workflow] = Reach(workflow)
            for step in reach.steps:
                self._note_if_undoable(step)
        return reach

    def undoable_steps(self, workflow: Workflow[Any, Any], name: str) -> Collection[Step[..., Any]]:
        """The different steps of that name that have an undo."""
        self.reach_of(workflow)
        return self._undoable[name].values() if name in self._undoable else ()

    def resolve(self, target: Workflow[Any, Any] | str) -> Workflow[Any, Any]:
        """The workflow that a new run of `target` would take."""
        if not isinstance(target := as_workflow(target), Workflow | str):
            raise DefinitionError(f"{target!r:.80} is not a workflow", "mark it with @workflow or @task")
        return self.find(target if isinstance(target, str) else target.name)

    def _note_if_undoable(self, step: Step[..., Any]) -> None:
        if step.undo:
            # A method is bound anew at each access.
            function = step.function
            parts = (function.__func__, function.__self__) if type(function) is MethodType else (function,)
            self._undoable.setdefault(step.name, {}).setdefault(tuple(map(id, parts)), step)

    def _add_workflow(self, workflow: Workflow[Any, Any]) -> None:
        versions = self.versions.setdefault(workflow.name, {})
        known = versions.get(workflow.version)
        if known is workflow:
            return
        if known is not None:
            raise DefinitionError(
                f"two workflows are named {workflow.name!r}:\n  {known.source}\n  {workflow.source}",
                "rename one, or give each job its own name with @job(name=...) below its schedule"
                if workflow.is_job
                else "rename one, or give the task its own name with @task(name=...)"
                if workflow.is_task or known.is_task
                else "rename one, or give them different versions with @workflow(version=...)",
            )
        _ = workflow.input_codec, workflow.output_codec
        versions[workflow.version] = workflow
        self.newest[workflow.name] = max(versions)
        for declaration in workflow.schedules:
            self.add_schedule(declaration, workflow)
        for handler in workflow.routes.values():
            self.add(handler)


def _encode_data(declaration: Declaration, target: Workflow[Any, Any], limit: int) -> str:
    try:
        return accept(target.input_codec, declaration.data, limit, "data")
    except InvalidValue as error:
        raise DefinitionError(f"schedule {declaration.name}: {error.message}", "correct its data") from None
