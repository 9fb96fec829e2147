"""`status`, `runs prune`, retention, `backup` and completion."""

import shlex
import shutil
import stat

import pytest

from tests.support.waiting import wait_for

FLOWS = """
    from durable_cli import FatalError, Queue, step, workflow
    from tests.support.probes import note, wait_at

    @step
    def pay(how: str) -> str:
        note(how)
        if how == "slow":
            wait_at("slow")
        if how == "declined":
            raise FatalError("no", code="card declined")
        return how

    @workflow
    async def sale(ctx, how: str):
        paid = await ctx.step(pay.options(queue=Queue("bank")) if how == "queued" else pay, how)
        return await ctx.wait_for_signal("go") if how == "waits" else paid
"""


@pytest.fixture
def daemon(project):
    project.write_module(FLOWS)
    return project.daemon()


def sell(project, how, status, **options):
    return project.wait_for_status(project.client.start("sale", how, **options), status)


def test_status_reports_what_needs_attention_with_commands_that_work(project, daemon):
    sell(project, "queued", "completed")
    project.client.queues.pause("bank")
    for how, status in (
        ("declined", "failed"),
        ("declined", "failed"),
        ("queued", "suspended"),
        ("slow", "running"),
    ):
        sell(project, how, status)
    project.wait_for_note("slow")

    report = project.json("status")

    assert (report["healthy"], report["daemon"]["pid"], report["runs"]["failed"]) == (True, daemon.pid, 2)
    assert (report["longest_running_step"]["step"], report["queues"][0]["waiting"]) == ("pay", 1)
    paused, failures = report["findings"]
    assert (paused["command"], failures["message"]) == (
        "durable queues resume bank",
        "2 runs failed in the last day: sale at pay (card declined)",
    )
    assert len(project.json(*shlex.split(failures["command"])[1:])) == 2
    assert failures["command"] in project.run("status").stdout
    project.open("slow")


def test_status_exits_1_without_a_daemon_and_finds_what_is_late(project, daemon):
    project.client.schedules.every("hourly", "1h", "sale", data="x")
    daemon.kill()
    project.client.start("sale", "x", id="late", delay="1h")
    project.client.session.clock = lambda: 2**42

    assert "no daemon is running" in project.run("status", status=1).stdout
    assert [each.command for each in project.client.status().findings()] == [
        ["daemon"],
        ["runs", "inspect", "late"],
        ["schedules", "inspect", "hourly"],
    ]


def test_daemon_that_makes_no_progress_is_not_healthy(project, daemon):
    project.client.session.clock = lambda: 2**42
    health = project.client.status()

    assert (health.daemon_is_running, health.is_healthy) == (True, False)
    assert "has made no progress" in next(health.findings()).message


def test_one_stalled_engine_among_others_is_a_warning(project, daemon):
    other, health = project.daemon(), project.client.status()
    health.engines[0] = health.engines[0]._replace(beat_at=0)

    [finding] = health.findings()

    assert (health.is_healthy, health.to_json()["daemon"]["pid"], finding.level) == (
        True,
        other.pid,
        "warning",
    )
    assert f"process {daemon.engines[0]}" in finding.message


def test_prune_counts_and_asks_first(project, daemon):
    for how, status in (("a", "completed"), ("declined", "failed"), ("waits", "suspended")):
        sell(project, how, status)

    assert project.json("runs", "prune", "--older-than", "0s", "--dry-run") == {"matched": 2, "deleted": 0}
    assert "Delete 2 runs" in project.refused("runs", "prune", "--older-than", "0s", status=1)
    assert "status: 'suspended'" in project.refused(
        "runs", "prune", "--older-than", "0s", "--status", "suspended"
    )
    assert project.run("runs", "prune", "--older-than", "0s", "--yes").stdout == "deleted 2 runs\n"
    assert [run.status for run in project.client.list()] == ["suspended"]


def test_retention_deletes_only_the_statuses_that_it_names(project):
    project.write_module(FLOWS)
    project.write("durable.toml", '[retention]\ncompleted = "1ms"')
    daemon = project.daemon()
    sell(project, "declined", "failed")
    project.client.start("sale", "a")

    daemon.wait_for_log("pruned 1 run")

    assert [run.status for run in project.client.list()] == ["failed"]


@pytest.mark.sqlite
def test_backup_of_a_running_daemon_is_private_and_restores(project, daemon):
    run, copy = sell(project, "waits", "suspended"), project.folder / "copy.db"
    project.run("backup", copy)
    assert stat.S_IMODE(copy.stat().st_mode) == 0o600
    assert "--force" in project.refused("backup", copy)
    assert "database itself" in project.refused("backup", project.db, "--force")
    assert "cannot write the backup" in project.refused("backup", "nowhere/copy.db", status=1)
    sell(project, "after the backup", "completed")

    daemon.kill()
    project.client.close()
    for file in project.db.parent.glob("durable.db*"):
        file.unlink()
    shutil.copy(copy, project.db)
    project.daemon()
    project.client.signal(run, "go", "restored")

    assert (project.output_of(run), len(project.client.list())) == ("restored", 1)
    assert project.notes() == ["waits", "after the backup"]


@pytest.mark.parametrize(
    ("line", "offered"),
    [("sta", ["start", "status"]), ("start sa", ["sale"]), ("runs inspect or", ["order-1"])],
)
def test_shell_completes_commands_workflows_and_run_ids(project, daemon, line, offered):
    for id in ("order-1", "order-$(reboot)"):
        project.client.start("sale", "a", id=id)
    words = {"COMP_WORDS": f"durable {line}", "COMP_CWORD": str(len(line.split()))}

    assert project.run(env={"_DURABLE_COMPLETE": "complete_bash", **words}).stdout.split() == offered


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_workflow_can_be_removed_once_no_engine_has_it(project, daemon, end):
    assert "has loaded sale" in project.refused("workflows", "sale", "--remove", status=1)
    assert "did you mean 'sale'" in project.refused("workflows", "sael", "--remove")
    assert "needs the name" in project.refused("workflows", "--remove")
    getattr(daemon, end)()
    wait_for(lambda: not project.client.status().engines, "the engine's end")

    assert project.json("workflows", "sale", "--remove") == {"name": "sale", "removed": True}
    assert "no workflow named" in project.refused("workflows", "sale", "--remove")
