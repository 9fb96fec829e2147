"""Several engines on one database. tests/daemon has the same with real processes."""

import asyncio
import contextlib
import threading

import pytest

from durable_cli import Queue, Retry, delay, every, step, workflow
from durable_cli.engine.run_cache import RunCache
from durable_cli.store import queues, workflows
from tests.engine.fleet import Fleet
from tests.support.waiting import wait_for


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    monkeypatch.setattr("durable_cli.actions.commit._LOAD_EVERY", 0)
    fleet = Fleet(tmp_path)
    yield fleet
    fleet.close()


def doing(world, name="job", **options):
    @workflow(name=name)
    async def job(ctx, what: str):
        await ctx.step(world.do, f"before {what}")
        return await ctx.step(world.do.options(**options), what)

    return job


def test_runs_are_shared_evenly_and_what_a_peer_leaves_is_taken(fleet, world):
    job = doing(world)
    first, second = fleet.add(job), fleet.add(job)
    world.hold(*"abcdefgh")
    runs = fleet.client.start_many(job, "abcd")
    fleet.work()
    assert sorted(map(fleet.owner_of, runs)) == [first.engine.id] * 2 + [second.engine.id] * 2

    runs = fleet.client.start_many(job, "efgh")
    fleet.work(first)
    assert [fleet.owner_of(run) for run in runs].count(None) == 2
    fleet.advance("25ms", first)
    assert set(map(fleet.owner_of, runs)) == {first.engine.id}


def test_survivor_takes_a_dead_engines_runs_and_repeats_no_recorded_step(fleet, world):
    job = doing(world)
    doomed = fleet.add(job)
    world.hold("pay")
    run = fleet.client.start(job, "pay")
    fleet.work()
    fleet.add(job)
    fleet.kill(doomed)
    world.release("pay")

    fleet.until(lambda: fleet.status_of(run) == "completed")
    assert (world.calls, len(set(world.keys["pay"]))) == (["before pay", "pay", "pay"], 1)
    assert fleet.value("SELECT count(*) FROM engines") == 1


def test_frozen_engine_that_thaws_stores_nothing_and_joins_again(fleet, world):
    answers = iter(["from the frozen one", "from its replacement"])

    @step
    async def ask() -> str:
        answer = next(answers)
        await world.do.function(answer)
        return answer

    @workflow
    async def job(ctx):
        return [await ctx.step(ask), await ctx.wait_for_signal("go")]

    frozen = fleet.add(job)
    world.hold("from the frozen one")
    run = fleet.client.start(job)
    fleet.work()
    old_id, other = frozen.engine.id, fleet.add(job, settings={"lease": 1})
    fleet.shorten_lease(frozen)
    fleet.until(lambda: fleet.status_of(run) == "suspended", other)

    world.release("from the frozen one")
    fleet.client.signal(run, "go")
    fleet.work(frozen)
    fleet.until(lambda: fleet.status_of(run) == "completed", other)

    assert fleet.client.get(run).output == ["from its replacement", None]
    assert frozen.engine.id > other.engine.id > old_id


def test_engine_with_a_shorter_lease_leaves_a_healthy_one_alone(fleet, world):
    job = doing(world)
    old = fleet.add(job)
    world.hold("pay")
    run = fleet.client.start(job, "pay")
    fleet.work()
    new = fleet.add(job, settings={"lease": 1})
    for _ in range(10):
        fleet.work(new)

    assert (fleet.owner_of(run), world.counts["pay"]) == (old.engine.id, 1)


def test_signals_and_cancels_wait_for_the_runs_owner(fleet, world):
    @workflow
    async def listens(ctx):
        return [await ctx.wait_for_signal("n") for _ in range(3)]

    owner = fleet.add(listens)
    run, revoked = fleet.client.start_many(listens, [None] * 2)
    fleet.work()
    other = fleet.add(listens)
    fleet.client.cancel(revoked, force=True)
    for number in range(3):
        fleet.client.signal(run, "n", number)
        fleet.work(other)

    fleet.work(owner)
    assert (fleet.client.get(run).output, owner.engine.runs.by_seq) == ([0, 1, 2], {})


def test_queues_limit_and_order_hold_across_engines_and_a_death(fleet, world):
    job = doing(world, queue=Queue("bank", concurrency=2))
    first, second = fleet.add(job), fleet.add(job)
    world.hold(*"abcdef")
    for number, name in enumerate("abcdef"):
        fleet.client.start(job, name)
        fleet.advance("25ms", [first, second][number % 2])
        fleet.advance("25ms", [first, second][number % 2])
    fleet.work()

    def begun():
        return "".join(call for call in world.calls if len(call) == 1)

    assert begun() == "ab"
    world.release("b")
    fleet.work()
    assert begun() == "abc"
    fleet.kill(first)
    fleet.work()
    assert begun() == "abcac"


@pytest.mark.parametrize("limit", [{"concurrency": 1}, {"key_concurrency": 1}])
def test_thread_that_outlasts_the_grace_keeps_its_place_in_the_queue(fleet, limit):
    begun, may_return = [], threading.Event()

    @step(queue=Queue("bank", **limit), queue_key="acme")
    def post(what: str):
        begun.append(what)
        may_return.wait(20)

    @workflow
    async def job(ctx, what: str):
        await ctx.step(post, what)

    old, runs = fleet.add(job), fleet.client.start_many(job, "abc")
    old.run_until(lambda: begun)
    new = fleet.add(job)
    old.engine.drain(0)
    old.run_until(old._tasks[0].done)
    fleet.advance("1s", new)
    assert fleet.value("SELECT count(*) FROM operations WHERE status = 'queued'") == 3

    may_return.set()
    old.run_until(lambda: not old.engine.has_threads_out)
    fleet.kill(old)
    fleet.until(lambda: {fleet.status_of(run) for run in runs} == {"completed"})
    assert begun == list("aabc")


def test_waiting_step_that_a_deploy_moves_to_another_queue_keeps_that_queues_limit(fleet, world):
    old = fleet.add(doing(world, queue=Queue("old", concurrency=10)))
    fleet.client.session.write(lambda tx, now: queues.declare(tx, [Queue("old", concurrency=10)]))
    fleet.client.queues.pause("old")
    runs = fleet.client.start_many("job", "abc")
    fleet.work()
    fleet.stop(old)

    world.hold(*"abc")
    fleet.client.queues.resume("old")
    fleet.add(doing(world, queue=Queue("new", concurrency=1)))
    fleet.work()
    assert world.calls[3:] == ["a"]
    for name in "abc":
        world.release(name)
    fleet.until(lambda: {fleet.status_of(run) for run in runs} == {"completed"})
    assert world.calls[3:] == list("abc")


def test_rate_holds_across_engines(fleet, world):
    job = doing(world, queue=Queue("api", rate="1/s"))
    for _ in range(3):
        fleet.add(job)
    fleet.client.start_many(job, "abcdef")

    for count in range(1, 5):
        fleet.advance("1s")
        assert len(world.calls) == 6 + count


def test_step_that_may_run_once_is_not_repeated_from_its_queue(fleet, world):
    job = doing(world, queue=Queue("bank"), at_most_once=True)
    world.hold("pay")
    run = fleet.client.start(job, "pay")
    doomed = fleet.add(job)
    fleet.work()
    fleet.kill(doomed)
    fleet.add(job)
    fleet.work()

    assert (fleet.client.get(run).error.code, world.counts["pay"]) == ("interrupted", 1)


def test_only_keeps_a_workflow_to_its_engines_while_they_live(fleet, world):
    render, mail = doing(world, "render"), doing(world, "mail")
    plain, gpu = fleet.add(render, mail), fleet.add(render, mail, only=["render"])
    runs = [fleet.client.start(each, each.name) for each in (render, mail)]

    fleet.advance("1s", plain)
    assert [fleet.status_of(run) for run in runs] == ["pending", "completed"]
    later = fleet.client.start(mail, "later")
    fleet.advance("1s", gpu)
    assert [fleet.status_of(run) for run in (runs[0], later)] == ["completed", "pending"]

    fleet.stop(gpu)
    run = fleet.client.start(render, "alone")
    fleet.work()
    assert fleet.status_of(run) == "completed"


def test_status_says_that_no_daemon_takes_a_workflow(fleet, world):
    render, mail = doing(world, "render"), doing(world, "mail")
    fleet.add(render, mail, only=["render"])
    fleet.client.start(mail, "left")
    fleet.advance("10m")

    [finding] = fleet.client.status().findings()
    assert finding.message.endswith("every daemon has --only, and none names that workflow")


def waiting(world, first):
    @workflow(name="order")
    async def order(ctx):
        await ctx.step(world.do, first)
        await ctx.wait_for_signal("go")
        return first

    return order


@pytest.mark.parametrize("other_fits", [True, False])
def test_run_that_does_not_fit_one_release_is_offered_to_the_other_before_it_is_blocked(
    fleet, world, other_fits
):
    original = fleet.add(waiting(world, "old"))
    run = fleet.client.start("order")
    fleet.work()
    fleet.stop(original)
    new, other = fleet.add(waiting(world, "new")), fleet.add(waiting(world, "old" if other_fits else "newer"))
    fleet.client.signal(run, "go")

    fleet.work(new)
    assert (fleet.status_of(run), fleet.owner_of(run)) == ("running", None)
    fleet.work(other)
    assert (fleet.status_of(run), world.calls) == ("completed" if other_fits else "blocked", ["old"])


def test_draining_engine_hands_each_run_over_as_its_step_ends(fleet, world):
    @workflow
    async def job(ctx, what: str):
        await ctx.step(world.do, what)
        await ctx.step(world.do, f"after {what}")
        await ctx.wait_for_signal("never")

    old = fleet.add(job)
    world.hold("short", "long")
    short, long, idle = fleet.client.start_many(job, ["short", "long", "idle"])
    fleet.work()
    new = fleet.add(job)
    old.engine.drain(3_600_000)
    world.release("short")
    fresh = fleet.client.start(job, "fresh")
    fleet.work(old)
    assert [fleet.owner_of(run) for run in (short, long, idle, fresh)] == [None, old.engine.id, None, None]

    fleet.work(new)
    assert {"after short", "after fresh"} < set(world.calls)
    world.release("long")
    old.run_until(old._tasks[0].done)
    fleet.work(new)
    assert set(world.counts.values()) == {1} and "after long" in world.calls


def test_each_slot_fires_once_and_a_one_shot_once_for_each_daemon(fleet, world):
    @every("1m")
    async def tick():
        world.calls.append("tick")

    @delay("1s")
    async def warm():
        world.calls.append("warm")

    fleet.add(tick, warm)
    for _ in range(3):
        fleet.advance("1m")
        fleet.add(tick, warm, is_first=False)

    assert world.counts == {"tick": 3, "warm": 1}


def test_youngest_definition_holds_and_one_goes_only_once_its_engine_is_replaced(fleet):
    def job(name, interval):
        return every(interval, name=name)(lambda: None)

    def stored():
        return {each.name: str(each.trigger) for each in fleet.client.schedules.list()}

    old = fleet.add(job("both", "1h"), job("old", "1h"))
    failed = fleet.add(job("both", "2h"), job("new", "2h"))
    assert stored() == {"both": "every 2h", "old": "every 1h", "new": "every 2h"}
    fleet.kill(failed)
    fleet.work()
    assert stored() == {"both": "every 1h", "old": "every 1h", "new": "every 2h"}

    fleet.add(job("both", "3h"))
    fleet.stop(old)
    assert stored() == {"both": "every 3h"}


@pytest.mark.parametrize("how", ["timed out", "cancelled by force", "stopped"])
def test_no_other_engine_undoes_a_step_whose_thread_is_still_out(fleet, monkeypatch, how):
    ledger, has_begun, may_return = [], threading.Event(), threading.Event()
    monkeypatch.setattr(RunCache, "most_idle", 0)

    def charge():
        has_begun.set()
        may_return.wait(20)
        ledger.append("charge")

    options = {"timeout": "10ms", "retry": Retry(attempts=2, delay="1 day")} if how == "timed out" else {}
    paying = step(compensate=lambda _: ledger.append("refund"), **options)(charge)

    @workflow
    async def order(ctx):
        await ctx.step(paying)

    first, run = fleet.add(order), fleet.client.start(order)
    first.run_until(has_begun.is_set)
    other = fleet.add(order)
    if how == "timed out":
        first.run_until(lambda: fleet.owner_of(run) is None)
        fleet.client.cancel(run)
    elif how == "stopped":
        first.engine.drain(0)
        first.run_until(first._tasks[0].done)
        fleet.client.cancel(run)
    else:
        fleet.client.retry(fleet.client.cancel(run, force=True), undos=True)
    fleet.work(other)
    assert (ledger, fleet.owner_of(run)) == ([], None)

    may_return.set()
    first.run_until(lambda: not first.engine.has_threads_out)
    if how == "stopped":
        fleet.kill(first)
    fleet.until(lambda: fleet.status_of(run) == "cancelled")
    assert ledger == ["charge", "refund"]


def test_engine_that_stops_with_an_old_thread_of_a_run_leaves_anothers_pin_alone(fleet, monkeypatch):
    ledger, may_return = [], threading.Event()
    monkeypatch.setattr(RunCache, "most_idle", 0)

    def hang(what: str):
        ledger.append(what)
        may_return.wait(20)

    looking = step(name="look", timeout="10ms")(hang)
    retry = Retry(attempts=2, delay="1 day")
    paying = step(name="pay", timeout="10ms", retry=retry, compensate=lambda *_: ledger.append("refund"))(
        hang
    )

    @workflow
    async def order(ctx):
        with contextlib.suppress(Exception):
            await ctx.step(looking, "look")
        await ctx.wait_for_signal("go")
        await ctx.step(paying, "pay")

    first, run = fleet.add(order), fleet.client.start(order)
    first.run_until(lambda: ledger and fleet.owner_of(run) is None)
    second = fleet.add(order)
    fleet.client.signal(run, "go")
    second.run_until(lambda: "pay" in ledger and fleet.owner_of(run) is None)
    first.engine.drain(0)
    first.run_until(first._tasks[0].done)

    assert fleet.value("SELECT pinned_to FROM runs") == second.engine.id
    may_return.set()


class TestUnderABacklog:
    """Every slot is taken, and more runs wait for one than the engine takes in."""

    @pytest.fixture
    def crowded(self, fleet, world):
        @workflow
        async def hog(ctx):
            await ctx.step(world.do, "hog")

        @workflow
        async def waits(ctx, seconds: int):
            await asyncio.wait(
                [ctx.sleep(seconds), ctx.wait_for_signal("go")], return_when=asyncio.FIRST_COMPLETED
            )

        @workflow
        async def sleeps_then_works(ctx):
            await ctx.sleep("1m")
            await ctx.step(world.do, "work")

        def fill():
            world.hold("hog")
            fleet.client.start_many(hog, [None] * 300)
            fleet.work()
            assert fleet.client.status().runs["pending"] > 100

        self.rig = fleet.add(hog, waits, sleeps_then_works, doing(world), settings={"concurrency": 1})
        self.rig.engine.runs.most_idle = 0
        return fill

    def test_cancels_signals_and_timers_get_through(self, fleet, crowded):
        cancelled, signalled, timed = fleet.client.start_many("waits", [9999, 9999, 60])
        fleet.work()
        crowded()
        fleet.client.cancel(cancelled)
        fleet.client.signal(signalled, "go")
        fleet.advance("1m")

        assert [fleet.status_of(run) for run in (cancelled, signalled, timed)] == [
            "cancelled",
            "completed",
            "completed",
        ]

    def test_higher_priority_is_taken_in_and_has_the_next_slot(self, fleet, crowded, world):
        crowded()
        fleet.client.start("job", "urgent", priority=1)
        fleet.work()
        world.release("hog")
        fleet.until(world.has_seen("urgent"))

        assert world.calls[:2] == ["hog", "before urgent"]

    def test_woken_runs_that_need_a_slot_wait_for_it_on_disk(self, fleet, crowded, world):
        self.rig.engine.runs.most_in_line = 150
        runs = fleet.client.start_many("sleeps_then_works", [None] * 300)
        fleet.work()
        crowded()
        fleet.advance("1m")
        assert len(self.rig.engine.runs.by_seq) == 151

        world.release("hog")
        fleet.until(lambda: world.counts["work"] == 300)
        fleet.work()
        assert {fleet.status_of(run) for run in runs} == {"completed"}


def test_daemon_with_only_and_code_of_its_own_leaves_the_others_declarations_alone(fleet, world):
    def jobs():
        return [every("1h", name="bill")(lambda: None), delay("1s", name="warm")(lambda: None)]

    def stored():
        return {each.name: each.paused for each in fleet.client.schedules.list()}

    def catalog():
        return set(fleet.client.session.read(workflows.names))

    render = every("1h", name="render")(lambda: None)
    main = fleet.add(*jobs())
    fleet.client.schedules.pause("bill")
    fleet.advance("1s")
    special = fleet.add(render, only=["render"])
    fleet.advance("1s")
    assert fleet.value("SELECT count(*) FROM runs WHERE workflow = 'warm'") == 1

    everything = {"bill": True, "warm": False, "render": False}
    fleet.stop(main)
    assert (stored(), catalog()) == (everything, set(everything))
    fleet.stop(special)
    special = fleet.add(render, only=["render"])
    assert (stored(), catalog()) == (everything, set(everything))
    fleet.add(*jobs())
    fleet.stop(special)
    assert (stored(), catalog()) == (everything, set(everything))


def test_daemon_with_only_removes_what_is_gone_of_its_own_workflows(fleet, world):
    old = fleet.add(every("1h", name="job")(lambda: None), only=["job"])
    fleet.add(doing(world), only=["job"])
    fleet.work()
    fleet.stop(old)
    assert fleet.client.schedules.list() == []


def test_queued_step_gets_in_line_although_no_engine_has_a_slot_free(fleet, world, monkeypatch):
    monkeypatch.setattr(RunCache, "most_idle", 0)
    bank = Queue("bank", concurrency=1)

    @workflow
    async def urgent(ctx):
        await ctx.step(world.do.options(queue=bank), "urgent")

    @workflow
    async def plain(ctx, what: str):
        await ctx.step(world.do, what)

    for _ in range(2):
        fleet.add(urgent, plain, settings={"concurrency": 1})
    fleet.client.session.write(lambda tx, now: queues.declare(tx, [bank]))
    fleet.client.session.write(lambda tx, now: queues.set_paused(tx, "bank", True))
    run = fleet.client.start(urgent, priority=9)
    world.hold(*"abcdef")
    fleet.client.start_many(plain, "abcdef")
    fleet.work()
    fleet.advance("1s")
    assert (fleet.owner_of(run), len(world.calls)) == (None, 2)

    fleet.client.session.write(lambda tx, now: queues.set_paused(tx, "bank", False))
    fleet.work()
    fleet.advance("25ms")
    for running in list(world.calls):
        world.release(running)
    fleet.until(lambda: len(world.calls) >= 4)
    assert "urgent" in world.calls


@pytest.mark.parametrize("limit", [{"concurrency": 1}, {"rate": "1/s"}])
def test_draining_engine_keeps_no_permit_for_a_step_that_it_will_not_start(fleet, world, limit):
    queued = world.do.options(queue=Queue("bank", **limit))

    @workflow
    async def both(ctx):
        await asyncio.gather(ctx.step(world.do, "long"), ctx.step(queued, "left"))

    @workflow
    async def pay(ctx):
        await ctx.step(queued, "pay")

    old = fleet.add(both, pay, settings={"concurrency": 1})
    world.hold("long")
    fleet.client.start(both)
    fleet.work()
    fleet.add(both, pay)
    old.engine.drain(3_600_000)
    fleet.client.start(pay)
    fleet.work()
    fleet.advance("1s")
    assert world.calls == ["long", "pay"]


def test_waiting_command_leaves_a_workflow_to_the_daemon_that_keeps_to_it(fleet, world):
    job = doing(world)
    world.hold("a")
    special = fleet.add(job, only=["job"])
    run = fleet.client.start(job, "a")
    waiting = fleet.add(job, runs=[run.run_id])
    fleet.work(waiting)
    fleet.advance("1s", waiting)
    fleet.work()
    assert fleet.owner_of(run) == special.engine.id


def test_singletons_take_turns_in_start_order_whichever_engine_is_quicker(fleet, world):
    def account(what):
        if what == "a":  # the other engine works while this one is still at its first key
            other = threading.Thread(target=fleet.work, args=[quick])
            other.start()
            other.join()
        return "the same"

    @workflow(singleton=account)
    async def sync(ctx, what: str):
        await ctx.step(world.do, what)

    slow, quick = fleet.add(sync), fleet.add(sync)
    fleet.client.start_many(sync, "abcd")
    fleet.work(slow)

    fleet.until(lambda: len(world.calls) == 4)
    assert world.calls == list("abcd")


@pytest.mark.sqlite
def test_engine_that_is_held_up_shows_life_for_as_long_as_its_settings_allow(fleet, world):
    engine = fleet.add(doing(world), settings={"lease": 50, "turn_timeout": 300_000}).engine
    engine._link.last_progress -= 120
    beats = set()

    def has_beaten_on():
        beats.add(engine.peers.presences.heartbeat_of(engine.peers.token))
        return len(beats) > 2

    wait_for(has_beaten_on, "more heartbeats")


def test_retried_singleton_waits_for_its_key_although_its_first_claim_was_lost(fleet, world, monkeypatch):
    @workflow(singleton=lambda what: "the same")
    async def sync(ctx, what: str):
        await ctx.step(world.do, what)

    doomed = fleet.add(sync)
    world.fail("retried")
    world.hold("holder")
    retried, _ = fleet.client.start_many(sync, ["retried", "holder"])
    fleet.until(world.has_seen("holder"))
    fleet.client.retry(retried)
    with monkeypatch.context() as dying:  # its claim is on disk, and it gets no further
        dying.setattr(RunCache, "_line_up", lambda *_: None)
        fleet.work()
    assert fleet.owner_of(retried) == doomed.engine.id
    fleet.kill(doomed)

    fleet.add(sync)
    fleet.until(world.has_seen("holder", "holder"))
    fleet.work()
    assert world.counts["retried"] == 1

    world.release("holder")
    fleet.until(lambda: fleet.status_of(retried) == "completed")
    assert world.counts["retried"] == 2


@pytest.mark.parametrize("freezes", [1, 2])
def test_engine_that_was_replaced_at_its_last_freeze_does_not_begin_the_step(fleet, world, freezes):
    @workflow
    async def job(ctx):
        await ctx.step(world.do, "pay")

    frozen, other = fleet.add(job), fleet.add(job, settings={"lease": 1})
    run, link, left = fleet.client.start(job), frozen.engine._link, [*range(freezes)]
    old_id, write = frozen.engine.id, link.write

    def take_over():
        fleet.shorten_lease(frozen)
        fleet.until(lambda: fleet.status_of(run) == "completed", other)

    async def write_then_freeze(action, **options):
        """First when the attempt is on disk, and then when the engine has seen that it still has its runs."""
        result = await write(action, **options)
        if left and [each.op.status for each in fleet.client.inspect(run).entries] == ["running"]:
            left.pop()
            fleet.now += fleet.settings.lease
            if not left:
                replacement = threading.Thread(target=take_over)
                replacement.start()
                replacement.join()
        return result

    link.write = write_then_freeze
    fleet.advance("25ms", frozen)
    fleet.until(lambda: frozen.engine.id != old_id, frozen)

    assert (left, fleet.status_of(run), world.calls) == ([], "completed", ["pay"])


def test_a_project_on_the_systems_database_leaves_the_systems_schedules_alone(fleet):
    @every("1h")
    def nightly() -> None: ...

    fleet.stop(fleet.add(nightly))
    fleet.client.schedules.pause("nightly")

    fleet.stop(fleet.add(settings={"not_taken": ("schedules",)}))
    assert [(each.name, each.paused) for each in fleet.client.schedules.list()] == [("nightly", True)]
    fleet.add()
    assert fleet.client.schedules.list() == []


@pytest.mark.parametrize("as_fan", [False, True])
def test_a_parent_does_not_fail_on_an_engine_that_lacks_its_child(fleet, world, as_fan):
    @workflow
    async def parent(ctx):
        await ctx.step(world.book, "stock")
        return await (ctx.all("job", ["sign"]) if as_fan else ctx.child("job", "sign"))

    without = fleet.add(parent)
    world.hold("stock")
    run = fleet.client.start(parent)
    fleet.until(world.has_seen("stock"))
    having = fleet.add(parent, doing(world))
    fleet.work()
    fleet.stop(having)

    world.release("stock")
    fleet.until(lambda: fleet.status_of(run) == "blocked", without)
    assert fleet.client.get(run).error.code == "unknown_workflow"

    fleet.add(parent, doing(world))
    fleet.until(lambda: fleet.status_of(run) == "completed")
    assert world.calls == ["stock", "before sign", "sign"]
