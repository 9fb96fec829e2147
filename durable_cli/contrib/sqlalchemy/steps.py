"""`@transactional(Session)`, and pruning what it records."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Protocol, TypeVar, overload

from sqlalchemy.exc import UnboundExecutionError
from sqlalchemy.orm import Session
from sqlalchemy.util import await_only

from durable_cli.client.async_client import AsyncClient
from durable_cli.client.client import Client
from durable_cli.contrib.exactly_once import Transactional
from durable_cli.contrib.sqlalchemy.results import SessionResults, is_in_use
from durable_cli.contrib.step_results import DEFAULT_AGE, Pruned, Results, prune_results
from durable_cli.model.callables import signature_of
from durable_cli.model.problems import DefinitionError
from durable_cli.model.times import Duration

if TYPE_CHECKING:  # importing it needs greenlet
    from sqlalchemy.ext.asyncio import AsyncSession

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")
S = TypeVar("S", bound="Session | AsyncSession")

# The sessions of the transactional functions that are running, by what made them.
_OPEN: ContextVar[Mapping[object, Any]] = ContextVar("durable_sessions", default=MappingProxyType({}))


class _Decorator(Protocol):
    @overload
    def __call__(self, function: Callable[Concatenate[S, P], R], /) -> Callable[P, R]: ...
    @overload
    def __call__(self, function: Callable[Concatenate[T, S, P], R], /) -> Callable[Concatenate[T, P], R]: ...


def transactional(sessions: Callable[[], Session | AsyncSession]) -> _Decorator:
    """Call the function with a new session, and commit when it returns. As a step, it commits exactly once."""
    if not callable(sessions) or (inspect.isfunction(sessions) and _needs_arguments(sessions)):
        raise DefinitionError(
            f"@transactional needs something that makes sessions, and got {sessions!r:.80}",
            "write @transactional(Session), where Session is a sessionmaker or an async_sessionmaker",
        )
    return lambda function: _InSession(function, sessions).wrapper()


def prune(
    sessions: Callable[[], Session],
    older_than: Duration = DEFAULT_AGE,
    *,
    unknown: bool = False,
    client: Client | None = None,
) -> Pruned:
    """Delete the records of runs that completed that long ago. With `unknown`, also of runs that durable lacks."""
    with _new_session(sessions, is_async=False, user="prune", otherwise="use aprune") as session:
        return prune_results(SessionResults(session, session), older_than, client, unknown=unknown)


async def aprune(
    sessions: Callable[[], AsyncSession],
    older_than: Duration = DEFAULT_AGE,
    *,
    unknown: bool = False,
    client: AsyncClient | None = None,
) -> Pruned:
    """`prune` for an async session."""

    def work(session: Session) -> Pruned:
        results = SessionResults(session, session)
        return prune_results(results, older_than, client.sync if client else None, unknown=unknown)

    async with _new_session(sessions, is_async=True, user="aprune", otherwise="use prune") as given:
        return await given.run_sync(work)  # type: ignore[no-any-return]


class _InSession(Transactional):
    def __init__(self, function: Callable[..., Any], sessions: Callable[[], Any]) -> None:
        super().__init__(function)
        self._sessions = sessions
        self._signature = signature_of(function)
        parameters = list(self._signature.parameters.values())
        self._place = int(bool(parameters) and parameters[0].name in ("self", "cls"))
        if len(parameters) <= self._place or parameters[self._place].kind >= inspect.Parameter.VAR_POSITIONAL:
            raise DefinitionError(
                f"{self.name} is @transactional and has no parameter for the session",
                f"define it as: def {self.name}({'self, ' * self._place}session, ...)",
            )
        del parameters[self._place]
        self._signature = self._signature.replace(parameters=parameters)

    def wrapper(self) -> Any:
        wrapper = super().wrapper()
        wrapper.__signature__ = self._signature
        return wrapper

    def with_results(self, work: Callable[[Results], R]) -> Any:
        if self.is_async:
            return self._with_async_results(work)
        if outer := self._outer_session():
            return self._work_in(outer, work, outer)
        with self._new_session() as session:
            return self._work_in(session, work, session)

    def call(self, results: SessionResults, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        result = self.function(*args[: self._place], results.given, *args[self._place :], **kwargs)
        result = await_only(result) if self.is_async else result
        results.session.flush()  # so that an object in the result has its id
        return result

    async def _with_async_results(self, work: Callable[[Results], R]) -> Any:
        outer = self._outer_session()
        async with contextlib.nullcontext(outer) if outer else self._new_session() as given:
            return await given.run_sync(self._work_in, work, given)

    def _outer_session(self) -> Any:
        """A second session would commit by itself, or wait for the first one's locks."""
        outer = _OPEN.get().get(self._sessions)
        return outer if outer and is_in_use(outer) else None

    def _new_session(self) -> Any:
        otherwise = f"make it {'a plain def' if self.is_async else 'an async def'}, or give the other kind"
        session = _new_session(self._sessions, is_async=self.is_async, user=self.name, otherwise=otherwise)
        outer = [each for each in _OPEN.get().values() if is_in_use(each)]
        if outer and (database := _database_of(session)) and database in map(_database_of, outer):
            raise DefinitionError(
                f"{self.name} was called from a @transactional function on the same database, but gets its sessions "
                "elsewhere, so it would commit by itself and could take effect twice",
                "give both functions the same sessionmaker, or make this one a step of its own",
            )
        return session

    def _work_in(self, session: Session, work: Callable[[Results], R], given: Any) -> R:
        # What a plain call returns is read after its session has closed.
        session.expire_on_commit = False
        token = _OPEN.set({**_OPEN.get(), self._sessions: given})
        try:
            with _in_scope(self._sessions, given):
                return work(SessionResults(session, given, self.refuse_commit))
        finally:
            _OPEN.reset(token)


def _new_session(sessions: Any, *, is_async: bool, user: str, otherwise: str) -> Any:
    session = getattr(sessions, "session_factory", sessions)()
    if not isinstance(getattr(session, "sync_session", session), Session):
        raise DefinitionError(
            f"{user} needs a session, and {sessions!r:.80} made a {type(session).__name__}",
            "give a sessionmaker or an async_sessionmaker",
        )
    if isinstance(session, Session) == is_async:
        raise DefinitionError(f"{user} cannot use {'a sync' if is_async else 'an async'} session", otherwise)
    return session


def _database_of(session: Any) -> object:
    """Equal for two sessions on one database, whatever their drivers."""
    try:
        engine = getattr(session, "sync_session", session).get_bind().engine
    except UnboundExecutionError:
        return None
    url = engine.url
    if url.database in (None, "", ":memory:"):
        return engine.pool
    return url.get_backend_name(), url.host, url.port, url.database


@contextlib.contextmanager
def _in_scope(sessions: Any, session: object) -> Iterator[None]:
    """Code that uses a `scoped_session` itself must find the step's session there."""
    with contextlib.ExitStack() as stack:
        if hasattr(sessions, "session_factory"):
            registry = sessions.registry
            stack.callback(functools.partial(registry.set, registry()) if registry.has() else registry.clear)
            registry.set(session)
        yield


def _needs_arguments(function: Callable[..., Any]) -> bool:
    try:
        signature_of(function).bind()
    except TypeError:
        return True
    return False
