"""Streams, checkpoints and tags."""

import asyncio
import contextlib
import errno
import threading
import tracemalloc
from decimal import Decimal

import pytest
from pydantic import BaseModel, SecretStr

from durable_cli import (
    AsyncClient,
    Client,
    DefinitionError,
    InputError,
    Retry,
    RunFailed,
    current_context,
    current_step,
    shell,
    step,
    task,
    workflow,
)
from durable_cli.authoring import output_lines
from durable_cli.engine import attempt_output, overflow
from durable_cli.testing import TestEngine


def data_of(durable, run):
    return [item.data for item in durable.stream(run)]


def rows_in(durable, table):
    return durable.client.session.read(lambda tx: tx.value(f"SELECT count(*) FROM {table}"))


@step(retry=Retry(attempts=2))
def speak(word: str) -> None:
    current_step().emit(word)
    if current_step().attempt == 1:
        raise OSError
    current_step().emit({"price": Decimal("1.10")})


@workflow
async def speech(ctx, rounds: int):
    current_context().emit(f"round {rounds}")
    await ctx.step(speak, "hello")
    ctx.emit("spoken")
    ctx.tag(f"round-{rounds}")
    await ctx.wait_for_signal("next")
    if rounds > 1:
        await ctx.continue_as_new(rounds - 1)


def test_items_come_in_order_with_their_attempt_and_no_replay_adds_any(durable):
    run = durable.start(speech, 2)
    for _ in range(2):
        durable.restart(crash=True)
        durable.advance("1s")
        durable.restart()
        durable.signal(run, "next")

    items = list(Client().stream(run))

    def round(number):
        spoken = [("speak", 1, "hello"), ("speak", 2, "hello"), ("speak", 2, {"price": Decimal("1.10")})]
        return [(None, None, f"round {number}"), *spoken, (None, None, "spoken")]

    assert [(item.step, item.attempt, item.data) for item in items] == round(2) + round(1)
    assert [item.offset for item in items] == list(range(1, 11))
    assert list(Client().stream(run, after=7)) == durable.stream(run, after=items[6]) == items[7:]
    assert durable.client.list(tag=["round-1", "round-2"])[0].run_id == run.run_id
    with pytest.raises(InputError, match="after"):
        Client().stream(run, after=-1)


def test_an_async_reader_gets_the_same(durable):
    @task
    async def count() -> None:
        for number in range(5000):
            current_step().emit(number)

    async def read(run):
        return [item.data async for item in AsyncClient().stream(run, after=10)]

    assert asyncio.run(read(count.enqueue())) == list(range(10, 5000))


def test_a_retry_emits_only_what_is_new_and_pruning_takes_the_stream(durable):
    @workflow
    async def twice(ctx):
        ctx.emit("began")
        await ctx.sleep("1s")
        ctx.emit("slept")
        await ctx.step(speak.options(retry=None), "hello")
        ctx.emit("done")

    run = durable.wait(durable.start(twice))
    durable.result(durable.retry(run))

    assert data_of(durable, run) == ["began", "slept", "hello", "hello", {"price": Decimal("1.10")}, "done"]
    durable.advance("1m")
    assert (durable.client.prune("1s"), rows_in(durable, "stream_items")) == (1, 0)


@pytest.mark.parametrize(
    ("edited", "added"),
    [
        (["a", "c"], ["c"]),
        (["new", "a", "b"], ["new"]),
        (["b", "a"], []),
        (["a", "a", "b"], ["a"]),
    ],
)
def test_a_retry_stores_the_items_that_differ_and_drops_the_rest(durable, edited, added):
    def saying(words):
        @workflow
        async def say(ctx):
            await ctx.sleep("1s")
            for word in words:
                ctx.emit(word)
            raise OSError

        return say

    run = durable.wait(durable.start(saying(["a", "b"])))
    durable.restart(saying(edited))
    for _ in range(2):
        durable.wait(durable.retry(run))

    assert data_of(durable, run) == ["a", "b", *added]


def test_each_step_has_an_operation_of_its_own_through_retries_and_continue_as_new(durable):
    @workflow
    async def rounds(ctx, left: int):
        await ctx.step(speak.options(retry=None), "first")
        await ctx.all(speak, ["second", "third"])
        if left:
            await ctx.continue_as_new(left - 1)

    run = durable.start(rounds, 2)
    for _ in range(3):
        durable.retry(durable.wait(run))
    durable.result(run)
    attempts = {}
    for item in durable.stream(run):
        attempts.setdefault(item.operation, []).append(item.attempt)

    assert list(attempts.values()) == [[1, 2, 2]] * 9


def test_a_first_turn_that_asks_for_nothing_emits_once_however_often_it_is_taken(durable):
    @workflow
    async def brief(ctx):
        ctx.emit("once")
        raise OSError

    assert data_of(durable, durable.retry(durable.start(brief))) == ["once"]


def test_a_turn_that_blocks_its_run_emits_nothing(durable):
    @workflow
    async def stuck(ctx):
        await ctx.sleep("1s")
        ctx.emit("lost")
        await asyncio.Event().wait()

    run = durable.wait(durable.start(stuck))

    assert (run.status, list(Client().stream(run))) == ("blocked", [])


def test_a_secret_is_not_emitted_and_a_step_has_no_context(durable):
    @task
    def leak() -> None:
        with pytest.raises(DefinitionError, match="current_step"):
            current_context()
        current_step().emit(SecretStr("hunter2"))

    with pytest.raises(RunFailed, match="secret"):
        durable.run(leak)
    assert rows_in(durable, "stream_items") == 0


def test_a_thread_that_emits_faster_than_the_disk_waits_for_it(durable):
    @task
    def flood() -> int:
        most_ahead = 0
        for number in range(1, 41):
            current_step().emit("x" * 500_000)
            most_ahead = max(most_ahead, number - rows_in(durable, "stream_items"))
        return most_ahead

    assert durable.run(flood) <= 4


@pytest.mark.parametrize("yields", [True, False])
def test_a_coroutine_that_emits_faster_than_the_disk_takes_little_memory(durable, yields):
    @task
    async def flood() -> None:
        for number in range(400):
            current_step().emit(f"{number:100000}")
            if yields and number % 100 == 0:
                await asyncio.sleep(0)

    durable.load(flood)
    tracemalloc.start()
    try:
        run = durable.start(flood)
        durable.result(run)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert [int(data) for data in data_of(durable, run)] == list(range(400))
    assert peak < 20 * 2**20


@pytest.fixture
def little_room(monkeypatch):
    """Each commit takes a few items, and the rest wait in the file."""
    monkeypatch.setattr(attempt_output, "_MOST_UNSTORED_BYTES", 1000)
    monkeypatch.setattr(overflow, "_CHUNK_BYTES", 20)


def emit_many():
    for number in range(100):
        current_step().emit([number, "é\n"])


MANY = [[number, "é\n"] for number in range(100)]


@pytest.mark.parametrize("ending", ["returns", "raises", "times out"])
def test_items_that_wait_in_the_file_are_stored_before_the_outcome(durable, little_room, ending):
    @step(timeout="10ms" if ending == "times out" else None)
    async def flood() -> None:
        emit_many()
        if ending == "raises":
            raise OSError
        if ending == "times out":
            await asyncio.Event().wait()

    @workflow
    async def floods(ctx):
        with contextlib.suppress(Exception):
            await ctx.step(flood)
        ctx.emit("after")

    run = durable.start(floods)
    durable.result(run)

    assert data_of(durable, run) == [*MANY, "after"]


def test_a_checkpoint_waits_for_the_items_in_the_file(durable, little_room):
    @task
    async def flood() -> int:
        emit_many()
        await current_step().checkpoint(1)
        return rows_in(durable, "stream_items")

    assert durable.run(flood) == 100


def test_a_forced_cancel_frees_the_slot_of_a_step_whose_items_wait(durable, little_room):
    @task
    async def flood() -> None:
        emit_many()
        durable.client.cancel(current_step().run_id, force=True)

    run = durable.start(flood)
    durable.until(lambda: not durable._running().engine.steps.running)

    assert (durable.get(run).status, data_of(durable, run)) == ("cancelled", [])


def test_an_item_for_which_the_disk_has_no_room_fails_the_attempt(durable, little_room, monkeypatch):
    emitted = []

    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    @task
    async def flood() -> None:
        for number in range(100):
            current_step().emit(number)
            emitted.append(number)

    monkeypatch.setattr(overflow.Overflow, "_write", refuse)
    run = durable.start(flood)

    with pytest.raises(RunFailed, match=r"No space left.*TMPDIR"):
        durable.result(run)
    assert data_of(durable, run) == emitted


def test_a_commands_output_comes_line_by_line_while_it_runs_up_to_a_limit(durable, tmp_path, monkeypatch):
    monkeypatch.setattr(output_lines, "_MOST_LINES", 5)

    @workflow
    async def build(ctx):
        await ctx.step(
            shell, "printf 'één\\ntwo\\n50%%'; until [ -e go ]; do sleep 0.01; done; seq 9", str(tmp_path)
        )

    durable.load(build)
    run = durable.client.start(build)
    durable.until(lambda: rows_in(durable, "stream_items") == 3)
    (tmp_path / "go").touch()

    assert data_of(durable, run) == [
        "één\n",
        "two\n",
        "50%",
        "1\n",
        "2\n",
        "[further output is not streamed]\n",
    ]


def test_a_step_goes_on_from_its_checkpoint_after_a_crash_a_failure_and_a_retry():
    done, hangs = [], asyncio.Event()

    @task(retry=Retry(attempts=2))
    async def export() -> int:
        attempt = current_step()
        for page in range((attempt.last_checkpoint or {"next": 0})["next"], 8):
            done.append(page)
            attempt.emit(page)
            await attempt.checkpoint({"next": page + 1})
            if page == 1:
                done.append("hangs")
                await hangs.wait()
            if page in (3, 5):
                raise OSError
        return attempt.last_checkpoint["next"]

    with TestEngine(export) as durable:
        run = export.enqueue()
        durable.until(lambda: "hangs" in done)
        durable.restart(crash=True)
        assert durable.wait(run).status == "failed"

        assert durable.result(durable.retry(run)) == 8
        assert done == [0, 1, "hangs", *range(2, 8)] and data_of(durable, run) == list(range(8))
        assert rows_in(durable, "checkpoints") == 0


def test_a_checkpoint_is_on_disk_when_it_returns_and_an_attempt_that_is_over_stores_nothing(durable):
    seen, may_go_on, has_stopped = [], threading.Event(), threading.Event()

    @task(timeout="1h", retry=Retry(attempts=2))
    def slow() -> str:
        attempt = current_step()
        if attempt.attempt == 2:
            return attempt.last_checkpoint
        attempt.checkpoint("in time")
        seen.append(rows_in(durable, "checkpoints"))
        may_go_on.wait(30)
        attempt.emit("late")
        with pytest.raises(asyncio.CancelledError):
            attempt.checkpoint("late")
        has_stopped.set()
        return "late"

    run = slow.enqueue()
    durable.until(lambda: seen)
    durable.stop(crash=True)
    may_go_on.set()
    assert has_stopped.wait(30)

    assert (seen, durable.result(run), data_of(durable, run)) == ([1], "in time", [])


def test_a_step_that_is_retried_with_other_arguments_has_no_checkpoint(durable):
    @step
    def copy(file: str):
        if (last := current_step().last_checkpoint) is None and file == "old":
            current_step().checkpoint(100)
            raise OSError
        return last

    def release(file):
        @workflow
        async def job(ctx):
            return await ctx.step(copy, file)

        return job

    run = durable.wait(durable.start(release("old")))
    durable.restart(release("new"))

    assert durable.result(durable.retry(run)) is None


@pytest.mark.parametrize("how", ["undo", "undo in the parent", "from"])
def test_a_checkpoint_does_not_outlast_the_work_that_it_counts(durable, how):
    table, failures = [], [OSError()]

    @step(compensate=None if how == "from" else lambda _: table.clear())
    def create() -> None:
        table.clear()

    @task
    def fill() -> None:
        for row in range(current_step().last_checkpoint or 0, 4):
            table.append(row)
            current_step().checkpoint(row + 1)
            if row == 1 and failures:
                raise failures.pop()

    @workflow
    async def load(ctx):
        await ctx.step(create)
        await (ctx.child(fill) if "parent" in how else ctx.step(fill))

    run = durable.wait(durable.start(load))
    durable.result(durable.retry(run, from_step="create" if how == "from" else None))

    assert table == [0, 1, 2, 3]


def test_an_async_attempt_that_has_timed_out_stores_nothing_as_it_unwinds(durable):
    @task(timeout="10ms")
    async def slow() -> None:
        try:
            await asyncio.Event().wait()
        finally:
            current_step().emit("late")
            await current_step().checkpoint("late")

    run = durable.wait(slow.enqueue())

    assert (run.error.code, data_of(durable, run), rows_in(durable, "checkpoints")) == ("timeout", [], 0)


def test_a_checkpoint_that_would_not_come_back_as_it_is_is_refused_at_once(durable):
    class Place(BaseModel):
        row: int

    @task
    def export() -> None:
        current_step().checkpoint({"total": Decimal("1.50")})
        assert current_step().last_checkpoint == {"total": Decimal("1.50")}
        current_step().checkpoint(Place(row=1))

    error = durable.wait(durable.start(export)).error

    assert (error.code, "the checkpoint cannot be stored" in error.message) == ("invalid_value", True)
