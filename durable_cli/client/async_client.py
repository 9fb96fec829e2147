"""`AsyncClient`: hands each call of a `Client` to a thread. A wait holds none while it sleeps."""

from __future__ import annotations

import asyncio
import builtins
import functools
import os
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, Self, TypeVar, Unpack, overload

from durable_cli.authoring.messages import Request, Signal
from durable_cli.client.arguments import StartOptions, id_of
from durable_cli.client.client import Client
from durable_cli.client.framework import framework_transactions
from durable_cli.client.queues import Queues
from durable_cli.client.reading import output_of
from durable_cli.client.schedules import Schedules
from durable_cli.client.session import Session
from durable_cli.client.watch import SHORTEST_PAUSE, at_rest
from durable_cli.model.records.runs import Run
from durable_cli.model.records.streams import StreamItem
from durable_cli.model.times import Duration
from durable_cli.store.postgres import CALLERS_LOOP

if TYPE_CHECKING:
    from durable_cli.authoring.tasks import TaskOf
    from durable_cli.authoring.workflows import Workflow

P = ParamSpec("P")
I = TypeVar("I")
R = TypeVar("R")
S = TypeVar("S")


class _Wrapper(Generic[S]):
    def __init__(self, sync: S) -> None:
        self.sync = sync


async def _on_a_thread(function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    loop = asyncio.get_running_loop()

    def call() -> R:
        CALLERS_LOOP.set(loop)
        return function(*args, **kwargs)

    return await asyncio.to_thread(call)


async def sleep_through(pauses: Iterator[float]) -> None:
    """Between the pauses it reads the database, which is done on a thread."""
    while pause := await _on_a_thread(lambda: next(pauses, None)):
        await asyncio.sleep(max(pause, SHORTEST_PAUSE))


async def until_at_rest(
    client: Client, run: Run[R] | str, timeout: Duration | None, gives_up: Callable[[], bool] = bool
) -> Run[R]:
    if client._link.is_under_test:
        await _on_a_thread(client._link.before_waiting, [run], timeout)
    return await at_rest(client.session, run, timeout, gives_up)


async def _way_to_transaction(connection: object) -> Any:
    """A framework's transaction belongs to a thread, so with one open a call has to be made there."""
    transactions = framework_transactions() if connection is None else None
    return transactions and await transactions.way_to_transaction()


async def _in_callers_transaction(call: Callable[[], R], connection: object = None) -> R:
    return await (await _way_to_transaction(connection) or _on_a_thread)(call)


def _threaded(
    method: Callable[Concatenate[S, P], R],
) -> Callable[Concatenate[_Wrapper[S], P], Coroutine[Any, Any, R]]:
    @functools.wraps(method)
    async def call(self: _Wrapper[S], /, *args: P.args, **kwargs: P.kwargs) -> R:
        bound = functools.partial(method, self.sync, *args, **kwargs)
        return await _in_callers_transaction(bound, kwargs.get("connection"))

    return call


class AsyncQueues(_Wrapper[Queues]):
    list = _threaded(Queues.list)
    keys = _threaded(Queues.keys)
    pause = _threaded(Queues.pause)
    resume = _threaded(Queues.resume)


class AsyncSchedules(_Wrapper[Schedules]):
    cron = _threaded(Schedules.cron)
    every = _threaded(Schedules.every)
    delay = _threaded(Schedules.delay)
    get = _threaded(Schedules.get)
    list = _threaded(Schedules.list)
    history = _threaded(Schedules.history)
    next_run = _threaded(Schedules.next_run)
    pause = _threaded(Schedules.pause)
    resume = _threaded(Schedules.resume)
    remove = _threaded(Schedules.remove)
    trigger = _threaded(Schedules.trigger)
    backfill = _threaded(Schedules.backfill)


class AsyncClient(_Wrapper[Client]):
    """`Client` for async code, and safe to share between tasks."""

    def __init__(self, db: str | os.PathLike[str] | Session | Client | None = None) -> None:
        super().__init__(db if isinstance(db, Client) else Client(db))
        self.queues = AsyncQueues(self.sync.queues)
        self.schedules = AsyncSchedules(self.sync.schedules)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    close = _threaded(Client.close)
    inspect = _threaded(Client.inspect)
    list = _threaded(Client.list)
    retry = _threaded(Client.retry)
    cancel = _threaded(Client.cancel)
    retry_matching = _threaded(Client.retry_matching)
    cancel_matching = _threaded(Client.cancel_matching)
    signal_with_start = _threaded(Client.signal_with_start)
    publish = _threaded(Client.publish)
    status = _threaded(Client.status)
    prune = _threaded(Client.prune)
    backup = _threaded(Client.backup)

    # A signature with overloads cannot be carried over by `_threaded`.

    @overload
    async def start(
        self, workflow: Workflow[None, R], *, id: str | None = None, **options: Unpack[StartOptions]
    ) -> Run[R]: ...
    @overload
    async def start(
        self, workflow: Workflow[I, R], input: I, id: str | None = None, **options: Unpack[StartOptions]
    ) -> Run[R]: ...
    @overload
    async def start(
        self,
        workflow: TaskOf[R],
        input: Mapping[str, Any] | None = None,
        id: str | None = None,
        **options: Unpack[StartOptions],
    ) -> Run[R]: ...
    @overload
    async def start(
        self, workflow: str, input: Any = None, id: str | None = None, **options: Unpack[StartOptions]
    ) -> Run[Any]: ...
    async def start(
        self, workflow: Any, input: Any = None, id: str | None = None, **options: Unpack[StartOptions]
    ) -> Any:
        way = await _way_to_transaction(options.get("connection"))
        shared = asyncio.get_running_loop().create_future()
        is_shared = not way and self.sync._link.start_with_others(workflow, input, id, options, shared)
        if is_shared and (run := await shared):
            return run
        return await (way or _on_a_thread)(lambda: self.sync.start(workflow, input, id, **options))

    @overload
    async def start_many(
        self, workflow: Workflow[I, R], inputs: Iterable[I], **options: Unpack[StartOptions]
    ) -> builtins.list[Run[R]]: ...
    @overload
    async def start_many(
        self, workflow: TaskOf[R], inputs: Iterable[Mapping[str, Any]], **options: Unpack[StartOptions]
    ) -> builtins.list[Run[R]]: ...
    @overload
    async def start_many(
        self, workflow: str, inputs: Iterable[Any], **options: Unpack[StartOptions]
    ) -> builtins.list[Run[Any]]: ...
    async def start_many(self, workflow: Any, inputs: Iterable[Any], **options: Unpack[StartOptions]) -> Any:
        return await _in_callers_transaction(
            lambda: self.sync.start_many(workflow, inputs, **options), options.get("connection")
        )

    @overload
    async def signal(
        self,
        run_id: Run[Any] | str,
        name: Signal[I],
        data: I,
        key: str | None = None,
        *,
        connection: Any = None,
    ) -> bool: ...
    @overload
    async def signal(
        self,
        run_id: Run[Any] | str,
        name: str | Signal[None],
        data: Any = None,
        key: str | None = None,
        *,
        connection: Any = None,
    ) -> bool: ...
    async def signal(self, *args: Any, **kwargs: Any) -> bool:
        return await _threaded(Client.signal)(self, *args, **kwargs)

    @overload
    async def request(
        self,
        run: Run[Any] | str,
        name: Request[I, R],
        data: I,
        key: str | None = None,
        timeout: Duration = "30s",
    ) -> R: ...
    @overload
    async def request(
        self,
        run: Run[Any] | str,
        name: Request[None, R],
        *,
        key: str | None = None,
        timeout: Duration = "30s",
    ) -> R: ...
    @overload
    async def request(
        self,
        run: Run[Any] | str,
        name: str,
        data: Any = None,
        key: str | None = None,
        timeout: Duration = "30s",
    ) -> Any: ...
    async def request(
        self,
        run: Run[Any] | str,
        name: Any,
        data: Any = None,
        key: str | None = None,
        timeout: Duration = "30s",
    ) -> Any:
        pending = await _threaded(Client.send_request)(self, run, name, data, key, timeout)
        await sleep_through(pending.pauses())
        return pending.reply

    async def stream(
        self, run: Run[Any] | str, after: int | StreamItem | None = None, *, follow: bool = True
    ) -> AsyncIterator[StreamItem]:
        reader = await _in_callers_transaction(lambda: self.sync.stream_reader(run, after, follow))
        async for items in reader.async_batches():
            for item in items:
                yield item

    async def get(self, run: Run[R] | str) -> Run[R]:
        return await _in_callers_transaction(lambda: self.sync.get(run))

    async def wait(self, run: Run[R] | str, timeout: Duration | None = None) -> Run[R]:
        await self._refuse_endless_wait([run])
        return await until_at_rest(self.sync, run, timeout)

    async def wait_many(
        self, runs: Iterable[Run[R] | str], timeout: Duration | None = None
    ) -> builtins.list[Run[R]]:
        wanted, found = builtins.list(runs), builtins.list[Run[R]]()
        await self._refuse_endless_wait(wanted)
        await sleep_through(self.sync._link.pauses_until_at_rest(wanted, timeout, found))
        return found

    @overload
    async def result(self, run: Run[R], timeout: Duration | None = None) -> R: ...
    @overload
    async def result(self, run: str, timeout: Duration | None = None) -> Any: ...
    async def result(self, run: Run[Any] | str, timeout: Duration | None = None) -> Any:
        return output_of(await self.wait(run, timeout))

    async def _refuse_endless_wait(self, runs: Iterable[Run[Any] | str]) -> None:
        ids = [id_of(run) for run in runs]
        if self.sync._link.transactions:
            await _in_callers_transaction(lambda: self.sync._link.refuse_endless_wait(ids))
