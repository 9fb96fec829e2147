"""`client.queues`."""

from __future__ import annotations

import builtins

from durable_cli.client.link import Link
from durable_cli.model.names import check_name
from durable_cli.model.problems import NotFound, did_you_mean
from durable_cli.model.scheduling.queues import QueueState
from durable_cli.store import queues
from durable_cli.store.database import Transaction


class Queues:
    def __init__(self, link: Link) -> None:
        self._link = link

    def list(self) -> builtins.list[QueueState]:
        """Each queue's limits, and how many steps wait and run in it."""
        return self._link.session.read(queues.states)

    def pause(self, name: str) -> None:
        """Start no more of this queue's steps until it is resumed. Running ones finish."""
        self._set_paused(name, paused=True)

    def resume(self, name: str) -> None:
        self._set_paused(name, paused=False)

    def _set_paused(self, name: str, *, paused: bool) -> None:
        def action(tx: Transaction, now: int) -> None:
            if not queues.set_paused(tx, check_name(name, "queue"), paused):
                raise NotFound(
                    f"no queue is named {name!r}{did_you_mean(name, queues.names(tx))}",
                    "see them with: durable queues list. A new one is known once the daemon has loaded it",
                )

        self._link.session.write(action)
