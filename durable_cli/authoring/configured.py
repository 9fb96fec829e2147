"""The schedules in a settings file: `[schedules.NAME]`."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from durable_cli.authoring.registry import Registry
from durable_cli.authoring.schedules import JobWorkflow
from durable_cli.authoring.shell import ShellResult, shell
from durable_cli.authoring.workflows import Declaration
from durable_cli.model.names import check_choice
from durable_cli.model.problems import InputError
from durable_cli.model.retry import Retry
from durable_cli.model.schedules import Policy, ScheduleOptions, check_schedule_name
from durable_cli.model.triggers import trigger_of

_OPTIONS = list(ScheduleOptions.__annotations__)
_KEYS = ["cron", "tz", "every", "delay", "workflow", "job", "command", "cwd", "env", *_OPTIONS]


def declare_configured(registry: Registry, tables: Mapping[str, Any], folder: Path) -> None:
    for name, table in tables.items():
        try:
            _declare(registry, check_schedule_name(name), table, folder)
        except InputError as error:
            raise InputError(f"[schedules.{name}] in the settings: {error.message}", error.hint) from None


def _declare(registry: Registry, name: str, table: Any, folder: Path) -> None:
    if not isinstance(table, Mapping):
        raise InputError(
            "it is not a table", "write [schedules.NAME], with cron = ... and command = ... below"
        )
    for key in table:
        if "zone" in key:
            raise InputError(f"key: {key!r} is not known", "give the time zone as tz")
        check_choice(key, _KEYS, "key")
    trigger = trigger_of(table.get("cron"), table.get("tz"), table.get("every"), table.get("delay"))
    options: Any = {key: table[key] for key in _OPTIONS if key in table} | {
        "retry": _retry(table.get("retry"))
    }
    # TOML has dates and times, which JSON holds as text.
    data = json.loads(json.dumps(table.get("data"), default=lambda moment: moment.isoformat()))
    if len(table.keys() & {"workflow", "job", "command"}) != 1:
        raise InputError(
            "it needs exactly one target", 'give workflow = "NAME", job = "NAME" or command = "..."'
        )
    if "command" in table:
        registry.add(_command_job(name, table, folder))
    elif table.keys() & {"cwd", "env"}:
        raise InputError("cwd and env are only for a command", "leave them out")
    target = registry.find(str(table.get("workflow", table.get("job", name))))
    registry.add_schedule(Declaration(name, trigger, data, Policy.checked(options)), target)


def _retry(value: Any) -> Retry | None:
    if not isinstance(value, Mapping):
        return None if value is None else Retry(value)
    for key in value:
        check_choice(key, list(Retry.__annotations__), "retry")
    if "attempts" not in value:
        raise InputError("retry has no attempts", 'write: retry = { attempts = 3, delay = "10s" }')
    return Retry(**value)


def _command_job(name: str, table: Mapping[str, Any], folder: Path) -> JobWorkflow:
    """The command stays in this closure: nothing that is stored, or sent to the daemon, can change it."""
    command, env = table["command"], table.get("env", {})
    words = command if isinstance(command, list) else [command]
    if not words or not all(isinstance(word, str) for word in words) or not words[0].strip():
        raise InputError("command must be text, or a list of words", 'for example: command = "make backup"')
    if not isinstance(env, Mapping) or not all(isinstance(value, str) for value in env.values()):
        raise InputError("env must be a table of text", 'for example: env = { LANG = "C" }')
    cwd = str(folder / Path(str(table.get("cwd", "."))).expanduser())

    async def run_command() -> ShellResult:
        """A command from the settings."""
        return await shell.function(command, cwd, dict(env))

    return JobWorkflow(run_command, {"name": name})
