"""`@transactional(Session)` under the test kit."""

import asyncio
import contextlib
import dataclasses
import threading
from datetime import UTC, datetime
from decimal import Decimal

import pytest
import sqlalchemy as sa
from sqlalchemy.ext.asyncio import async_sessionmaker, create_async_engine
from sqlalchemy.orm import scoped_session, sessionmaker

from durable_cli import (
    DefinitionError,
    FatalError,
    Retry,
    RunFailed,
    StepError,
    current_step,
    job,
    middleware,
    step,
    task,
    workflow,
)
from durable_cli.authoring.current import CURRENT_STEP
from durable_cli.contrib.sqlalchemy import aprune, prune, transactional
from durable_cli.testing import TestEngine

pytestmark = pytest.mark.sqlite

books = sa.Table("books", sa.MetaData(), sa.Column("title", sa.Text))
TWICE = Retry(attempts=2)


def add(title):
    return books.insert().values(title=title)


class Shop:
    def __init__(self, url, async_url):
        self.engine, self.async_url = sa.create_engine(url), async_url
        self.Session = sessionmaker(self.engine)
        self.transactional = transactional(self.Session)
        books.create(self.engine)

    @property
    def titles(self):
        with self.engine.connect() as connection:
            return sorted(connection.scalars(books.select()))


@pytest.fixture(params=["postgres", "sqlite"])
def shop(request, tmp_path):
    if request.param == "sqlite":
        file = f"{tmp_path}/shop.db?timeout=30"
        shop = Shop(f"sqlite:///{file}", f"sqlite+aiosqlite:///{file}")
    else:
        url = request.getfixturevalue("database")
        shop = Shop(url.replace("://", "+psycopg://"), url.replace("://", "+asyncpg://"))
    yield shop
    shop.engine.dispose()


on_postgres = pytest.mark.parametrize("shop", ["postgres"], indirect=True)
on_sqlite = pytest.mark.parametrize("shop", ["sqlite"], indirect=True)


@middleware
async def lose_first_result(call, proceed):
    result = await proceed()
    if call.attempt == 1 and not current_step().undoes:
        raise ConnectionError("lost")
    return result


def running(target, *args):
    @workflow(name=f"run_{target.name}")
    async def flow(ctx):
        return await ctx.step(target, *args)

    return flow


def failure_of(durable, flow):
    with pytest.raises(RunFailed) as failed:
        durable.run(flow)
    return failed.value


@dataclasses.dataclass
class Receipt:
    total: Decimal
    at: datetime
    seats: tuple[int, ...]


RECEIPT = Receipt(Decimal("1.10"), datetime(2030, 1, 1, tzinfo=UTC), (1, 2))


def test_a_later_attempt_gets_the_exact_result_and_writes_nothing(durable, shop):
    @task(retry=TWICE)
    @shop.transactional
    def book(session, title: str) -> Receipt:
        session.execute(add(title))
        return RECEIPT

    durable.load(lose_first_result)
    result = durable.result(book.enqueue("a"))

    assert (repr(result.total), result, shop.titles) == ("Decimal('1.10')", RECEIPT, ["a"])


def test_a_checkpoint_that_would_outlast_a_rollback_is_refused(durable, shop):
    @task
    @shop.transactional
    def book(session) -> None:
        session.execute(add("a"))
        current_step().checkpoint(1)

    assert "would outlast the writes" in durable.wait(book.enqueue()).error.message
    assert shop.titles == []


def test_a_failed_attempt_rolls_back_savepoints_and_all(durable, shop):
    @step(retry=TWICE)
    @shop.transactional
    def book(session) -> None:
        with session.begin_nested():
            session.execute(add(f"attempt {current_step().attempt}"))
        if current_step().attempt == 1:
            raise ConnectionError

    durable.run(running(book))

    assert shop.titles == ["attempt 2"]


@on_sqlite
def test_a_retried_run_finds_what_its_failed_step_committed(durable, shop):
    @step
    @shop.transactional
    def book(session) -> int:
        session.execute(add("a"))
        return current_step().attempt

    durable.load(lose_first_result)
    run = failure_of(durable, running(book)).run

    assert (durable.result(durable.retry(run)), shop.titles) == (1, ["a"])


@on_postgres
def test_an_attempt_that_timed_out_neither_holds_up_the_next_nor_commits(durable, shop):
    go_on = threading.Event()

    @step(retry=Retry(attempts=None), timeout="300ms")
    @shop.transactional
    def book(session) -> int:
        session.execute(add("a"))
        if current_step().attempt == 1:
            go_on.wait()
        return current_step().attempt

    assert durable.run(running(book)) > 1
    go_on.set()
    durable.until(lambda: not shop.engine.pool.checkedout())

    assert shop.titles == ["a"]


def test_many_steps_at_once_make_the_table_and_commit_once_each(durable, shop):
    @step
    @shop.transactional
    def book(session, number: int) -> int:
        session.execute(books.select())
        session.execute(add(f"{number:02}"))
        return number

    @workflow
    async def many(ctx):
        return await ctx.all(book, range(12))

    assert durable.run(many) == [int(title) for title in shop.titles] == list(range(12))


@on_sqlite
@pytest.mark.parametrize("result", [object, lambda: "x" * 2**25])
def test_a_result_that_cannot_be_stored_rolls_back(durable, shop, result):
    @step
    @shop.transactional
    def book(session):
        session.execute(add("a"))
        return result()

    assert (failure_of(durable, running(book)).error.code, shop.titles) == ("invalid_value", [])


@pytest.mark.parametrize(
    "commit",
    [
        lambda session: session.commit(),
        lambda session: session.connection().commit(),
        lambda session: session.execute(sa.text("COMMIT")),
    ],
)
def test_a_step_that_commits_by_itself_is_refused_even_if_it_swallows_that(durable, shop, commit):
    @step(retry=TWICE)
    @shop.transactional
    def book(session) -> None:
        session.execute(add("a"))
        with pytest.raises(DefinitionError):
            commit(session)

    assert "commits by itself" in failure_of(durable, running(book)).error.message
    with shop.engine.begin() as connection:  # the pool's connection has kept nothing either
        connection.execute(add("b"))
    assert shop.titles == ["b"]


@on_postgres
def test_writes_that_could_not_commit_with_the_record_are_refused(durable, shop):
    books.create(
        other := sa.create_engine(
            "sqlite://", poolclass=sa.StaticPool, connect_args={"check_same_thread": False}
        )
    )
    for name, sessions, reason in [
        ("each", sessionmaker(shop.engine.execution_options(isolation_level="AUTOCOMMIT")), "each statement"),
        ("two", sessionmaker(shop.engine, binds={books: other}), "two databases"),
        ("none", sessionmaker(), "bound to no database"),
    ]:
        book = step(name=name)(transactional(sessions)(lambda session: session.execute(add("a")).close()))
        assert reason in failure_of(durable, running(book)).error.message
    assert shop.titles == []


def test_an_undo_runs_only_if_its_step_committed_and_gets_the_result(durable, shop):
    @shop.transactional
    def release(session, result: int, title: str) -> None:
        session.execute(add(f"released {title} {result}"))

    @step(compensate=release)
    @shop.transactional
    def book(session, title: str) -> int:
        session.execute(add(title))
        if title == "rolled back":
            raise ConnectionError
        return 7

    @workflow
    async def trip(ctx, title: str):
        await ctx.step(book, title)
        raise FatalError("no")

    ends = [durable.wait(durable.start(trip, title)) for title in ("known", "rolled back")]
    durable.load(lose_first_result)
    ends.append(durable.wait(durable.start(trip, "lost")))

    assert [(run.status, run.not_undone) for run in ends] == [("failed", 0)] * 3
    assert shop.titles == ["known", "lost", "released known 7", "released lost 7"]


@on_postgres
def test_an_attempt_cannot_commit_after_its_undo(durable, shop):
    class LateAttempt:
        """As on a frozen engine, which has not heard that the attempt is over."""

        cancelled, max_value_size, run_id = False, 100, "late"

    @step(compensate=lambda result, fails: None)
    @shop.transactional
    def book(session, fails: bool) -> None:
        if fails:
            LateAttempt.key = current_step().key
            raise ConnectionError
        session.execute(add("late"))

    failure_of(durable, running(book, True))
    LateAttempt.function = staticmethod(book.function)
    token = CURRENT_STEP.set(LateAttempt())
    with pytest.raises(FatalError, match="undone before it could commit"):
        book(False)
    CURRENT_STEP.reset(token)

    assert shop.titles == []


@on_sqlite
def test_methods_and_jobs(durable, shop):
    class Desk:
        prefix = "desk"

        @shop.transactional
        def release(self, session, result: str, title: str) -> None:
            session.execute(add(f"released {result}"))

        @step(compensate=release)
        @shop.transactional
        def book(self, session, title: str) -> str:
            session.execute(add(booked := f"{self.prefix} {title}"))
            return booked

    @job(retry=TWICE)
    @shop.transactional
    def nightly(session) -> None:
        session.execute(add("nightly"))

    durable.load(lose_first_result)
    failure_of(durable, running(Desk().book, "a"))
    durable.run(nightly)

    assert shop.titles == ["desk a", "nightly", "released desk a"]


def test_a_plain_call_is_a_plain_transaction_and_joins_an_outer_one(durable, shop):
    @step
    @shop.transactional
    def book(session, title: str) -> str:
        session.execute(add(title))
        if title == "bad":
            raise KeyError
        return title

    @step
    def several() -> list[str]:
        return [book("b"), book("c")]

    @step
    @shop.transactional
    def outer(session) -> None:
        book("d")
        raise ConnectionError

    assert book("a") == "a"
    with pytest.raises(KeyError):
        book("bad")
    assert not sa.inspect(shop.engine).has_table("durable_step_results")
    assert durable.run(running(several)) == ["b", "c"]
    failure_of(durable, running(outer))
    with pytest.raises(ConnectionError):
        outer()
    assert shop.titles == ["a", "b", "c"]


@on_sqlite
def test_a_closed_session_fails_the_step_in_place_of_losing_its_writes(durable, shop):
    @step
    @shop.transactional
    def book(session) -> None:
        with session:
            session.execute(add("a"))

    assert "closed its session" in str(failure_of(durable, running(book)))


def test_a_step_may_roll_back_and_go_on_and_still_commits_only_at_its_end(durable, shop):
    @step(retry=TWICE)
    @shop.transactional
    def book(session) -> None:
        session.execute(add("a"))
        session.rollback()
        with session.begin_nested():
            session.execute(add("b"))
        if current_step().attempt == 1:
            raise OSError

    durable.run(running(book))

    assert shop.titles == ["b"]


def test_an_inner_function_cannot_roll_back_its_callers_writes(durable, shop):
    @shop.transactional
    def give_up(session) -> None:
        session.rollback()

    @step
    @shop.transactional
    def book(session) -> None:
        session.execute(add("a"))
        with contextlib.suppress(Exception):
            give_up()

    assert "of the one that called it" in str(failure_of(durable, running(book)))


def test_an_inner_function_with_another_sessionmaker_does_not_commit_by_itself(durable, shop):
    @transactional(sessionmaker(sa.create_engine(shop.engine.url)))
    def inner(session) -> None:
        session.execute(add("a"))

    @step
    @shop.transactional
    def book(session) -> None:
        inner()

    assert "the same sessionmaker" in str(failure_of(durable, running(book)))
    assert shop.titles == []


@pytest.mark.parametrize("is_nested", [True, False])
def test_a_write_beside_another_tasks_savepoint_is_not_lost_with_it(durable, shop, is_nested):
    in_session = transactional(async_sessionmaker(create_async_engine(shop.async_url, poolclass=sa.NullPool)))

    @in_session
    async def failing(session, began, may_end) -> None:
        await session.execute(add("bad"))
        began.set()
        await may_end.wait()
        raise OSError

    async def write(session) -> None:
        await session.execute(add("good"))

    @step
    @in_session
    async def book(session) -> None:
        began, may_end = asyncio.Event(), asyncio.Event()
        other = asyncio.create_task(failing(began, may_end))
        await began.wait()
        await asyncio.gather(in_session(write)() if is_nested else write(session), return_exceptions=True)
        may_end.set()
        await asyncio.gather(other, return_exceptions=True)

    assert "two tasks used one session" in str(failure_of(durable, running(book)))


def test_autocommit_is_refused_before_the_function_can_write(durable, shop):
    @step
    @transactional(sessionmaker(shop.engine.execution_options(isolation_level="AUTOCOMMIT")))
    def book(session) -> None:
        session.connection().connection.cursor().execute("INSERT INTO books VALUES ('a')")

    assert "commits each statement" in str(failure_of(durable, running(book)))
    assert shop.titles == []


def test_a_scoped_session_gives_the_steps_own(durable, shop):
    scoped = scoped_session(shop.Session)

    @transactional(scoped)
    def book(session):
        return scoped() is session

    before = scoped()
    assert book() and scoped() is before


@on_postgres
def test_a_dropped_connection_fails_no_step(durable, shop, drop_connections):
    book = step(name="book")(shop.transactional(lambda session: session.execute(add("a")).close()))
    durable.run(flow := running(book))
    assert drop_connections()
    durable.run(flow)

    assert shop.titles == ["a", "a"]


def test_an_async_engine_serves_one_test_engine_after_another(shop):
    engine = create_async_engine(shop.async_url, pool_size=1, max_overflow=0)
    Session = async_sessionmaker(engine)

    def release(result: int, title: str) -> None:
        released.append(result)

    @step(retry=TWICE, compensate=release)
    @transactional(Session)
    async def book(session, title: str) -> int:
        await session.execute(add(title))
        return current_step().attempt

    @workflow
    async def trip(ctx, name: str):
        await ctx.all(book, [f"{name}1", f"{name}2"])
        await ctx.wait_for_signal("go")
        with pytest.raises(StepError):
            await ctx.step(book.options(retry=None), f"{name}3")
        raise FatalError("no")

    released = []
    for name in "ab":
        with TestEngine(lose_first_result) as durable:
            run = durable.start(trip, name)
            durable.advance("1s")
            durable.restart(crash=name == "a")
            durable.signal(run, "go")
            assert durable.wait(run).error.message == "no"
    with TestEngine() as durable:
        assert durable.run_async(aprune(Session, 0, unknown=True)).deleted == 6
        durable.run_async(engine.dispose())

    assert (shop.titles, released) == (["a1", "a2", "a3", "b1", "b2", "b3"], [1] * 6)


@on_postgres
def test_a_cancelled_async_step_rolls_back_and_is_not_undone(durable, shop):
    engine, begun, released = create_async_engine(shop.async_url), [], []

    @step(compensate=lambda result: released.append(result))
    @transactional(async_sessionmaker(engine))
    async def book(session) -> None:
        begun.append(await session.execute(add("a")))
        await asyncio.Event().wait()

    durable.load(flow := running(book))
    run = durable.client.start(flow)
    durable.until(lambda: begun)

    assert (durable.cancel(run).status, shop.titles, released) == ("cancelled", [], [])
    durable.run_async(engine.dispose())


@on_sqlite
def test_pruning_keeps_what_a_run_could_still_ask_for(durable, shop):
    book = step(name="book")(shop.transactional(lambda session: None))

    @workflow
    async def trip(ctx, end: str):
        await ctx.step(book)
        if end == "fails":
            raise FatalError("no")
        if end == "waits":
            await ctx.wait_for_signal("go")

    with TestEngine() as elsewhere:
        elsewhere.run(trip, "completes")
    for end in ("completes", "fails", "waits"):
        durable.start(trip, end)
    for end in ("fails", "completes"):  # the first can still be retried, under another id
        durable.start(trip, end, id="used twice", if_ended="new")

    assert prune(shop.Session) == (0, 0)
    durable.advance("8 days")
    assert prune(shop.Session) == (1, 1)
    assert prune(shop.Session, unknown=True) == (1, 0)
    with shop.engine.connect() as connection:
        assert connection.scalar(sa.text("SELECT count(*) FROM durable_step_results")) == 4


def test_mistakes_are_named():
    Session = sessionmaker(engine := sa.create_engine("sqlite://"))

    def book(session): ...

    async def book_async(session): ...

    for mistake, message in [
        (lambda: transactional(book), r"write @transactional\(Session\)"),
        (lambda: transactional(engine), r"write @transactional\(Session\)"),
        (lambda: transactional(Session)(step(book)), "below @step"),
        (lambda: transactional(Session)(lambda: None), "no parameter for the session"),
        (lambda: transactional(async_sessionmaker())(book)(), "cannot use an async session"),
        (lambda: asyncio.run(transactional(Session)(book_async)()), "cannot use a sync session"),
        (lambda: transactional(dict)(book)(), "made a dict"),
    ]:
        with pytest.raises(DefinitionError, match=message):
            mistake()
