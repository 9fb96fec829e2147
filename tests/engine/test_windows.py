"""Debounce and batch."""

import itertools
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from pydantic import BaseModel, Field

from durable_cli import (
    Batch,
    Conflict,
    Debounce,
    DurableError,
    Failure,
    FatalError,
    InvalidValue,
    RunFailed,
    on_failure,
    workflow,
)
from durable_cli.actions.find import find_run
from durable_cli.actions.foresee import foresee_retry
from durable_cli.actions.rehearse import dry_run
from durable_cli.actions.retrying.plans import RetryOptions
from durable_cli.actions.storing import store
from durable_cli.store import claims
from durable_cli.store.runs import TIMED
from durable_cli.testing import TestEngine
from tests.engine.fleet import Fleet


class Product(BaseModel):
    id: int
    price: Decimal = Decimal(1)


@workflow(debounce=Debounce("5s", key=lambda product: product.id, max_wait="12s"))
async def reindex(ctx, product: Product) -> Decimal:
    return product.price


@workflow(batch=Batch(3, "5s", key=lambda word: word[0]))
async def joins(ctx, words: list[str]) -> str:
    return " ".join(words)


@workflow(debounce=Debounce("5s"))
async def gated(ctx, value: int):
    return [value, await ctx.wait_for_signal("go")]


@workflow(batch=Batch(10, "5s"))
async def gated_batch(ctx, values: list[int]):
    return [values, await ctx.wait_for_signal("go")]


@pytest.fixture
def books(world):
    @workflow(batch=Batch(10, "5s"))
    async def books(ctx, names: list[str]):
        for name in names:
            await ctx.step(world.do, name)
        return names

    return books


@pytest.fixture
def fleet(tmp_path):
    fleet = Fleet(tmp_path)
    yield fleet
    fleet.close()


def executions(durable):
    return [
        durable.client.get(run) for run in reversed(durable.client.list(limit=None)) if run.covers is not None
    ]


def start_many(durable, workflow, inputs):
    durable.load(workflow)
    return durable.client.start_many(workflow, inputs)


def statuses(durable, runs):
    return [durable.get(run).status for run in runs]


# When, and with what.


def test_debounce_runs_once_with_the_latest_input_of_each_key(durable):
    first, other = durable.start(reindex, Product(id=1)), durable.start(reindex, Product(id=2))
    durable.advance("4s")
    second = durable.start("reindex", {"id": 1, "price": "2.50"})
    durable.advance("4999ms")
    assert statuses(durable, [first, second, other]) == ["pending", "pending", "completed"]
    assert [(wait.kind, wait.name) for wait in durable.get(first).waiting_on] == [
        ("execution", second.covered_by)
    ]

    durable.advance("1ms")

    assert [durable.get(run).output for run in (first, second, other)] == [
        Decimal("2.50"),
        Decimal("2.50"),
        1,
    ]
    assert [run.covers for run in executions(durable)] == [2, 1]


def test_max_wait_ends_a_debounce_that_never_falls_quiet(durable):
    runs = []
    for price in range(5):
        runs.append(durable.start(reindex, Product(id=1, price=price)))
        durable.advance("3s")

    assert [durable.result(run) for run in runs] == [3, 3, 3, 3, 4]


def test_batch_runs_when_it_is_full_or_its_time_is_up(durable):
    runs = start_many(durable, joins, ["a1", "b1", "a2", "a3", "a4"])
    assert [durable.get(run).output for run in runs] == ["a1 a2 a3", None, "a1 a2 a3", "a1 a2 a3", None]

    durable.advance("4s")
    late = durable.start(joins, "a5")
    durable.advance("1s")

    assert [durable.get(run).output for run in (runs[1], runs[4], late)] == ["b1", "a4 a5", "a4 a5"]


def test_batch_keeps_the_exact_values_of_its_items(durable):
    items = [(1, date(2030, 1, 2)), {"a,\nb": Decimal("1.10")}, None, {3}]

    @workflow(batch=Batch(4, "1s"))
    async def echoes(ctx, given):
        await ctx.sleep("1s")
        return given == items

    assert durable.result(start_many(durable, echoes, items)[0]) is True


def test_batch_is_cut_where_it_would_pass_max_value_size(fleet):
    fleet.add(joins, settings={"max_value_size": 1024})
    runs = fleet.client.start_many(joins, ["a" * 400, "a" * 400, "a" * 400, "a"])
    fleet.work()
    fleet.advance("5s")

    assert [len(fleet.client.get(run).output) for run in runs] == [801, 801, 402, 402]


def test_start_during_a_debounced_execution_leads_to_one_more_after_it(durable):
    first = durable.start(gated, 1)
    durable.advance("5s")
    second = durable.start(gated, 2)
    durable.advance("1m")
    third = durable.start(gated, 3)
    durable.advance("1s")
    durable.signal(first, "go", "one")
    assert durable.get(first).output == [1, "one"]
    assert durable.get(third.covered_by).started_ms is None

    durable.signal(second, "go", "two")

    assert durable.result(second) == durable.result(third) == [3, "two"]


def test_batches_run_side_by_side_unless_they_are_singletons(durable):
    @workflow(batch=Batch(1, "1s"), singleton=lambda values: values[0] % 2)
    async def in_turn(ctx, values: list[int]):
        await ctx.wait_for_signal("go")

    runs = [durable.start(in_turn, n) for n in (1, 2, 3)]
    assert [run.status for run in executions(durable)] == ["suspended", "suspended", "pending"]

    durable.signal(runs[0], "go")

    assert [run.status for run in executions(durable)] == ["completed", "suspended", "suspended"]


# The options of a start.


def test_repeated_id_is_one_start(durable):
    first = durable.start(joins, "a1", id="x")
    durable.start(joins, "a1", id="x")
    with pytest.raises(Conflict):
        durable.start(joins, "a2", id="x")

    assert durable.result(first) == durable.start(joins, "a1", id="x").output == "a1"
    assert durable.run(joins, "a2", id="x", if_ended="new") == "a2"
    assert durable.get(first).output == "a1"


def test_delayed_start_joins_the_window_of_its_time(durable):
    late, now = durable.start(joins, "a1", delay="1m"), durable.start(joins, "a2")
    durable.advance("58s")
    durable.start(joins, "a3")

    assert (durable.result(now), durable.result(late)) == ("a2", "a3 a1")


def test_debounce_has_the_input_of_the_start_that_became_due_last(durable):
    delayed = durable.start(reindex, Product(id=1, price=1), delay="10s")
    durable.start(reindex, Product(id=2, price=1), delay="10s")
    durable.advance("8s")
    durable.start(reindex, Product(id=1, price=2))
    durable.advance("4s")
    other = durable.start(reindex, Product(id=2, price=2))

    assert (durable.result(delayed), durable.result(other)) == (1, 2)


def overtaken_starts(fleet, prices):
    """An engine takes these delayed starts and freezes. Newer ones are joined meanwhile."""
    frozen = fleet.add(reindex)
    runs = [fleet.client.start(reindex, Product(id=1, price=price), delay="1s") for price in prices]
    fleet.now += 2000
    seqs = [run.seq for run in runs]

    def take(tx, now):
        claims.wake_due(tx, fleet.now)
        taken = [each.run for each in claims.unowned(tx, seqs, 2**20)]
        claims.claim(tx, fleet.now, frozen.engine.id, taken, {"reindex": 1})

    fleet.client.session.write(take)
    return runs


def let_go(fleet, run):
    fleet.client.session.write(lambda tx, now: claims.release(tx, [(run.seq, None, TIMED)]))
    settle(fleet)


def settle(fleet):
    fleet.work()
    fleet.advance("6s")


def test_start_that_is_joined_late_does_not_bring_an_older_input_back(fleet):
    late = overtaken_starts(fleet, [1, 2])
    newest = fleet.client.start(reindex, Product(id=1, price=3))
    settle(fleet)
    assert fleet.client.get(newest).output == 3

    for run in reversed(late):
        let_go(fleet, run)

    assert [fleet.client.get(run).output for run in late] == [3, 3]
    assert len({fleet.client.get(run).covered_by for run in (*late, newest)}) == 3


def test_late_start_does_not_take_the_input_of_one_that_was_pruned(fleet):
    [late] = overtaken_starts(fleet, [1])
    fleet.client.start(reindex, Product(id=1, price=3))
    settle(fleet)
    fleet.client.session.write(
        lambda tx, now: tx.run("UPDATE runs SET pruned = 1 WHERE covered_by IS NOT NULL")
    )

    let_go(fleet, late)

    assert fleet.client.get(late).output == 1


def test_late_start_keeps_its_own_input_if_the_later_one_no_longer_fits(fleet):
    class Cheap(Product):
        price: Decimal = Field(le=2)

    @workflow(name="reindex", debounce=reindex.gathers)
    async def stricter(ctx, product: Cheap) -> Decimal:
        return product.price

    [late] = overtaken_starts(fleet, [1])
    fleet.client.start(reindex, Product(id=1, price=3))
    settle(fleet)
    fleet.stop(fleet.rigs[0])
    fleet.add(stricter)

    for _ in range(2):
        settle(fleet)

    assert fleet.client.get(late).output == 1


def test_retried_start_does_not_take_the_input_of_one_that_was_cancelled(durable):
    older = durable.start(gated, 1)
    durable.cancel(older)
    newer = durable.start(gated, 2)
    durable.advance("5s")
    durable.cancel(newer)

    durable.retry(older)
    durable.advance("5s")
    durable.signal(older, "go", "now")

    assert durable.result(older) == [1, "now"]


def test_clock_that_is_set_back_does_not_make_an_older_input_win(fleet):
    fleet.add(reindex)
    fleet.client.start(reindex, Product(id=1, price=1), delay="1s")
    fleet.advance("2s")
    fleet.client.start(reindex, Product(id=1, price=2))
    settle(fleet)
    fleet.now -= 3_600_000

    for price in (3, 4):
        run = fleet.client.start(reindex, Product(id=1, price=price))
        settle(fleet)
        assert fleet.client.get(run).output == price


def test_execution_has_the_highest_priority_and_none_of_the_tags(durable):
    durable.start(joins, "a1", priority=7, tags=["mine"])
    durable.run(joins, "a2", priority=-1)

    assert [(run.priority, run.tags) for run in executions(durable)] == [(7, ())]


def test_bad_item_is_refused_or_stopped_by_itself(durable):
    durable.load(joins)
    with pytest.raises(InvalidValue, match="one item of its batch"):
        durable.start(joins, ["a1"])
    keyless, good = durable.start("joins", ""), durable.start("joins", "a1")

    assert "its batch key cannot be worked out: IndexError" in keyless.error.message
    assert (keyless.status, durable.result(good)) == ("blocked", "a1")


def test_signal_sent_before_the_start_is_covered_reaches_the_execution_once(durable):
    run = durable.signal_with_start(gated, 1, id="x", name="go", data="early", key="k")

    assert not durable.client.signal(run, "go", "again", key="k")
    assert durable.result(run) == [1, "early"]
    assert durable.client.status().unread_signals == []


def test_stream_and_requests_of_a_start_are_those_of_its_execution(durable):
    @workflow(batch=Batch(5, "1s"))
    async def answers(ctx, values: list[int]):
        ctx.emit(values)
        (await ctx.wait_for_request("sum")).reply(sum(values))

    first, second = start_many(durable, answers, [1, 2])

    assert durable.request(first, "sum") == 3
    assert [item.data for item in durable.stream(second)] == [[1, 2]]


# Cancels.


def test_cancelled_start_leaves_its_window_and_can_come_back(durable):
    first, second = durable.start(joins, "a1"), durable.start(joins, "a2")
    assert durable.cancel(second).status == "cancelled"
    durable.start(joins, "a3")
    assert durable.get(first).status == "pending"
    assert durable.result(first) == "a1 a3"

    assert durable.result(durable.retry(second)) == "a2"


def test_previews_accept_the_retry_of_a_start_that_only_comes_back_to_its_execution(durable):
    first, _ = durable.start(gated_batch, 1), durable.start(gated_batch, 2)
    durable.advance("5s")
    execution = durable.cancel(first).covered_by

    def previews(tx):
        run = find_run(tx, first.run_id)
        return dry_run(tx, run, RetryOptions(), None).rejoins, foresee_retry(tx, run, RetryOptions())

    assert durable.client.session.read(previews) == (execution, [])
    assert durable.retry(first).status == "pending"
    with pytest.raises(DurableError, match="nothing to retry"):
        durable.client.session.read(previews)


def test_debounce_falls_back_on_the_input_before_a_cancelled_one(durable):
    first = durable.start(reindex, Product(id=1, price=1))
    durable.cancel(durable.start(reindex, Product(id=1, price=2)))

    assert durable.result(first) == 1


def test_window_is_cancelled_with_its_last_start(durable):
    run = durable.start(joins, "a1")
    durable.cancel(run)

    assert durable.get(run.covered_by).status == "cancelled"
    with pytest.raises(DurableError, match="covers no start any more"):
        durable.retry(run.covered_by)
    assert durable.run(joins, "a2") == "a2"


def test_execution_goes_on_while_any_start_waits_for_it(durable):
    first, second = durable.start(gated_batch, 1), durable.start(gated_batch, 2)
    durable.advance("5s")
    durable.cancel(first)
    durable.signal(second, "go", "on")
    assert statuses(durable, [first, second]) == ["cancelled", "completed"]

    assert durable.retry(first).output == [[1, 2], "on"]
    assert len(executions(durable)) == 1


def test_last_start_is_cancelled_once_its_execution_has_undone_its_steps(durable, world):
    @workflow(debounce=Debounce("1s"))
    async def reserves(ctx):
        await ctx.step(world.book, "seat")
        await ctx.wait_for_signal("go")

    run = durable.start(reserves)
    durable.advance("1s")

    assert durable.client.cancel(run).status == "cancelling"
    assert (durable.wait(run).status, world.calls) == ("cancelled", ["seat", "undo seat"])


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize("after", ["1s", "5s"])
def test_cancelled_execution_takes_its_starts_along_and_no_later_one(durable, after, force):
    runs = [durable.start(gated_batch, n) for n in (1, 2)]
    durable.advance(after)
    durable.client.cancel(runs[0].covered_by, force=force)
    later = durable.start(gated_batch, 3)
    assert statuses(durable, [*runs, later]) == ["cancelled", "cancelled", "pending"]

    durable.retry(runs[1])
    durable.signal(runs[0], "go")

    assert durable.result(runs[0]) == [[1, 2], None]


# Failures.


def test_failure_reaches_every_start_with_one_alarm_and_one_retry_mends_all(durable, world, books):
    alarms = []

    @on_failure
    @workflow
    async def alarm(ctx, failure: Failure):
        alarms.append(failure.input)

    durable.load(alarm)
    world.fail("b", FatalError("no", code="refused"))
    runs = start_many(durable, books, ["a", "b", "c"])
    with pytest.raises(RunFailed, match="no"):
        durable.result(runs[2])
    assert [durable.get(run).error.code for run in runs] == ["refused"] * 3
    assert alarms == [["a", "b", "c"]]
    assert [group.runs for group in durable.client.status().failures] == [1]

    durable.retry(runs[0])

    assert [durable.get(run).output for run in runs] == [["a", "b", "c"]] * 3
    assert world.calls == ["a", "b", "b", "c"]


def test_waiting_on_a_start_ends_when_its_execution_blocks(durable):
    @workflow(name="gated", debounce=Debounce("5s"))
    async def changed(ctx, value: int):
        await ctx.sleep("1s")

    run = durable.start(gated, 1)
    durable.advance("5s")
    durable.restart(changed)
    assert (durable.wait(run).status, durable.get(run).error.code) == ("blocked", "non_determinism")
    assert [each.run_id for each in durable.client.list(status="blocked")] == [run.covered_by]

    durable.restart(gated)
    durable.signal(run, "go")

    assert durable.result(run) == [1, None]


def test_retried_debounce_asks_before_it_goes_back_to_an_older_input_and_waits_for_its_turn(durable):
    first = durable.start(gated, 1)
    durable.advance("5s")
    durable.cancel(first.covered_by)
    second = durable.start(gated, 2)
    durable.advance("5s")
    with pytest.raises(DurableError, match=f"run {second.covered_by} has since had a later input"):
        durable.retry(first)
    durable.retry(first, force=True)

    assert [(wait.kind, wait.name) for wait in durable.get(first.covered_by).waiting_on] == [
        ("singleton", second.covered_by)
    ]


@pytest.mark.parametrize(
    ("batch", "outputs"),
    [
        (Batch(2, "5s"), ["a1 b1", "a1 b1", "a2"]),
        (Batch(9, "5s", key=lambda word: word[0]), ["a1 a2", "b1", "a1 a2"]),
    ],
)
def test_waiting_batch_is_gathered_anew_for_a_new_size_or_key(durable, batch, outputs):
    old, new = (workflow(name="joins", batch=each)(joins.function) for each in (Batch(9, "5s"), batch))
    starts = [durable.start(old, word) for word in ("a1", "b1", "a2")]
    durable.restart(new)

    assert list(map(durable.result, starts)) == outputs


def test_batches_whose_key_takes_turns_are_not_gathered_again_and_again(durable):
    turns = itertools.cycle("ab")
    sharded = workflow(batch=Batch(9, "5s", key=lambda word: next(turns)))(joins.function)
    starts = [durable.start(sharded, word) for word in "1234"]
    durable.advance("5s")

    assert [durable.get(start).output for start in starts] == ["1 3", "2 4"] * 2


# Other ways to start.


def test_children_of_several_parents_share_an_execution(durable):
    @workflow
    async def parent(ctx, word: str):
        return await ctx.child(joins, word)

    runs = [durable.start(parent, word) for word in ("a1", "a2", "a3", "a4")]
    durable.cancel(runs[3])

    assert [durable.get(run).output for run in runs] == ["a1 a2 a3"] * 3 + [None]
    assert [run.status for run in executions(durable)] == ["completed", "cancelled"]


def test_retry_of_each_parent_does_the_shared_work_once(durable, world, books):
    @workflow
    async def parent(ctx, name: str):
        return await ctx.child(books, name)

    world.fail("b")
    first, second = durable.start(parent, "a"), durable.start(parent, "b")
    assert durable.wait(first).status == "failed"

    assert durable.retry(first).output == durable.retry(second).output == ["a", "b"]
    assert world.calls == ["a", "b", "b"]


def test_events_are_batched(durable):
    @workflow(on_event="sold", batch=Batch(2, "1s"))
    async def tallies(ctx, products: list[Product]):
        return [each.id for each in products]

    durable.load(tallies)
    for data in ({"id": 1}, {"id": "no"}, {"id": 2}):
        durable.publish("sold", data)

    assert [run.output for run in executions(durable)] == [[1, 2]]
    assert len(durable.client.list(status="failed")) == 1


def test_schedule_waits_for_the_execution_and_lends_it_its_policy():
    @workflow(debounce=Debounce("90s"))
    async def slow(ctx):
        await ctx.wait_for_signal("never")

    with TestEngine(slow, now=datetime(2030, 1, 1, tzinfo=UTC)) as durable:
        durable.schedules.every("often", "1m", slow, timeout="10s")
        durable.advance("3m")
        events = [each.event for each in reversed(durable.schedules.history("often"))]

        assert events[-3:] == ["fired", "skipped", "fired"]
        assert executions(durable)[0].error.code == "timeout"


def test_starts_wait_through_continue_as_new(durable):
    @workflow(batch=Batch(2, "1s"))
    async def drains(ctx, items: list[int]):
        if len(items) > 1:
            await ctx.continue_as_new(items[1:])
        return items

    runs = start_many(durable, drains, [1, 2])

    assert [durable.result(run) for run in runs] == [[2], [2]]


# Upkeep.


def test_prune_keeps_an_execution_for_as_long_as_any_of_its_starts(durable):
    @workflow
    async def parent(ctx):
        child = await ctx.start_child(joins, "a1")
        await ctx.wait_for_signal("go")
        return await child.result()

    run = durable.start(parent)
    durable.start(joins, "a2")
    durable.advance("1d")
    assert durable.client.prune("1h") == 1
    durable.signal(run, "go")
    assert durable.result(run) == "a1 a2"

    durable.advance("1d")

    assert durable.client.prune("1h") == 3
    assert durable.client.session.read(lambda tx: tx.value("SELECT count(*) FROM windows")) == 0


def version(kind):
    if kind == "batch":

        @workflow(name="changing", batch=Batch(10, "5s"))
        async def many(ctx, values: list[int]):
            return values

        return many

    @workflow(name="changing", debounce=Debounce("5s") if kind == "debounce" else None)
    async def one(ctx, value: int):
        return value

    return one


@pytest.mark.parametrize(
    ("before", "after", "outputs"),
    [
        ("batch", "plain", [1, 2]),
        ("batch", "debounce", [2, 2]),
        ("debounce", "batch", [[1, 2], [1, 2]]),
        ("debounce", "plain", [2, 2]),
    ],
)
def test_waiting_starts_survive_a_change_of_the_option(durable, before, after, outputs):
    durable.load(version(before))
    ids = [durable.start("changing", n).run_id for n in (1, 2)]
    durable.restart(version(after))

    assert [durable.result(id) for id in ids] == outputs


def test_item_that_the_new_type_refuses_is_blocked_alone(durable):
    @workflow(name="joins", batch=Batch(3, "5s"))
    async def sums(ctx, numbers: list[int]):
        return sum(numbers)

    ids = [durable.start(joins, word).run_id for word in ("1", "1x")]
    durable.restart(sums)

    assert (durable.result(ids[0]), durable.wait(ids[1]).status) == (1, "blocked")


def test_run_that_began_before_the_option_goes_on_by_itself(durable):
    async def body(ctx, left: int):
        await ctx.sleep("1s")
        return await ctx.continue_as_new(left - 1) if left else "done"

    run = durable.start(workflow(body), 1)
    durable.restart(workflow(debounce=Debounce("1h"))(body))
    durable.advance("2s")

    assert (durable.get(run).output, executions(durable)) == ("done", [])


def test_two_engines_fill_one_window_and_a_crash_loses_nothing(fleet):
    first, second = fleet.add(joins), fleet.add(joins)
    runs = [fleet.client.start(joins, "a1")]
    fleet.until(lambda: fleet.client.get(runs[0]).covered_by, first)
    fleet.kill(first)
    runs.append(fleet.client.start(joins, "a2"))
    fleet.work(second)
    fleet.advance("5s")

    assert [fleet.client.get(run).output for run in runs] == ["a1 a2"] * 2


@pytest.mark.sqlite
@pytest.mark.parametrize("rule", [{"debounce": Debounce("1s")}, {"batch": Batch(10**6, "1s")}])
def test_work_and_space_grow_with_the_starts_and_no_faster(monkeypatch, rule):
    @workflow(**rule)
    async def echoes(ctx, given):
        return given

    steps = []

    def counting(tx, *arguments):
        tx.set_progress_handler(lambda: steps.append(1), 100)
        store(tx, *arguments)

    def cost(count):
        steps.clear()
        with TestEngine(replay=False) as durable:
            durable.result(start_many(durable, echoes, ["x" * 50] * count)[0])
            return len(steps), durable.client.session.read(
                lambda tx: tx.value("SELECT sum(length(output)) FROM runs")
            )

    monkeypatch.setattr("durable_cli.actions.commit.store", counting)

    assert all(large < 4.5 * small for small, large in zip(cost(128), cost(512), strict=True))


@pytest.mark.parametrize(
    ("define", "message"),
    [
        (lambda: Debounce("5s", max_wait="1s"), "shorter than its period"),
        (lambda: Debounce(0), "must be longer than zero"),
        (lambda: Debounce("5s", key="id"), "must be a function"),
        (lambda: Batch(0, "5s"), "the size of Batch"),
        (lambda: Batch(5, "soon"), "max_wait of Batch"),
        (lambda: workflow(debounce="5s")(gated.function), "is not a Debounce"),
        (lambda: workflow(batch=100)(gated.function), "is not a Batch"),
        (lambda: workflow(batch=joins.gathers, debounce=gated.gathers)(gated.function), "both"),
        (lambda: workflow(batch=joins.gathers)(gated.function).input_codec, "take a list"),
    ],
)
def test_mistaken_definition_is_refused(define, message):
    with pytest.raises(DurableError, match=message):
        define()
