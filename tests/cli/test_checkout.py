"""The three main uses, on the example as it is installed."""

import json
from typing import Any

import pytest

from tests.support.project import CHECKOUT, Project
from tests.support.waiting import wait_for

ORDER = json.loads((CHECKOUT / "workflows_example/order.json").read_text())
SHIPPED = {"order_id": "A-1001", "status": "shipped", "paid": "54.90", "tracking": "T-A-1001"}


@pytest.fixture(autouse=True)
def _by_entry_point(project: Project) -> None:
    del project.env["DURABLE_MODULES"]


def start(project: Project, *options: str, status: int = 0, **changes: Any) -> Any:
    project.write("order.json", json.dumps(ORDER | changes))
    return project.json("start", "checkout", "--input", "order.json", *options, status=status)


def ledger(project: Project) -> list[dict[str, Any]]:
    return [json.loads(line) for line in (project.folder / "ledger.jsonl").read_text().splitlines()]


def actions(project: Project) -> list[str]:
    return [entry["action"] for entry in ledger(project)]


def test_an_order_started_with_no_daemon_ships_through_a_kill(project: Project) -> None:
    run_id = start(project)["run_id"]
    daemon = project.daemon()
    wait_for(lambda: any(each.attempts for each in project.client.inspect(run_id).entries), "a failed charge")
    daemon.kill()
    project.daemon()

    assert project.run("runs", "wait", run_id[:6]).json == SHIPPED
    assert actions(project) == ["reserve", "charge", "ship"]
    assert project.run("runs", "list").stdout.splitlines()[1].split()[:3] == [run_id, "checkout", "completed"]
    assert "attempt 1: ConnectionError" in project.run("runs", "inspect", run_id).stdout


def test_a_declined_card_releases_the_stock_and_takes_the_error_route(project: Project) -> None:
    run = start(project, "--wait", "--id", "one", card="declined")

    assert (run["status"], run["output"]["status"]) == ("completed", "declined")
    assert actions(project) == ["reserve", "release", "email"]
    assert project.client.get("one.onError.0").workflow == "checkout.onError.declined"


def test_a_piano_is_refunded_and_a_retry_charges_under_a_new_key(project: Project) -> None:
    items = [{"sku": "piano", "quantity": 1, "price": "900"}]
    run = start(project, "--wait", status=1, card="good", items=items)
    assert (run["status"], run["error"]["code"]) == ("failed", "unshippable")
    assert actions(project) == ["reserve", "charge", "refund", "release"]

    assert (
        "no carrier takes a piano" in project.run("runs", "retry", run["run_id"], "--wait", status=1).stderr
    )
    assert actions(project) == ["reserve", "charge", "refund", "release"] * 2


def test_an_order_that_does_not_fit_names_each_field(project: Project) -> None:
    project.write(
        "order.json", json.dumps({"order_id": "1", "items": [{"sku": "a", "quantity": "two", "price": 1}]})
    )
    error = project.refused("start", "checkout", "--input", "order.json")

    assert "order.json does not fit checkout's input" in error
    assert "email: missing" in error
    assert "items[0].quantity" in error
    assert not project.has_database


def test_workflows_shows_the_shape_of_an_order(project: Project) -> None:
    shown = project.run("workflows", "checkout").stdout

    assert '"quantity": integer > 0' in shown
    assert '"card": "good" | "flaky" | "declined"  # default "flaky"' in shown
