"""Opens and closes what `@lifespan` generators provide."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator, Mapping
from typing import Any

from durable_cli.authoring.loading import explained
from durable_cli.authoring.registry import Registry


@contextlib.asynccontextmanager
async def open_resources(registry: Registry) -> AsyncIterator[Any]:
    """What the one lifespan yields. Of several: one dict, with dicts merged and the rest by function name."""
    async with contextlib.AsyncExitStack() as stack:
        yielded = []
        for lifespan in registry.lifespans:
            with explained(f"lifespan {lifespan.name}"):
                yielded.append((lifespan.name, await stack.enter_async_context(lifespan.open())))
        merged: dict[str, Any] = {}
        for name, value in yielded:
            merged |= value if isinstance(value, Mapping) else {name: value}
        yield yielded[0][1] if len(yielded) == 1 else merged
