"""`check`, `runs retry --dry-run` and `init`."""

import sys

import pytest

FLOWS = """
    import time
    from durable_cli import step, workflow
    from tests.support.probes import note

    @step
    def reserve(order: int) -> None:
        note("reserve")

    @step
    def charge(order: int) -> None:
        note("charge")

    @step
    def screen(order: int) -> None:
        note("screen")

    @workflow
    async def sale(ctx, order: int):
        await ctx.step(reserve, order)
        pass  # the edit
        await ctx.step(charge, order)
        await ctx.wait_for_signal("go")
"""


@pytest.fixture
def daemon(project):
    project.env["PYTHONDONTWRITEBYTECODE"] = "1"
    project.write_module(FLOWS)
    daemon = project.daemon()
    for order in range(3):
        project.wait_for_status(project.client.start("sale", order, id=f"sale-{order}"), "suspended")
    return daemon


def edit(project, line):
    return project.write_module(FLOWS.replace("pass  # the edit", line))


def test_check_groups_the_runs_that_would_block_and_changes_nothing(project, daemon):
    assert "0 of 3 unfinished runs would block" in project.run("check").stdout
    path = edit(project, "await ctx.step(screen, order)")

    [cause] = project.json("check", status=1)["causes"]
    shown = project.run("check", status=1).stdout

    assert (cause["count"], cause["location"]) == (3, f"{path}:21")
    assert (cause["recorded"], cause["requested"]) == ("step charge(order=0)", "step screen(order=0)")
    assert "3 runs of sale v1 would block" in shown and "ctx.patched" in shown
    assert {run.status for run in project.client.list()} == {"suspended"}
    assert len(project.notes()) == 6
    assert f"stands at  {path}:23" in project.run("runs", "inspect", "sale-0").stdout


def test_check_passes_a_patched_edit_names_mistakes_and_survives_a_spinning_body(project, daemon):
    edit(project, 'if ctx.patched("screen"): await ctx.step(screen, order)')
    project.run("check")

    edit(project, "time.time()")
    assert (
        "flows.py:21: in sale, time.time() reads the clock; use ctx.now()"
        in project.run("check", status=1).stdout
    )

    edit(project, "while True: pass")
    assert (
        project.json("check", status=1, env={"DURABLE_TURN_TIMEOUT": "100ms"})["causes"][0]["code"] == "stuck"
    )


def test_dry_run_shows_what_a_retry_then_does(project, daemon):
    edit(project, "await ctx.step(screen, order)")
    daemon.stop()
    project.client.signal("sale-0", "go")
    project.daemon()
    project.wait_for_status("sale-0", "blocked")

    plan = project.json("runs", "retry", "sale-0", "--dry-run")

    assert [[op["name"] for op in plan[part]] for part in ("reused", "would_run", "kept")] == [
        ["reserve"],
        ["screen"],
        ["charge"],
    ]
    assert "reuses" in project.run("runs", "retry", "sale-0", "--dry-run").stdout
    assert project.client.get("sale-0").status == "blocked"
    project.run("runs", "retry", "sale-0", "--wait")
    assert project.notes()[6:] == ["screen"]


def test_check_and_dry_run_call_a_wait_what_inspect_calls_it(project, daemon):
    project.write_module(FLOWS.replace('wait_for_signal("go")', 'wait_for_event("go")'))
    project.wait_for_status(project.client.cancel("sale-0"), "cancelled")
    assert " event go" in project.run("runs", "retry", "sale-0", "--dry-run").stdout

    project.write_module(FLOWS.replace('wait_for_signal("go")', "child(sale, order)"))
    [cause] = project.json("check", status=1)["causes"]
    assert (cause["recorded"], cause["requested"][:11]) == ("signal go()", "child sale(")


@pytest.mark.parametrize("name", ["My Shop", "email"])
def test_init_writes_a_project_that_runs_at_once_and_overwrites_nothing(project, name):
    kept = project.write(f"{name}/.gitignore", "mine\n")
    del project.env["DURABLE_DB"], project.env["DURABLE_MODULES"]

    assert project.json("init", name)["kept"] == [".gitignore"]

    assert project.run("start", "welcome", "--wait", folder=kept.parent).json == "welcomed world"
    assert "1 passed" in project.run("-m", "pytest", program=[sys.executable], folder=kept.parent).stdout
    assert project.json("init", name)["written"] == []
    assert kept.read_text() == "mine\n"


def test_check_counts_the_runs_that_would_fail_apart(project):
    source = "from durable_cli import workflow\n@workflow\nasync def sale(ctx, order: int): ...\n"
    project.write_module(source)
    project.client.start("sale", "seven")

    report = project.json("check", status=1)

    assert (report["would_block"], report["would_fail"]) == (0, 1)
    assert "0 of 1 unfinished run would block, and 1 would fail" in project.run("check", status=1).stdout


def test_waiting_runs_are_blocked_at_once_so_that_they_can_be_moved(project, daemon):
    edit(project, "await ctx.step(screen, order)")
    too_soon = project.run("check", "--block", status=1).stderr
    assert "the daemon still has the code from before" in too_soon and "blocked 0 of 3" in too_soon

    daemon.reload()
    assert "blocked 3 of 3 waiting runs" in project.run("check", "--block", status=1).stderr

    project.run("runs", "retry", "--workflow", "sale", "--code", "non_determinism", "--yes")
    for order in range(3):
        project.client.signal(f"sale-{order}", "go")
        project.wait_for_status(f"sale-{order}", "completed")


def test_a_retry_says_when_the_daemon_has_older_code(project, daemon):
    project.run("runs", "cancel", "sale-0", "--wait")
    assert "still has the code" not in project.run("runs", "retry", "sale-0", "--dry-run").stderr

    edit(project, "pass  # a fix")

    assert "kill -HUP" in project.run("runs", "retry", "sale-0", "--dry-run").stderr
