import re

import pytest

from tests.cli.flows import gallery
from tests.support.project import Project


def screen(history: Project, *arguments: str) -> str:
    """With each run of spaces as one, so that the widths of columns do not matter."""
    return re.sub(" +", " ", history.run("runs", "inspect", *arguments, env={"COLUMNS": "80"}).stdout)


def test_json_has_the_run_and_its_steps(history: Project) -> None:
    run = history.json("runs", "inspect", "delivery")

    fields = ("kind", "name", "status", "attempts", "output")
    assert [tuple(step[name] for name in fields) for step in run["steps"]] == [
        ("step", "double", "completed", 1, 2),
        ("step", "deliver", "failed", 1, None),
    ]
    error = {"type": "FatalError", "message": "the road is closed to vase", "code": "closed"}
    assert run["error"].items() >= (error | {"details": {"parcel": "vase"}}).items()
    assert run["steps"][1]["error"].items() >= error.items()
    assert "vase" in str(run["steps"][1]["input"])


def test_json_has_the_state_and_the_waits(history: Project) -> None:
    run = history.json("runs", "inspect", "approval")

    assert run["state"] == {"stage": "with the manager"}
    signal, timer = run["waiting_on"]
    assert (signal["kind"], signal["name"], timer["kind"]) == ("signal", "approve", "timer")
    assert timer["wake_at"] > timer["since"]


@pytest.mark.parametrize(
    ("run", "shows"),
    [
        ("doubling", ["✓ completed", "input 21", "output 42", "1 double ✓ completed", "━"]),
        (
            "delivery",
            ["2 deliver ✗ failed", "code closed", ", in deliver\n", "\ndurable runs retry delivery\n"],
        ),
        ("patient", ["attempt 1: ConnectionError", "next attempt in 5", "no daemon is running"]),
        ("parked", ["! blocked", "code retries_exhausted", "\ndurable runs retry parked\n"]),
        ("approval", ["waits for signal approve", "due in 2d23h", "durable signal approval approve --data"]),
        ("listener", ["""durable publish news --data '{"topic": "rain"}'"""]),
        ("family", ["child doubling ✓ completed", "│ deliver ✗ failed", "In step deliver"]),
        ("called-off", ["book ↩ undone", "cancel – received 0", "undo unbook ✓ completed"]),
    ],
)
def test_the_screen_says_what_happened_and_what_would_move_it(
    history: Project, run: str, shows: list[str]
) -> None:
    shown = screen(history, run)

    assert [text for text in shows if text not in shown] == [], shown


def test_a_wide_fan_is_summed_up(history: Project) -> None:
    shown = screen(history, "wide")

    assert "check × 1,000 ! partial" in shown
    assert "1,000/1,000 975 completed, 25 failed" in shown
    assert "item 7: ValueError: line 7 has no price" in shown
    assert len(shown.splitlines()) < 30


def test_a_long_run_loses_its_middle_unless_asked_for_in_full(history: Project) -> None:
    assert "40 more; see them with --full" in screen(history, "long")
    assert screen(history, "long", "--full").count(" check ✓") == 100


def test_full_shows_a_large_payload_whole(project: Project) -> None:
    project.open("road")
    project.run("start", "delivery", "--data", f'"{"x" * 3000}!"', "--id", "large", "--wait")

    assert f'out "delivered {"x" * 3000}!"' in project.run("runs", "inspect", "large", "--full").stdout


@pytest.mark.sqlite
def test_a_suggested_command_is_not_broken_across_lines(history: Project) -> None:
    assert f"\ndurable runs retry delivery --db {history.db}\n" in screen(
        history, "delivery", "--db", str(history.db)
    )


def test_it_imports_no_user_code(history: Project) -> None:
    assert "✗ failed" in history.run("runs", "inspect", "delivery", "--module", "no_such_module").stdout


def test_follow_shows_progress_and_then_the_ended_run(project: Project) -> None:
    project.daemon()
    run = project.client.start(gallery.approval)
    follower = project.spawn("runs", "inspect", run.run_id, "--follow")
    follower.wait_for_log("with the manager")
    project.client.signal(run, "approve", {"by": "Ada"})

    assert re.search(r'output +"Ada"', follower.wait().stdout)
