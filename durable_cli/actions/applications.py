"""Tells apart the applications that share a database. Only its own can tell that a definition was deleted."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from durable_cli.model.records.engines import MAIN_APPLICATION, EngineRecord, Role
from durable_cli.model.records.failures import storable
from durable_cli.settings import Settings
from durable_cli.store.declarers import Definition


class Declarer(NamedTuple):
    """An engine that serves."""

    engine: EngineRecord
    application: str
    modules: frozenset[str]
    definitions: Collection[Definition]


def application_of(settings: Settings, role: Role) -> str:
    """As far as an engine can tell by itself."""
    marks = [f"only {name}" for name in sorted(set(role.only or ()))]
    if role.served_by:
        marks.append(f"served by {role.served_by}")
    if is_project(settings):
        marks.append(f"project in {settings.folder}")
    return storable(", ".join(marks))


def is_project(settings: Settings) -> bool:
    """Whether they leave out the schedules or modules that the system's settings give this database."""
    return not {"schedules", "modules"}.isdisjoint(settings.not_taken)


def set_apart(serving: Sequence[Declarer], known: Collection[str]) -> list[Declarer]:
    """Two daemons that have run side by side, each with a module that the other lacks, are not one application."""

    def settled(own: Declarer) -> Declarer:
        name = storable(f"{own.application} with {', '.join(sorted(own.modules))}".lstrip())
        is_apart = name in known or any(_differ(own, other) for other in serving)
        return own._replace(application=name) if is_apart else own

    return [settled(each) for each in serving]


def _differ(one: Declarer, other: Declarer) -> bool:
    daemons = {(each.engine.host, each.engine.daemon_pid) for each in (one, other)}
    is_nested = one.modules <= other.modules or other.modules <= one.modules
    return one.application == other.application and len(daemons) > 1 and not is_nested


def reassign(
    owners: Mapping[Definition, str], serving: Sequence[Declarer], *, is_joining: bool
) -> dict[Definition, str]:
    """A definition belongs to the main application if that declares it, or else to the youngest that does.

    An application does not lose any merely by stopping.
    """
    live = {each.application for each in serving}
    main_last = sorted(serving, key=lambda each: each.application == MAIN_APPLICATION)
    return dict(owners) | {
        definition: each.application
        for each in main_last
        for definition in each.definitions
        if is_joining or owners.get(definition, MAIN_APPLICATION) in live
    }
