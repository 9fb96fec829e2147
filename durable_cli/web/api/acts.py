"""Carries out a request that changes something: once for each `Idempotency-Key`, whichever server it reaches."""

from __future__ import annotations

import asyncio
import hashlib
import re
from collections.abc import Callable
from typing import Any, TypeVar

from starlette.requests import Request

from durable_cli.actions.once import RequestKey, once
from durable_cli.client.client import Client
from durable_cli.client.group_write import in_this_context
from durable_cli.client.reading import current
from durable_cli.client.session import OpenTransaction
from durable_cli.client.sharing import write_with_others
from durable_cli.model.names import LONGEST_NAME
from durable_cli.model.problems import DurableError, InputError, NotFound
from durable_cli.model.records.runs import Run
from durable_cli.model.scheduling.schedules import Schedule
from durable_cli.store.database import Transaction
from durable_cli.web.bodies import LARGE_BODY
from durable_cli.web.site import site_of

R = TypeVar("R")

KEY_HEADER = "Idempotency-Key"
REPEAT_HEADER = "Idempotent-Replayed"


class Act:
    def __init__(self, request: Request, body: bytes, *, has_condition: bool, creates: bool) -> None:
        """`creates` says whether it makes the database if there is none."""
        self._site = site_of(request)
        self._creates = creates
        self.key = _key_of(request, body)
        self.needs_transaction = has_condition or self.key is not None
        self.is_large = len(body) > LARGE_BODY
        self.is_repeat = False

    def __call__(self, work: Callable[[Client], R]) -> R:
        """All that `work` asks of its client is one transaction, where a key or a condition calls for that."""
        if not self.needs_transaction:
            return work(self._site.client)
        return write_with_others(self._site.session, self._as_action(work), create=self._creates)

    async def briefly(self, work: Callable[[Client], R]) -> R:
        """The same for work that is as small as the request, which can therefore share a commit with others."""
        if self.is_large or not self._site.session.can_share:
            return await asyncio.to_thread(self, work)
        return await self._site.write(in_this_context(self._as_action(work)))  # type: ignore[no-any-return]

    def _as_action(self, work: Callable[[Client], R]) -> Callable[[Transaction, int], R]:
        def action(tx: Transaction, now: int) -> Any:
            client, results = Client(OpenTransaction(self._site.session, tx, now)), []
            client._link.follows_transactions = False

            def first_time() -> object:
                results.append(work(client))
                return _reference(results[0])

            if self.key is None:
                return work(client)
            reference, self.is_repeat = once(tx, now, self.key, first_time)
            return _look_up(client, reference) if self.is_repeat else results[0]

        return action


def _key_of(request: Request, body: bytes) -> RequestKey | None:
    key = request.headers.get(KEY_HEADER)
    if key is None:
        return None
    if not re.fullmatch(rf"[ -~]{{1,{LONGEST_NAME}}}", key):
        raise InputError(
            f"{KEY_HEADER}: {key!r:.80} cannot be used",
            f"use 1 to {LONGEST_NAME} ASCII characters, such as a UUID",
        )
    digest = hashlib.sha256(f"{request.method} {request.scope['path']}\n".encode())
    digest.update(body)
    return RequestKey(key, digest.hexdigest())


def _reference(result: object) -> dict[str, Any]:
    """No payload is copied, since a copy would outlast the pruning of its run or the erasure of a secret."""
    match result:
        case Run():
            return {"run": [result.run_id, result.seq]}
        case list():
            return {"runs": [[run.run_id, run.seq] for run in result]}
        case Schedule():
            return {"schedule": result.name}
    return {"answer": result}


def _look_up(client: Client, reference: dict[str, Any]) -> object:
    def runs(places: list[list[Any]]) -> list[Run[Any]]:
        return client.session.read(current, [Run(id, "", "", 0, seq) for id, seq in places])

    try:
        match reference:
            case {"run": place}:
                return runs([place])[0]
            case {"runs": places}:
                return runs(places)
            case {"schedule": name}:
                return client.schedules.get(name)
    except NotFound:
        raise DurableError(
            "this request was carried out before, and what it answered with has since been removed",
            "nothing was changed; to do it again, give it a new key",
        ) from None
    return reference["answer"]
