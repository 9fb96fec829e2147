"""What a command works with: its settings, database, users' code and output, each made when first needed."""

from __future__ import annotations

import contextlib
import functools
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from durable_cli.cli.arguments import PROGRAM
from durable_cli.cli.output import Output
from durable_cli.model.locations import ServerUrl, read_location
from durable_cli.model.problems import DefinitionError, InputError
from durable_cli.settings import Settings, load_settings

if TYPE_CHECKING:
    from durable_cli.authoring.registry import Registry
    from durable_cli.client.client import Client
    from durable_cli.client.session import Session


class Place:
    def __init__(self, config: Path | None, flags: dict[str, Any], json: bool) -> None:
        self._config = config
        # A command adds its own flags before it first reads the settings.
        self.flags = flags
        self.json = json
        self.out = Output()
        self._cleanup = contextlib.ExitStack()

    @functools.cached_property
    def settings(self) -> Settings:
        return load_settings(self._config, **self.flags)

    @functools.cached_property
    def session(self) -> Session:
        from durable_cli.client.session import Session

        return self._cleanup.enter_context(contextlib.closing(Session(self.settings)))

    def read_without_migrating(self) -> None:
        """If the database is an earlier release's, whose daemon may still run, work on a private copy."""
        from durable_cli.client.migration import current_or_copy
        from durable_cli.client.session import Session

        settings = self._cleanup.enter_context(current_or_copy(self.settings))
        self.session = self._cleanup.enter_context(contextlib.closing(Session(settings)))

    @functools.cached_property
    def client(self) -> Client:
        from durable_cli.client.client import Client

        return Client(self.session)

    @functools.cached_property
    def registry(self) -> Registry:
        """Importing runs users' code, so from here on whatever that prints is kept out of our results."""
        self.out.keep_stdout_to_ourselves()
        return self.load()

    def load(self) -> Registry:
        from durable_cli.authoring.loading import load

        return load(self.settings.modules, self.settings.folder, self.settings.schedules)

    def do_without_code(self, error: DefinitionError) -> None:
        """A daemon that refused to reload this code still works, so commands must not stop either."""
        from durable_cli.authoring.registry import Registry

        if not self.session.has_engine():
            raise error
        self.out.remark(f"{error.message}\ngoing on with the code that the daemon has loaded")
        self.registry = Registry()

    def find_run(self, prefix: str) -> str:
        from durable_cli.actions.find import find_run

        return self.session.read(find_run, prefix, by_prefix=True).id

    def spell(self, *words: str, with_code: bool = False) -> str:
        """A command to suggest, which works as printed: it has the flags that this one was given."""
        flags = [("--config", self._config), ("--db", self._db_flag)]
        flags += [("--module", name) for name in self.flags["modules"] or () if with_code]
        given = [word for flag, value in flags if value for word in (flag, str(value))]
        return shlex.join([*PROGRAM, *words, *given])

    @property
    def _db_flag(self) -> str | None:
        """As it was given, but without a password."""
        try:
            location = read_location(given, "--db") if (given := self.flags["db"]) else None
        except InputError:
            return None
        return str(location) if isinstance(location, ServerUrl) else given

    def remark_if_no_daemon(self) -> None:
        if not self.session.has_engine():
            self.out.remark(f"no daemon is running; start one with: {self.spell('daemon', with_code=True)}")

    def remark_if_code_is_newer(self) -> None:
        from durable_cli.client.health import read_daemon_health

        for engine in read_daemon_health(self.session).engines:
            if engine.changed_files:
                self.out.remark(
                    f"the daemon still has the code from before {engine.changed_files[0]} was changed; "
                    f"deploy with `systemctl reload durable` or `kill -HUP {engine.daemon_pid}`"
                )
                return

    def close(self) -> None:
        self._cleanup.close()
        self.out.flush()
