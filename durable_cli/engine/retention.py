"""Prunes by the `retention` setting, between the engine's own commits."""

from __future__ import annotations

import asyncio
import logging

from durable_cli.actions.prune import PAUSE_SECONDS, Prune
from durable_cli.engine.engine import Engine
from durable_cli.model.display.text import count_of
from durable_cli.model.times import MINUTE, SECOND

log = logging.getLogger("durable.retention")


async def keep_pruning(engine: Engine) -> None:
    ages = engine.settings.retention
    while ages:
        prune = Prune({status: engine.clock() - age for status, age in ages.items()})
        while engine.leads and not prune.is_done:
            await engine.transact(prune.advance)
            await asyncio.sleep(PAUSE_SECONDS)
        if prune.deleted:
            log.info("pruned %s", count_of(prune.deleted, "run"))
        await asyncio.sleep(max(min(min(ages.values()) / 10, 5 * MINUTE), SECOND) / 1000)
