"""The engines of a database, and which runs each may take."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Final, NamedTuple

RUNNING: Final = "running"
DRAINING: Final = "draining"
# It has handed everything over, but a thread of one of its steps may act until its process ends.
STOPPED: Final = "stopped"

# That of the engines which load all that the settings name.
MAIN_APPLICATION: Final = ""


@dataclass(frozen=True)
class Role:
    """What an engine is for. By default it is a daemon's only engine."""

    # The workflows that it keeps to, with their handlers. Engines without such a list leave those to it.
    only: Sequence[str] | None = None
    # For a command that waits: these runs and all that they wait on, and nothing else.
    runs: Sequence[str] | None = None
    daemon_pid: int | None = None
    # Whether its start is a daemon's start, which `delay` schedules count from.
    is_first: bool = True
    # The files that it has loaded, each with its `st_mtime_ns`.
    sources: Mapping[str, int] = field(default_factory=dict)
    # Whether the process ends with the engine, and with it any thread that a step has left running.
    ends_process: bool = False
    # Whether the process is an application's. Its start is a daemon's start only if no other engine serves.
    is_embedded: bool = False
    # Whether its loop also has the application's work, which must not wait for the disk.
    shares_loop: bool = False
    # The module that has given `serve` definitions of its own choice, and the modules among those.
    served_by: str | None = None
    modules: Sequence[str] = ()
    # The id of the first engine that ran this very code in this process, if it is not that one.
    first_id: int = 0


class EngineRecord(NamedTuple):
    id: int
    token: str
    host: str
    pid: int
    daemon_pid: int
    temporary: bool
    state: str
    started_at: int
    beat_at: int
    load: int
    lease: int = 0
    first_id: int = 0

    @property
    def rank(self) -> int:
        """Higher for a younger engine. Joining again makes nobody's code newer."""
        return self.first_id or self.id

    @property
    def serves(self) -> bool:
        """Whether it is a daemon's engine that takes new work."""
        return self.state == RUNNING and not self.temporary


class Reach(NamedTuple):
    """The workflows that an engine has loaded, and those that it keeps to."""

    workflows: Collection[str]
    only: Collection[str] | None

    def takes(self, workflow: str, others: Collection[Reach]) -> bool:
        """A workflow that nobody has is taken too, to be blocked with that reason."""
        if self.only is not None:
            return workflow in self.only
        if any(workflow in other.only for other in others if other.only):
            return False
        return workflow in self.workflows or not any(
            workflow in other.workflows for other in others if other.only is None
        )


def leader_of(roster: Sequence[EngineRecord]) -> int | None:
    """The engine that does what only one should: the oldest of a daemon's, and one that drains only if all do."""
    daemons = [each for each in roster if not each.temporary and each.state != STOPPED]
    return min(daemons, key=lambda each: (not each.serves, each.id)).id if daemons else None


class FailedReload(NamedTuple):
    at: int
    reason: str
