"""What can go wrong with a database, whichever the store."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from durable_cli.model.locations import Location
from durable_cli.model.problems import StoreError


class StoreUnavailable(StoreError):
    """The database cannot be used just now. Nothing was changed, and trying again is safe."""


class LockedOut(StoreUnavailable):
    """Another transaction holds something that this one needs, and has for too long."""


class OutcomeUnknown(StoreError):
    """The connection was lost while a transaction was being committed.

    `was_committed` finds out, or raises `StoreUnavailable`. If it was, `result` is what its action returned.
    """

    was_committed: Callable[[], bool]
    result: Any


class NoDatabase(StoreError):
    """Nothing has been stored there yet."""


class Outdated(StoreError):
    """The database has an earlier release's schema."""


def missing(location: Location) -> NoDatabase:
    return NoDatabase(
        f"there is no database at {location}", "start a run or the daemon first, or name another with --db"
    )


def outdated(location: Location, version: int, newest: int) -> Outdated:
    return Outdated(
        f"{location} was written by an earlier durable (format {version}; this one uses {newest})",
        "bring it up to date with: durable migrate",
    )


def too_new(location: Location, version: int, newest: int) -> StoreError:
    return StoreError(
        f"{location} was written by a newer durable (format {version}; this one reads up to {newest})",
        "upgrade durable; the database was not changed",
    )


def migrated_meanwhile(location: Location, before: int, now: int) -> StoreError:
    return StoreError(
        f"{location} was migrated while this process had it open (from format {before} to {now})",
        "restart this process with the release of durable that migrated it; nothing was changed",
    )
