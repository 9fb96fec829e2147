"""Shell completion of the names that are in the database."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from durable_cli.cli.place import Place
from durable_cli.model.problems import DurableError

if TYPE_CHECKING:
    from durable_cli.store.database import Transaction

_MOST = 50


def complete_runs(ctx: typer.Context, incomplete: str) -> list[str]:
    from durable_cli.store import listing

    return complete(
        ctx,
        lambda tx: (
            listing.ids_with_prefix(tx, incomplete, _MOST) if incomplete else listing.newest_ids(tx, _MOST)
        ),
    )


def complete_workflows(ctx: typer.Context) -> list[str]:
    from durable_cli.store import workflows

    return complete(ctx, workflows.names)


def complete(ctx: typer.Context, query: Callable[[Transaction], list[str]]) -> list[str]:
    config = ctx.params.get("config")
    place = Place(Path(config) if config else None, {"db": ctx.params.get("db")}, json=False)
    try:
        # Shells expand what completion prints, so a name with their special characters is not offered.
        return [name for name in place.session.read(query) if re.fullmatch(r"[\w.@+/-]+", name)]
    except DurableError:
        return []
    finally:
        place.close()
