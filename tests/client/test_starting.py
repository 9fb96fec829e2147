from datetime import UTC, datetime
from decimal import Decimal

import pytest

from durable_cli import Client
from durable_cli.model.problems import Conflict, InputError, InvalidValue, NotFound, StoreError
from tests.cli.flows import gallery
from tests.client.flows import Line, reorder
from tests.support.project import Project


def test_the_result_is_typed_by_the_workflows_object_and_plain_by_its_name(served: Project) -> None:
    client = served.client

    assert client.result(client.start(reorder, Line(Decimal("1.10"))), 30) == Line(Decimal("1.10"), 2)
    assert client.result(client.start("reorder", {"price": "1.10"}), 30) == {"price": "1.10", "quantity": 2}


def test_a_name_and_its_input_are_checked_against_what_the_daemon_has(served: Project) -> None:
    with pytest.raises(NotFound, match="did you mean 'reorder'"):
        served.client.start("reordr")
    with pytest.raises(InvalidValue, match="price: missing"):
        served.client.start("reorder", {"quantity": 1})


def test_an_input_is_the_same_whether_started_by_name_or_by_object(served: Project) -> None:
    first = served.client.start("reorder", {"price": "2"}, id="either-way")

    assert served.client.start(reorder, Line(Decimal(2)), id="either-way").created_at == first.created_at


def test_the_same_id_again_returns_the_run_or_is_a_conflict(project: Project) -> None:
    client = project.client
    first = client.start(gallery.doubling, 1, id="x")

    assert client.start(gallery.doubling, 1, id="x").created_at == first.created_at
    with pytest.raises(Conflict, match="another input"):
        client.start(gallery.doubling, 2, id="x")
    with pytest.raises(Conflict, match="a run of doubling"):
        client.start(gallery.echo, 1, id="x")


def test_only_a_time_in_the_future_suspends_the_run(project: Project) -> None:
    client = project.client

    assert client.start(gallery.echo, start_at=datetime(2100, 1, 1, tzinfo=UTC)).status == "suspended"
    assert client.start(gallery.echo, start_at=datetime(2000, 1, 1, tzinfo=UTC)).status == "pending"
    assert client.start(gallery.echo, delay="1h").status == "suspended"
    with pytest.raises(InputError):
        client.start(gallery.echo, start_at=datetime(2100, 1, 1))


def test_start_many_starts_all_or_none(project: Project) -> None:
    runs = project.client.start_many(gallery.doubling, [1, 2], tags=["batch"])
    with pytest.raises(InvalidValue, match=r"inputs\[1\]"):
        project.client.start_many(gallery.doubling, [3, "four"])

    assert [run.run_id for run in project.client.list(tag="batch")] == [run.run_id for run in reversed(runs)]
    assert len(project.client.list()) == 2


def test_list_pages_through_every_run_once(project: Project) -> None:
    runs = project.client.start_many(gallery.doubling, range(5))
    first = project.client.list(workflow=gallery.doubling, limit=3)
    rest = project.client.list(workflow=gallery.doubling, limit=3, before=first[-1])

    assert [run.run_id for run in first + rest] == [run.run_id for run in reversed(runs)]


def test_a_client_never_takes_a_prefix_for_an_id(project: Project) -> None:
    project.client.start(gallery.echo, id="order-12")

    with pytest.raises(NotFound):
        project.client.cancel("order-1")


@pytest.mark.sqlite
def test_reading_creates_no_database(project: Project) -> None:
    with Client(project.db) as client, pytest.raises(StoreError, match="there is no database"):
        client.list()
    assert not project.db.parent.exists()
