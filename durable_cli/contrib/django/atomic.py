"""Makes a client's writes inside `atomic()` happen only if that commits.

Where durable's tables are in the transaction's own database, a start or a signal is a part of it. Any other write
is held until the commit, in the outbox. It is tried at the call and rolled back, which gives its result and its
refusals there.
"""

from __future__ import annotations

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

from asgiref.sync import SyncToAsync, sync_to_async
from django.db import Error, connections

from durable_cli.authoring.current import CURRENT_STEP
from durable_cli.client.calls import as_found
from durable_cli.client.framework import Subject, Write, about_runs
from durable_cli.client.session import Session
from durable_cli.client.sharing import write_with_others
from durable_cli.client.stand_in import STAND_INS
from durable_cli.contrib.django import outbox
from durable_cli.contrib.django.outbox import Entry
from durable_cli.contrib.django.recovery import recover_now_and_then
from durable_cli.model.problems import DurableError, InputError, StoreError
from durable_cli.store import engines
from durable_cli.store.database import Transaction

R = TypeVar("R")

log = logging.getLogger("durable.django")

_AT_ONCE = ContextVar("durable_at_once", default=False)
_AT_ONCE_HINT = "or make the call within durable_cli.contrib.django.at_once()"
# By Django's database and durable's.
_is_shared: dict[tuple[object, ...], bool] = {}


@contextlib.contextmanager
def at_once() -> Iterator[None]:
    """Within this, a client's calls take effect whatever becomes of the open transaction."""
    token = _AT_ONCE.set(True)
    try:
        yield
    finally:
        _AT_ONCE.reset(token)


class Pending:
    """A write, as a callback for `on_commit`. Django drops it when its savepoint or transaction is rolled back."""

    def __init__(
        self, session: Session, write: Write[Any], transactions: int, earlier: Sequence[Pending]
    ) -> None:
        self.session = session
        self.write = write
        self.subjects = frozenset(write.subjects)
        self.is_joined = False
        # Its place in the outbox, with the identity of the database that it is for.
        self.kept: tuple[Entry, str] | None = None
        self._uncommitted = transactions
        self._earlier = earlier
        self._is_left = False

    def __call__(self) -> None:
        self._uncommitted -= 1
        if self._uncommitted:
            return
        if self.is_joined:
            with contextlib.suppress(StoreError):  # it is stored, and the engines look each second anyway
                self.session.wake_engines()
        elif self.kept:
            self._deliver(*self.kept)
        else:
            try:
                self.session.write(self.write.action, create=self.write.create)
            except StoreError:
                raise
            except DurableError as refusal:
                outbox.report_refusal(refusal)

    def _deliver(self, entry: Entry, target: str) -> None:
        """What cannot be made now stays in the outbox, and so does what may rest on that."""
        self._is_left = True
        if any(each._is_left for each in self._earlier):
            return
        try:
            outbox.make_call(self.session.write, entry, self.write.action)
            self._is_left = False
            outbox.remove(entry)
        except (StoreError, Error) as error:
            log.warning("a call stays in the outbox for now: %s", error)
        else:
            recover_now_and_then(self.session, target, entry.aliases)


def write(session: Session, write: Write[R]) -> R:
    with beside_the_loop():
        if not (opened := _open_transactions()):
            return write_with_others(session, write.action, create=write.create)
        earlier = [] if write.is_first else _pending(opened, session, write.subjects)
        shared, pending = _shared_connection(opened, session), Pending(session, write, len(opened), earlier)
        if write.can_join and opened == [shared] and all(each.is_joined for each in earlier):
            result, pending.is_joined = session.write_within(shared, write.action), True
        else:
            _check_callbacks_run(opened)
            call, result, target = _rehearse(
                session,
                shared,
                earlier,
                lambda tx, now: (as_found(tx, write.call), write.action(tx, now), engines.identity(tx)),
                create=write.create,
            )
            # The test kit's database goes with its process.
            is_wanted = not (STAND_INS or any(each.needs_rollback for each in opened))
            if is_wanted and (entry := outbox.put([each.alias for each in opened], target, call)):
                pending.kept = entry, target
        for connection in opened:
            connection.on_commit(pending)
        return result


def is_open() -> bool:
    with beside_the_loop():
        return bool(_open_transactions())


def read(session: Session, query: Callable[[Transaction], R], subjects: Sequence[Subject]) -> R:
    with beside_the_loop():
        opened = _open_transactions()
        if earlier := _pending(opened, session, subjects):
            return _rehearse(session, _shared_connection(opened, session), earlier, lambda tx, now: query(tx))
    return session.read(query)


def refuse_wait(session: Session, ids: Sequence[str]) -> None:
    with beside_the_loop():
        earlier = _pending(_open_transactions(), session, about_runs(ids))
    if earlier:
        id = next(id for id in ids if ("run", id) in earlier[0].subjects)
        raise InputError(
            f"run {id} cannot be waited for here: what was sent to it waits for this transaction to commit",
            f"wait after the atomic() block, {_AT_ONCE_HINT}",
        )


async def way_to_transaction() -> Callable[[Callable[[], R]], Awaitable[R]] | None:
    async def here(call: Callable[[], R]) -> R:
        return call()

    if is_open():
        return here
    # A loop on one of asgiref's own threads would wait for that very thread.
    if _AT_ONCE.get() or hasattr(SyncToAsync.threadlocal, "main_event_loop"):
        return None
    return (lambda call: sync_to_async(call)()) if await sync_to_async(_open_transactions)() else None


@contextlib.contextmanager
def beside_the_loop() -> Iterator[None]:
    """Django hides a thread's connections from a loop that runs on it, as under `asyncio.run`.

    A step has nothing to do with the transaction of whoever runs its engine.
    """
    if CURRENT_STEP.get() or not (loop := asyncio._get_running_loop()):
        yield
        return
    asyncio._set_running_loop(None)
    try:
        yield
    finally:
        asyncio._set_running_loop(loop)


def is_in_transaction(connection: Any) -> bool:
    """Under the test kit, the one that is around the whole test does not count."""
    return any(not (STAND_INS and block._from_testcase) for block in connection.atomic_blocks)


def _open_transactions() -> list[Any]:
    if _AT_ONCE.get():
        return []
    return [each for each in connections.all(initialized_only=True) if is_in_transaction(each)]


def _pending(opened: Sequence[Any], session: Session, subjects: Sequence[Subject]) -> list[Pending]:
    callbacks = dict.fromkeys(
        callback for each in opened for _, callback, _ in each.run_on_commit if type(callback) is Pending
    )
    return [
        each
        for each in callbacks
        if not each.subjects.isdisjoint(subjects) and each.session.settings.db == session.settings.db
    ]


class _Rehearsed(Exception):
    """Rolls the rehearsal back, and carries its result."""


def _rehearse(
    session: Session,
    shared: Any,
    earlier: Sequence[Pending],
    action: Callable[[Transaction, int], R],
    *,
    create: bool = False,
) -> R:
    def rehearsal(tx: Transaction, now: int) -> R:
        for each in earlier:
            if not each.is_joined:
                each.write.action(tx, now)
        raise _Rehearsed(action(tx, now))

    try:
        return session.write_within(shared, rehearsal) if shared else session.write(rehearsal, create=create)
    except _Rehearsed as rehearsed:
        return rehearsed.args[0]  # type: ignore[no-any-return]


def _shared_connection(opened: Sequence[Any], session: Session) -> Any:
    """The one of these that can reach durable's tables, if any."""
    if not isinstance(location := session.settings.db, Path):
        for each in opened:
            key = (
                location,
                *(each.settings_dict[name] for name in ("HOST", "PORT", "NAME", "USER")),
                each.alias,
            )
            if key not in _is_shared:
                _is_shared[key] = each.vendor == "postgresql" and session.is_reached_by(each)
            if _is_shared[key]:
                return each
    return None


def _check_callbacks_run(opened: Sequence[Any]) -> None:
    if not all(each.commit_on_exit for each in opened):
        raise InputError(
            "this call has to wait for the transaction to commit, and with autocommit off Django does not say when",
            f"make it after the commit, {_AT_ONCE_HINT}",
        )
