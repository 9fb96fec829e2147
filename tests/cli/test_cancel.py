import pytest

from tests.cli.flows import gallery
from tests.support.project import Project
from tests.support.waiting import wait_for


def leave_a_waiting_run(project: Project) -> None:
    daemon = project.daemon()
    project.wait_for_status(project.client.start(gallery.approval, id="x"), "suspended")
    daemon.stop()


def test_with_no_daemon_the_undos_wait_or_are_run_by_wait(project: Project) -> None:
    leave_a_waiting_run(project)

    result = project.run("runs", "cancel", "x")
    assert (result.stdout, "no daemon" in result.stderr) == ("run x is cancelling\n", True)
    assert project.json("runs", "cancel", "x", "--wait")["status"] == "cancelled"
    assert project.notes() == ["book", "unbook"]


def test_force_ends_the_run_without_its_code(project: Project) -> None:
    leave_a_waiting_run(project)

    assert (
        project.run("runs", "cancel", "x", "--force").stdout == "run x cancelled; not undone: step 1 (book)\n"
    )
    assert project.notes() == ["book"]


def test_a_run_that_finished_first_stays_completed(history: Project) -> None:
    result = history.run("runs", "cancel", "doubling", status=1)

    assert result.stdout == "run doubling had ended already, and stays completed\n"


def test_a_bulk_cancel_takes_every_match_and_nothing_else(project: Project) -> None:
    client = project.client
    runs, other = client.start_many(gallery.approval, [None] * 120), client.start(gallery.listener, "x")
    project.daemon()
    project.wait_for_note("book", 120)
    assert "Cancel 120 runs?" in project.refused(
        "runs", "cancel", "--workflow", "approval", status=1, stdin=b"n\n"
    )

    result = project.run("runs", "cancel", "--workflow", "approval", "--yes", "--wait")
    assert result.stdout == "120 runs: each cancelled\n"
    assert {client.get(run).status for run in runs} == {"cancelled"}
    assert project.notes().count("unbook") == 120
    assert client.get(other).status == "suspended"


def test_a_filter_that_matches_nothing_is_no_error(history: Project) -> None:
    assert history.json("runs", "cancel", "--tag", "nothing", "--wait") == []


REFUNDS = """
import os
from durable_cli import step, workflow

def refund(receipt):
    if "REFUNDS_ARE_BACK" not in os.environ:
        raise ConnectionError("the provider is down")

@step(compensate=refund)
def charge() -> str:
    return "receipt"

@workflow
async def payment(ctx):
    await ctx.step(charge)
    await ctx.wait_for_signal("never")

@workflow
async def order(ctx):
    await ctx.child(payment, id="the-payment")
"""


def leave_a_failed_refund(project: Project) -> None:
    project.write_module(REFUNDS)
    daemon = project.daemon()
    project.client.start("order", id="x")
    project.wait_for_status("x", "suspended")
    wait_for(lambda: project.client.list(workflow="payment", status="suspended"), "the payment to wait")
    daemon.stop()
    said = project.run("runs", "cancel", "x", "--wait", status=1).stdout
    assert (
        "run x is cancelled, but 1 step could not be undone; try again with: durable runs retry x --undos"
        in said
    )


def findings(project: Project) -> str:
    return str(project.json("status", status=1)["findings"])


@pytest.mark.parametrize("which", [["x"], ["--yes"], ["--workflow", "order", "--yes"]])
def test_refund_that_fails_in_a_child_is_reported_until_it_is_done(
    project: Project, which: list[str]
) -> None:
    leave_a_failed_refund(project)
    retry = ["runs", "retry", *which, "--undos", "--wait"]
    assert project.run(*retry, status=1).stdout == "run x is cancelled, with 1 step not undone\n"
    assert "durable runs retry the-payment --undos" in findings(project)

    done = project.run(*retry, env={"REFUNDS_ARE_BACK": "1"})

    assert done.stdout == "run x is cancelled, with nothing left to undo\n"
    assert "undo" not in findings(project)


def test_refund_that_was_made_by_hand_is_written_off(project: Project) -> None:
    leave_a_failed_refund(project)

    assert "no longer reported" in project.run("runs", "cancel", "x", "--force").stdout
    assert "undo" not in findings(project)


def test_with_wait_and_code_that_does_not_load_it_changes_nothing_unless_a_daemon_runs(project):
    source = "import durable_cli\n@durable_cli.workflow\nasync def nap(ctx): await ctx.sleep('1 day')\n"
    project.write_module(source)
    daemon = project.daemon()
    first, second = (project.wait_for_status(project.client.start("nap"), "suspended") for _ in "ab")
    project.write_module(f"{source}syntax error")

    assert "going on with" in project.run("runs", "cancel", first.run_id, "--wait").stderr
    daemon.stop()
    project.refused("runs", "cancel", second.run_id, "--wait")

    assert [project.client.get(run).status for run in (first, second)] == ["cancelled", "suspended"]
