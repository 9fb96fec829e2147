"""Keys take turns within a queue, each with its own limit and rate."""

import enum
import uuid

import pytest

from durable_cli import DefinitionError, FatalError, InputError, Queue, Retry, step, task, workflow
from durable_cli.actions.tidy import tidy_keys
from durable_cli.testing import TestEngine
from tests.engine.fleet import Fleet


def first_letter(name):
    """A name such as `a1` has the key `a`, and `-1` has none."""
    return name[0].strip("-") or None


def calling(world, queue, key=first_letter, **options):
    call = world.do.options(queue=queue, queue_key=key, **options)

    @workflow
    async def calls(ctx, name: str):
        return await ctx.step(call, name)

    return calls, queue


def line_up(durable, definitions, names, **options):
    """Pause the queue, and have a run for each name wait in it."""
    durable.load(*definitions)
    durable.client.queues.pause("api")
    runs = durable.client.start_many(definitions[0], names.split(), **options)
    durable.settle()
    return runs


def resume(durable):
    durable.client.queues.resume("api")
    durable.settle()


def keys_of(engine):
    return [key[:3] for key in engine.client.queues.keys("api")]


def rows_after_tidying(engine):
    while not engine.client.session.write(tidy_keys):
        pass
    counts = " + ".join(
        f"(SELECT count(*) FROM {name})" for name in ("queue_keys", "key_permits", "key_changes")
    )
    return engine.client.session.read(lambda tx: tx.value(f"SELECT {counts}"))


@pytest.fixture
def fleet(tmp_path):
    fleet = Fleet(tmp_path)
    yield fleet
    fleet.close()


# Turns.


@pytest.mark.parametrize("concurrency", [1, 2, 3, None])
def test_keys_take_turns_and_steps_with_no_key_have_one_together(durable, world, concurrency):
    line_up(durable, calling(world, Queue("api", concurrency)), "a1 a2 a3 a4 a5 a6 a7 a8 -1 -2 -3 b1 b2 c1")

    resume(durable)

    assert " ".join(world.calls) == "-1 a1 b1 c1 -2 a2 b2 -3 a3 a4 a5 a6 a7 a8"
    assert rows_after_tidying(durable) == 0


def test_priority_goes_before_turns_but_not_before_a_keys_limit(durable, world):
    definitions = calling(world, Queue("api", concurrency=1, key_rate="1/m"))
    line_up(durable, definitions, "a1 b1 c1")
    line_up(durable, definitions, "c2 c3", priority=5)

    resume(durable)
    assert world.calls == ["c2", "a1", "b1"]
    durable.advance("2m")

    assert world.calls[3:] == ["c3", "c1"]


def test_small_key_does_not_wait_for_a_large_one_that_fills_the_engines_slots(world):
    calls, queue = calling(world, Queue("api"))
    names = [f"a{number}" for number in range(300)]
    world.hold(*names)
    with TestEngine(calls, queue, concurrency=2, replay=False) as durable:
        durable.client.start_many(calls, names)
        small = durable.client.start(calls, "b")
        durable.until(lambda: [wait.queue_key for wait in durable.client.get(small).waiting_on] == ["b"])
        for name in names[:40]:
            world.release(name)

        durable.until(world.has_seen("b"))


def behind_two_bursts(fleet, world, queue, priority=0):
    """Which call is that of each of two late starts, one of the bursts' own workflow and one of another."""
    calls, _ = calling(world, queue)

    @workflow
    async def other(ctx):
        await ctx.step(world.do, "other")

    for letter in "ab":
        fleet.client.start_many(calls, [f"{letter}{number}" for number in range(600)])
        fleet.now += 1
    fleet.client.start(calls, "c", priority=priority)
    fleet.client.start(other, priority=priority)
    rig = fleet.add(calls, other, queue)
    rig.run_until(lambda: len(world.calls) == 1202)
    assert [call for call in world.calls if call[0] == "a"] == [f"a{number}" for number in range(600)]
    return world.calls.index("c"), world.calls.index("other")


def test_later_starts_pass_bursts_of_runs_that_have_yet_to_reach_their_queue(fleet, world):
    assert max(behind_two_bursts(fleet, world, Queue("api", concurrency=100))) < 300


def test_a_lower_priority_does_not_pass_a_burst(fleet, world):
    assert min(behind_two_bursts(fleet, world, Queue("api", concurrency=100), priority=-1)) > 400


@pytest.mark.parametrize("limits", [{"concurrency": 1}, {"key_concurrency": 1}])
def test_a_key_whose_steps_run_one_at_a_time_keeps_the_order_of_its_starts(fleet, world, limits):
    calls, queue = calling(world, Queue("api", **limits))
    names = [f"a{number}" for number in range(300)]
    fleet.client.start_many(calls, names)
    fleet.now += 1
    fleet.client.start(calls, "a last")

    fleet.add(calls, queue).run_until(lambda: len(world.calls) == 301)

    assert world.calls == [*names, "a last"]


def test_fan_and_task_take_their_key_from_the_arguments(durable, world):
    api = Queue("api", concurrency=1)

    @task(queue=api, queue_key=lambda number, customer: customer)
    async def send(number: int, customer: str = "t") -> None:
        world.calls.append(f"{customer}{number}")

    @workflow
    async def fan(ctx, names: str):
        await ctx.all(world.do.options(queue=api, queue_key=first_letter), ["a"] * 1100 + [names])

    line_up(durable, (fan, send), "b")
    send.enqueue(1), send.enqueue(2), send.enqueue(1, customer="u")
    durable.settle()
    assert keys_of(durable) == [("a", 1100, 0), ("t", 2, 0), ("b", 1, 0), ("u", 1, 0)]
    world.hold("a")
    durable.client.queues.resume("api")
    durable.until(world.has_seen("a"))
    world.release("a")
    durable.until(world.has_seen("t2"))
    durable.client.queues.pause("api")

    assert world.calls[:6] == ["a", "b", "t1", "u1", "a", "t2"]


# Limits.


def test_keys_limit_holds_through_a_crash_and_holds_up_no_other(durable, world):
    world.hold("a1", "a2", "a3", "b1", "-1", "-2", "-3")
    runs = line_up(durable, calling(world, Queue("api", key_concurrency=2)), "a1 a2 a3 b1 -1 -2 -3")
    durable.client.queues.resume("api")
    durable.until(lambda: len(world.calls) == 6)
    durable.stop(crash=True)
    durable.until(lambda: len(world.calls) == 12)

    assert keys_of(durable) == [(None, 0, 3), ("a", 1, 2), ("b", 0, 1)]
    assert "a3" not in world.calls
    for name in ("a1", "a2", "a3", "b1", "-1", "-2", "-3"):
        world.release(name)
    assert durable.result(runs[2]) == "A3"


def test_keys_rate_counts_every_attempt_and_outlasts_restarts_and_an_empty_line(durable, world):
    calls, _ = definitions = calling(world, Queue("api", key_rate="1/m"), retry=Retry(attempts=2, delay="1s"))
    world.fail("a1")
    line_up(durable, definitions, "a1 b1")
    resume(durable)
    assert rows_after_tidying(durable) == 2
    durable.start(calls, "b2")
    durable.restart(crash=True)
    durable.advance("59s")
    assert world.calls == ["a1", "b1"]
    assert {(key.paced_until - durable.now()).seconds for key in durable.client.queues.keys("api")} == {1}

    durable.advance("1s")
    assert world.calls[2:] == ["a1", "b2"]
    durable.advance("1m")
    assert rows_after_tidying(durable) == 0


def test_step_in_a_back_off_leaves_its_keys_room_to_the_next(durable, world):
    world.fail("a1")
    line_up(
        durable, calling(world, Queue("api", key_concurrency=1), retry=Retry(attempts=2, delay="1h")), "a1 a2"
    )
    resume(durable)
    durable.advance("2h")

    assert world.calls == ["a1", "a2", "a1"]


def test_queues_own_rate_goes_to_the_keys_in_turn(durable, world):
    line_up(durable, calling(world, Queue("api", rate="1/s", key_rate="1/3s")), "a1 a2 a3 b1")
    resume(durable)
    seen = []
    for _ in range(6):
        durable.advance("1s")
        seen.append(len(world.calls))

    assert (world.calls, seen) == (["a1", "b1", "a2", "a3"], [2, 2, 3, 3, 3, 4])


def test_clock_that_is_set_back_delays_a_key_by_one_spacing_at_most(fleet, world):
    fleet.add(*(definitions := calling(world, Queue("api", key_rate="1/m"))))
    fleet.client.start_many(definitions[0], ["a1", "a2", "b1"])
    fleet.until(world.has_seen("a1", "b1"))
    fleet.now -= 10**9
    fleet.work()
    assert (len(world.calls), rows_after_tidying(fleet)) == (2, 2)

    fleet.advance("1m")

    assert (world.calls[2:], rows_after_tidying(fleet)) == (["a2"], 1)


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_limit_holds_across_engines_and_when_one_goes(fleet, world, end):
    definitions = calling(world, Queue("api", key_concurrency=1))
    first, second = fleet.add(*definitions), fleet.add(*definitions)
    world.hold("a1", "a2")
    fleet.client.start(definitions[0], "a1")
    fleet.until(world.has_seen("a1"), first)
    fleet.client.start_many(definitions[0], ["a2", "b1"])
    fleet.until(world.has_seen("b1"), second)
    assert world.calls == ["a1", "b1"]

    getattr(fleet, end)(first)
    fleet.until(world.has_seen("a1", "a1"))
    assert keys_of(fleet) == [("a", 1, 1)]
    world.release("a1")
    fleet.until(world.has_seen("a2"))


def test_draining_engine_keeps_what_runs_and_gives_back_what_does_not(fleet, world):
    call = world.do.options(queue=(api := Queue("api", key_concurrency=1)), queue_key=first_letter)

    @workflow
    async def fan(ctx, names: str):
        await ctx.all(call, names.split())

    old = fleet.add(fan, api, settings={"concurrency": 1})
    world.hold("a1")
    fleet.client.start(fan, "a1 b1")
    fleet.until(world.has_seen("a1"))
    old.engine.drain(60_000)
    fleet.add(fan, api)
    fleet.client.start(fan, "a2 b2")
    fleet.until(world.has_seen("b2"))

    assert world.calls == ["a1", "b2"]


def test_key_whose_runs_no_engine_takes_holds_up_no_other(fleet, world):
    calls, api = calling(world, Queue("api", concurrency=1))
    other = workflow(name="other")(calls.function)
    rig = fleet.add(calls, other, api)
    fleet.client.queues.pause("api")
    fleet.client.start_many(other, ["a1", "b1"])
    fleet.work()
    fleet.stop(rig)
    fleet.client.queues.resume("api")
    fleet.add(calls, other, api, only=["calls"])
    fleet.client.start_many(calls, ["b2", "c1"])
    fleet.until(world.has_seen("b2", "c1"))

    assert keys_of(fleet) == [("a", 1, 0), ("b", 1, 0)]


def test_isolated_step_has_keys_in_the_queue_of_its_kind():
    assert step(isolate=True, queue_key="a")(first_letter).queue.name == "isolated"


# Steps that leave, come back or change.


@pytest.mark.parametrize("force", [False, True])
def test_keys_of_cancelled_steps_go_away_and_hold_up_nobody(durable, world, monkeypatch, force):
    monkeypatch.setattr("durable_cli.actions.turns.AT_ONCE", 2)
    runs = line_up(durable, calling(world, Queue("api", concurrency=1)), "a b c d e f g h i")
    assert rows_after_tidying(durable) == 9
    for run in runs[:7] + runs[8:]:
        durable.client.cancel(run, force=force)
    durable.settle()
    assert keys_of(durable) == [("h", 1, 0)]

    resume(durable)

    assert (world.calls, rows_after_tidying(durable)) == (["h"], 0)


def test_undo_in_the_same_queue_has_the_key_of_its_step(durable, world):
    api = Queue("api", key_rate="1/m")
    book = world.book.options(queue=api, queue_key=7, compensate=world.undo.options(queue=api))

    @workflow
    async def trip(ctx):
        await ctx.step(book, "hotel")
        raise FatalError("no flight")

    durable.start(trip)
    assert (world.calls, keys_of(durable)) == (["hotel"], [("7", 1, 0)])
    durable.advance("1m")

    assert world.calls == ["hotel", "undo hotel"]


def test_waiting_step_keeps_its_key_under_new_code_until_its_run_is_retried(fleet, world):
    api = Queue("api", key_rate="1/h")
    old = fleet.add(*calling(world, api))
    _, run = fleet.client.start_many("calls", ["a1", "a2"])
    fleet.until(world.has_seen("a1"))
    fleet.kill(old)
    fleet.add(*calling(world, api, key="new"))
    fleet.work()
    assert keys_of(fleet) == [("a", 1, 0)]

    fleet.client.cancel(run)
    fleet.until(lambda: fleet.status_of(run) == "cancelled")
    fleet.client.retry(run)
    fleet.until(lambda: fleet.status_of(run) == "completed")

    assert fleet.client.inspect(run).to_json()["steps"][0]["queue_key"] == "new"


def test_steps_that_waited_before_the_code_had_keys_are_held_to_the_keys_limits(fleet, world):
    old = fleet.add(*calling(world, Queue("api"), key=None))
    fleet.client.queues.pause("api")
    fleet.client.start_many("calls", ["a1", "a2", "b1"])
    fleet.work()
    fleet.stop(old)
    fleet.client.queues.resume("api")
    fleet.add(*calling(world, Queue("api", key_rate="1/h")))
    fleet.until(world.has_seen("a1", "b1"))

    assert keys_of(fleet) == [("a", 1, 0)]


@pytest.mark.parametrize(
    ("before", "after", "count"),
    [
        ({"key_concurrency": 1}, {"key_concurrency": 2}, 2),
        ({"key_rate": "1/h"}, {"key_rate": "1/m"}, 2),
        ({"key_rate": "1/h"}, {}, 3),
        ({"concurrency": 1}, {"key_concurrency": 1}, 1),
    ],
)
def test_new_limits_apply_to_the_keys_that_wait(fleet, world, before, after, count):
    world.hold("a1", "a2", "a3")
    fleet.add(*calling(world, Queue("api", **before)))
    fleet.client.start_many("calls", ["a1", "a2", "a3"])
    fleet.until(world.has_seen("a1"))

    fleet.add(*calling(world, Queue("api", **after)))
    fleet.work()
    fleet.advance("1m")

    assert len(world.calls) == count


# Keys as users give them.


class Plan(enum.Enum):
    FREE = "free"


@pytest.mark.parametrize(
    ("key", "text"),
    [
        (0, "0"),
        (Plan.FREE, "free"),
        (uuid.UUID(int=1), str(uuid.UUID(int=1))),
        *[("\"é\\, {1}'?",) * 2],
        ("NULL",) * 2,
    ],
)
def test_key_is_stored_as_its_text(durable, world, key, text):
    [run] = line_up(durable, calling(world, Queue("api", key_concurrency=1), key), "x")
    assert durable.client.queues.keys("api", key=key) == [(text, 1, 0, None)]

    resume(durable)

    assert durable.result(run) == "X"


@pytest.mark.parametrize(
    ("key", "message"),
    [
        (lambda name: name.customer, "queue_key of step do raised AttributeError"),
        (lambda: "a", "queue_key of step do raised TypeError"),
        (lambda name: [name], "a value of type list cannot be used"),
        ("", "use 1 to 255 printable characters"),
    ],
)
def test_step_with_a_bad_key_fails_unattempted_and_goes_on_once_the_code_is_right(fleet, world, key, message):
    rig = fleet.add(*calling(world, Queue("api"), key))
    run = fleet.client.start("calls", "a1")
    fleet.until(lambda: fleet.status_of(run) == "failed")
    assert message in fleet.client.get(run).error.message and not world.calls

    fleet.stop(rig)
    fleet.add(*calling(world, Queue("api")))
    fleet.client.retry(run)

    fleet.until(lambda: fleet.status_of(run) == "completed")


def test_mistakes_are_refused_where_they_are_made(world):
    async def later(name): ...

    with pytest.raises(DefinitionError, match="has a queue_key but no queue"):
        world.do.options(queue_key="a")
    with pytest.raises(DefinitionError, match="is an `async def`"):
        world.do.options(queue=Queue("api"), queue_key=later)
    with pytest.raises(InputError, match="queue_key of step do: a value of type float"):
        world.do.options(queue=Queue("api"), queue_key=1.5).check()
    with pytest.raises(InputError, match="key_concurrency of queue api: 0"):
        Queue("api", key_concurrency=0)
    with pytest.raises(InputError, match="key_rate: 'often' is not a rate"):
        Queue("api", key_rate="often")
    assert world.do.options(queue=Queue("api"), queue_key="a").options(queue=None).queue_key is None
