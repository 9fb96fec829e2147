"""Large arguments and results take the room of what is new in them, and behave like any others."""

import asyncio
import random

import pytest
from pydantic import BaseModel

from durable_cli import step, workflow
from durable_cli.actions.find import find_run
from durable_cli.actions.inspect import summarize
from durable_cli.replay import fans
from durable_cli.testing import TestEngine
from tests.world import begin

TURNS, SIZE = 150, 2000


def text(seed, size=SIZE):
    return random.Random(seed).randbytes(size // 2).hex()


class Chat(BaseModel):
    turn: int = 0
    messages: list[str] = []


@step
async def answer(turn: int, history: list[str]) -> str:
    return text(len(history))


@step
async def extend(chat: Chat) -> Chat:
    return Chat(turn=chat.turn + 1, messages=[*chat.messages, text(chat.turn)])


@workflow
async def passes(ctx) -> int:
    history = []
    for turn in range(TURNS):
        history.append(await ctx.step(answer, turn, history))
    await ctx.sleep("1h")
    return len("".join(history))


@workflow
async def returns(ctx) -> int:
    chat = Chat()
    for _ in range(TURNS):
        chat = await ctx.step(extend, chat)
    await ctx.sleep("1h")
    return len("".join(chat.messages))


def used_bytes(durable):
    def read(tx):
        return (tx.value("PRAGMA page_count") - tx.value("PRAGMA freelist_count")) * tx.value(
            "PRAGMA page_size"
        )

    return durable.client.session.read(read)


@pytest.mark.parametrize("flow", [passes, returns])
@pytest.mark.sqlite
def test_growing_history_takes_a_few_times_its_size_replays_and_is_pruned(flow):
    with TestEngine(replay=False) as durable:
        empty, run = used_bytes(durable), durable.start(flow)
        assert used_bytes(durable) - empty < 5 * TURNS * SIZE
        durable.restart(crash=True)

        assert durable.result(run) == TURNS * SIZE
        durable.client.prune(0)
        assert used_bytes(durable) - empty < 10 * SIZE


def test_inspect_shows_each_call_whole_and_a_summary_what_is_new_in_it(durable):
    run = durable.start(passes, id="x")

    whole = durable.client.inspect(run).to_json()["steps"][TURNS - 1]
    summary = durable.client.session.read(lambda tx: summarize(tx, find_run(tx, "x"))).entries[-2].op

    assert whole["input"] == {"turn": TURNS - 1, "history": [text(n) for n in range(TURNS - 1)]}
    assert "…as before…" in summary.input and text(TURNS - 2)[:100] in summary.input


def chatting(ask, edit=lambda history: history):
    @workflow(name="chat")
    async def chat(ctx):
        for turn in range(2, 6):
            history = [text(n) for n in range(turn)]
            await ctx.step(ask, turn, edit(history) if turn == 4 else history)
        await ctx.sleep("1h")

    return chat


def test_one_changed_letter_blocks_the_run_and_can_be_kept(durable):
    run = durable.start(chatting(answer))
    durable.restart(chatting(answer, lambda history: [history[0], history[1][:-1] + "!", *history[2:]]))

    assert "answer(turn=4" in durable.wait(run).error.details["recorded"]
    durable.retry(run, changed="keep")
    durable.restart()
    assert (durable.wait(run).status, len(durable.steps(run))) == ("completed", 4)


def test_renamed_and_added_parameters_stay_safe(durable):
    @step(name="answer")
    async def rewritten(number: int, messages: list[str], model: str = "small") -> str: ...

    run = durable.start(chatting(answer))
    durable.restart(chatting(rewritten))

    assert durable.wait(run).status == "completed"


@pytest.mark.parametrize("restarts", [True, False])
def test_undo_gets_large_arguments_and_results(durable, restarts):
    undone = []

    @step(compensate=lambda result, history: undone.append((result, history)))
    async def book(history: list[str]) -> list[str]:
        return history[::-1]

    histories = [[text(n) for n in range(count)] for count in range(2, 12)]

    @workflow
    async def fails(ctx):
        for history in histories:
            await ctx.step(book, history)
        await ctx.sleep("1h" if restarts else 0)
        raise KeyError

    run = durable.start(fails)
    durable.restart()

    assert durable.wait(run).error.type == "KeyError"
    assert undone == [(history[::-1], history) for history in histories[::-1]]


@pytest.mark.parametrize("target", ["step", "child"])
def test_fan_opens_only_so_many_bytes_and_replays_under_another_limit(durable, monkeypatch, target):
    monkeypatch.setattr(fans, "_OPEN_BYTES", 5 * SIZE)

    @step
    async def measure(item: str) -> int:
        await asyncio.sleep(0)
        return len(item)

    @workflow
    async def child(ctx, item: str) -> int:
        return len(item)

    @workflow
    async def wide(ctx):
        items = [text(n) for n in range(30)]
        twice = await asyncio.gather(*(ctx.all(measure if target == "step" else child, items) for _ in "ab"))
        await ctx.sleep("1h")
        return twice

    run = durable.start(wide)
    assert (
        sum(each.op.turn == 0 and each.op.item is not None for each in durable.client.inspect(run).entries)
        == 10
    )
    for limit in (SIZE, 100 * SIZE):
        monkeypatch.setattr(fans, "_OPEN_BYTES", limit)
        durable.restart()
        durable.signal(run, "to have it replayed")

    assert durable.result(run) == [[SIZE] * 30] * 2


@pytest.mark.parametrize("concurrency", [1, 5])
def test_concurrency_of_a_fan_may_change_while_it_runs(durable, world, concurrency):
    def spreading(concurrency):
        @workflow(name="spread")
        async def spread(ctx):
            return await ctx.all(world.do, "abcdefgh", concurrency)

        return spread

    world.hold("d", "e")
    run = begin(durable, spreading(2))
    durable.until(world.has_seen("d", "e"))
    durable.stop()
    world.release("d")
    world.release("e")
    durable.restart(spreading(concurrency))

    assert durable.result(run) == list("ABCDEFGH")
    assert world.counts == {name: 1 + (name in "de") for name in "abcdefgh"}


def test_fan_of_items_that_each_fill_a_turn_still_runs_them_together(durable, monkeypatch):
    monkeypatch.setattr(fans, "_BYTES_IN_A_TURN", SIZE // 2)

    @step
    async def measure(item: str) -> int:
        return len(item)

    @workflow
    async def wide(ctx):
        await ctx.all(measure, [text(n) for n in range(5)])

    entries = durable.client.inspect(durable.start(wide)).entries

    assert [each.op.turn for each in entries if each.op.item is not None] == [0, 0, 1, 1, 2]
