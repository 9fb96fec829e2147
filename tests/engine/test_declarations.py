"""Whose workflows and schedules go when engines of several applications share a database."""

import pytest

from durable_cli import DurableError, Queue, every, workflow
from durable_cli.actions.declarations import remove_workflow
from durable_cli.store import engines, workflows
from tests.engine.fleet import Fleet

# Each with what makes its engines differ from the main daemon's.
OTHERS = {
    "serve": {"served_by": "shop", "is_embedded": True},
    "only": {"only": ["render", "on_upload"]},
    "project": {"settings": {"not_taken": ("modules",)}},
    "modules": {"settings": {"modules": ("shared", "video")}, "daemon_pid": 2},
}
MAIN = {"settings": {"modules": ("shared", "shop")}, "daemon_pid": 1}


@pytest.fixture
def fleet(tmp_path):
    fleet = Fleet(tmp_path)
    yield fleet
    fleet.close()


@pytest.fixture(params=OTHERS)
def other(request):
    return OTHERS[request.param]


def code(job, event):
    @workflow(name=f"on_{event}", on_event=event)
    async def listener(ctx, payload): ...

    return every("1h", name=job)(lambda: None), listener


def stored(fleet):
    schedules = {each.name: each.paused for each in fleet.client.schedules.list()}
    return schedules, set(fleet.client.session.read(workflows.names))


@pytest.mark.parametrize("end", ["stop", "kill"])
@pytest.mark.parametrize("down", [0, 1])
def test_application_that_is_down_loses_nothing_to_another(fleet, other, down, end):
    starts = [
        lambda: fleet.add(*code("bill", "order"), **MAIN),
        lambda: fleet.add(*code("render", "upload"), **other),
    ]
    job, event = [("bill", "order"), ("render", "upload")][down]
    going, staying = starts[down](), starts[1 - down]()
    fleet.client.schedules.pause(job)
    fleet.work()
    everything = stored(fleet)

    getattr(fleet, end)(going)
    fleet.work()
    fleet.stop(staying)
    starts[1 - down]()
    fleet.client.publish(event, 1)
    fleet.work()
    assert stored(fleet) == everything

    starts[down]()
    fleet.until(
        lambda: fleet.value("SELECT status FROM runs WHERE workflow = ?", f"on_{event}") == "completed"
    )


@pytest.mark.parametrize("overlaps", [False, True])
def test_application_removes_what_its_next_release_lacks(fleet, other, overlaps):
    @workflow
    async def render(ctx): ...

    fleet.add(*code("bill", "order"), **MAIN)
    old = fleet.add(*code("render", "upload"), **other)
    fleet.work()
    if not overlaps:
        fleet.stop(old)
    fleet.add(render, code("render", "upload")[1], **other)
    if overlaps:
        fleet.stop(old)

    assert stored(fleet)[0] == {"bill": False}


@pytest.mark.parametrize("first", [0, 1])
def test_what_two_applications_loaded_goes_once_both_are_deployed(fleet, other, first):
    roles = [MAIN, other]
    old = [fleet.add(*code("render", "upload"), *code("bill", "order"), **role) for role in roles]
    fleet.work()
    for which in (first, 1 - first):
        assert "bill" in stored(fleet)[0]
        fleet.add(*code("render", "upload"), **roles[which])
        fleet.stop(old[which])

    assert stored(fleet) == ({"render": False}, {"render", "on_upload"})


@pytest.mark.parametrize(
    ("modules", "daemon_pid"), [(("shared",), 2), (("shared", "shop", "more"), 2), (("renamed",), 1)]
)
def test_deploy_that_changes_the_modules_removes_what_is_gone(fleet, modules, daemon_pid):
    old = fleet.add(*code("bill", "order"), **MAIN)
    fleet.work()
    fleet.add(settings={"modules": modules}, daemon_pid=daemon_pid)
    fleet.stop(old)

    assert stored(fleet) == ({}, set())


def test_schedule_of_a_retired_application_can_be_removed(fleet, other):
    retired = fleet.add(*code("render", "upload"), **other)
    fleet.add(*code("bill", "order"), **MAIN)
    fleet.work()
    with pytest.raises(DurableError, match="is declared in code"):
        fleet.client.schedules.remove("render")

    fleet.stop(retired)
    fleet.client.schedules.remove("render")
    assert stored(fleet)[0] == {"bill": False}


def test_listener_of_a_retired_application_is_reported_and_can_be_removed(fleet, other):
    def advice():
        return [each.command for each in fleet.client.status().findings() if "--remove" in each.command]

    def remove():
        fleet.client.session.write(lambda tx, now: remove_workflow(tx, "on_upload", engines.roster))

    retired = fleet.add(*code("render", "upload"), **other)
    fleet.add(*code("bill", "order"), **MAIN)
    fleet.work()
    assert advice() == []
    with pytest.raises(DurableError, match="has loaded on_upload"):
        remove()

    fleet.stop(retired)
    fleet.client.publish("upload", 1)
    fleet.work()
    assert advice() == [["workflows", "on_upload", "--remove"]]

    remove()
    fleet.client.publish("upload", 2)
    fleet.work()
    assert (len(fleet.client.list(workflow="on_upload")), advice()) == (1, [])


def test_engine_that_joins_again_is_no_younger_for_it(fleet):
    def release(interval, limit, *more):
        return every(interval, name="both")(lambda: None), Queue("bank", concurrency=limit), *more

    frozen = fleet.add(*release("1h", 9, every("1h", name="old")(lambda: None)))
    fleet.work()
    old_id, new = frozen.engine.id, fleet.add(*release("2h", 1), settings={"lease": 1})
    fleet.shorten_lease(frozen)
    fleet.until(lambda: len(new.engine.roster) == 1, new)
    fleet.until(lambda: frozen.engine.id != old_id, frozen)
    assert [each.concurrency for each in fleet.client.queues.list()] == [1]

    fleet.stop(frozen)
    assert {each.name: str(each.trigger) for each in fleet.client.schedules.list()} == {"both": "every 2h"}
