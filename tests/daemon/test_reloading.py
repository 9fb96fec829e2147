"""SIGHUP and `--reload` put new engines in the place of the old."""

import contextlib
import json
import os
import py_compile
import signal
import sqlite3
import sys

import pytest

from tests.support.processes import Process, is_alive
from tests.support.project import Project
from tests.support.waiting import wait_for

FLOWS = """
from durable_cli import step, workflow
from tests.support.probes import note, wait_at

@step
def release(gate: str | None = None) -> str:
    if gate:
        note(f"at {gate}")
        wait_at(gate)
    return "RELEASE"

@workflow
async def which(ctx):
    return await ctx.step(release)

@workflow
async def slow(ctx):
    return [await ctx.step(release, "door"), await ctx.step(release)]
"""
LOADS_SLOWLY = "note('loading')\nwait_at('load')\n"


@pytest.fixture(autouse=True)
def _first_release(project: Project) -> None:
    release(project, "one")


def release(project: Project, name: str, more: str = "") -> None:
    project.write_module(FLOWS.replace("RELEASE", name) + more)


def running_release(project: Project) -> str:
    return project.output_of(project.client.start("which"))


def wait_until_only(daemon: Process, count: int) -> None:
    wait_for(lambda: len(daemon.engines) == count, lambda: f"{count} of {daemon.engines}:\n{daemon.log}")


@pytest.mark.parametrize("processes", [1, 2])
def test_a_running_step_ends_on_the_old_code_and_all_else_is_on_the_new(project: Project, processes) -> None:
    daemon, run = project.daemon("--processes", processes), project.client.start("slow")
    project.wait_for_note("at door")
    old = daemon.engines
    release(project, "two")
    daemon.reload()
    daemon.wait_for_log("draining")
    wait_until_only(daemon, processes + 1)

    assert running_release(project) == "two"
    report = project.json("status")
    assert sorted(each["state"] for each in report["engines"]) == ["draining", *["running"] * processes]
    assert report["findings"] == []
    project.open("door")
    assert project.output_of(run) == ["one", "two"]
    assert project.notes() == ["at door"]
    wait_for(lambda: not any(map(is_alive, old)), "the old engines' end")
    assert "error" not in daemon.stop().stderr


def test_the_old_engine_works_for_as_long_as_the_new_one_loads(project: Project) -> None:
    daemon = project.daemon()
    release(project, "two", LOADS_SLOWLY)
    daemon.signal(signal.SIGHUP)
    project.wait_for_note("loading")

    assert running_release(project) == "one"


def test_a_step_that_outlasts_the_drain_runs_again_on_the_new_code(project: Project) -> None:
    project.write("durable.toml", "")
    daemon, run = project.daemon(), project.client.start("slow")
    project.wait_for_note("at door")
    release(project, "two")
    project.write("durable.toml", 'drain = "10ms"')
    daemon.reload()
    project.wait_for_note("at door", 2)
    project.open("door")

    assert project.output_of(run) == ["two", "two"]


@pytest.mark.sqlite
def test_a_draining_engine_that_gives_up_on_a_busy_database_does_not_end_the_daemon(project: Project) -> None:
    daemon, run = project.daemon(env={"DURABLE_DRAIN": "2s"}), project.client.start("slow")
    project.wait_for_note("at door")
    [old] = daemon.engines
    daemon.reload()
    with contextlib.closing(sqlite3.connect(project.db, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        wait_for(lambda: not is_alive(old), "the old engine's end")
    project.open("door")

    assert project.output_of(run) == ["one", "one"]
    assert daemon.stop().status == 0


@pytest.mark.parametrize(
    ("file", "text", "reason"),
    [
        ("flows.py", "def (", "SyntaxError"),
        ("flows.py", "import os\nos.kill(os.getpid(), 9)", "was killed by SIGKILL"),
        (
            "flows.py",
            "import durable_cli\n@durable_cli.lifespan\nasync def pool():\n yield 1/0",
            "ZeroDivision",
        ),
        ("durable.toml", 'db = "data/durable.db"\ngrase = 1', "did you mean 'grace'"),
        ("durable.toml", 'db = "other.db"', "restart the daemon instead"),
    ],
)
@pytest.mark.sqlite
def test_what_does_not_load_leaves_the_old_engines_at_work(project: Project, file, text, reason) -> None:
    del project.env["DURABLE_DB"]
    project.write("durable.toml", 'db = "data/durable.db"')
    daemon = project.daemon("--processes", "2", "--log-format", "json")
    engines, good = daemon.engines, (project.folder / file).read_text()
    project.write(file, text)
    daemon.signal(signal.SIGHUP)
    daemon.wait_for_log("the reload failed")

    [failure] = [each for each in map(json.loads, daemon.log.splitlines()) if each["level"] == "error"]
    assert reason in failure["message"]
    assert (running_release(project), daemon.engines) == ("one", engines)
    project.write(file, good)
    daemon.reload()


def test_a_failure_of_the_second_new_engine_takes_the_first_back(project: Project) -> None:
    daemon = project.daemon("--processes", "2")
    engines = daemon.engines
    release(project, "two", "open('only-once', 'x')")
    daemon.signal(signal.SIGHUP)
    daemon.wait_for_log("FileExistsError")
    wait_until_only(daemon, 2)

    assert (running_release(project), daemon.engines) == ("one", engines)


SECOND_FAILS = """
import os
from durable_cli import every, lifespan

@every("1h")
def rejected() -> None: ...

@lifespan
async def port():
    if os.path.exists("port"):
        note("second")
        wait_at("fail")
    open("port", "x")
    yield
    note("closed")
"""


def test_no_new_engine_works_or_declares_anything_until_all_have_loaded(project: Project) -> None:
    daemon = project.daemon("--processes", "2")
    release(project, "two", SECOND_FAILS)
    daemon.signal(signal.SIGHUP)
    project.wait_for_note("second")
    runs = project.client.start_many("which", [None] * 30)
    assert {project.output_of(run) for run in runs} == {"one"}

    project.open("fail")
    daemon.wait_for_log("FileExistsError")
    wait_until_only(daemon, 2)
    assert (project.client.schedules.list(), project.notes()) == ([], ["second", "closed"])


def test_an_engine_that_thaws_after_a_deploy_does_not_bring_its_code_back(project: Project) -> None:
    project.env["DURABLE_LEASE"] = "1s"
    project.write("durable.toml", 'turn_timeout = "5m"')
    release(project, "one", "from durable_cli import every\n@every('1h')\ndef deleted(): ...")
    daemon = project.daemon()
    [old] = daemon.engines
    project.freeze(old)
    release(project, "two")
    daemon.reload()
    wait_for(lambda: not project.client.schedules.list(), "the schedule's removal")

    os.kill(old, signal.SIGCONT)
    wait_until_only(daemon, 1)
    assert (project.client.schedules.list(), running_release(project)) == ([], "two")


ISOLATED = """
@step(compensate=lambda _: note("refund"))
def charge() -> None:
    note("charge")

@step(isolate=True, at_most_once=True)
def label(count: int) -> str:
    return "LABEL"

@workflow
async def order(ctx):
    await ctx.step(charge)
    return await ctx.step(label, 1)
"""


@pytest.mark.parametrize(
    "fault",
    ["def broken(:", "del label", "raise SystemExit(1)", "@step(isolate=True)\ndef label(count: dict): ..."],
)
def test_an_isolated_step_waits_while_the_code_on_disk_is_broken(project: Project, fault: str) -> None:
    release(project, "one", ISOLATED)
    daemon = project.daemon()
    release(project, "two", ISOLATED + fault)
    run = project.client.start("order")
    assert wait_for(lambda: project.client.get(run).error, "the block").code == "unloadable_step"

    release(project, "three", ISOLATED)
    daemon.reload()
    assert (project.output_of(run), project.notes()) == ("LABEL", ["charge"])


def test_a_later_sighup_overtakes_a_deploy_that_is_still_loading(project: Project) -> None:
    daemon = project.daemon()
    release(project, "two", LOADS_SLOWLY)
    daemon.signal(signal.SIGHUP)
    project.wait_for_note("loading")
    release(project, "three")
    for _ in range(20):
        daemon.signal(signal.SIGHUP)
    daemon.wait_for_log("reloaded")
    wait_until_only(daemon, 1)

    assert running_release(project) == "three"
    assert "error" not in daemon.log


def test_a_sighup_during_the_start_is_a_deploy_after_it(project: Project) -> None:
    release(project, "one", LOADS_SLOWLY)
    daemon = project.spawn("daemon")
    project.wait_for_note("loading")
    release(project, "two")
    daemon.signal(signal.SIGHUP)
    project.open("load")
    daemon.wait_for_log("reloaded")
    wait_until_only(daemon, 1)

    assert running_release(project) == "two"


def test_a_stop_during_a_deploy_gives_draining_steps_only_the_grace(project: Project) -> None:
    daemon = project.daemon("--grace", "10ms")
    project.client.start("slow")
    project.wait_for_note("at door")
    daemon.reload()
    release(project, "two", LOADS_SLOWLY)
    daemon.signal(signal.SIGHUP)
    project.wait_for_note("loading")
    engines = daemon.engines

    assert daemon.stop().status == 0
    assert len(engines) == 3 and not any(map(is_alive, engines))


def test_an_engine_that_dies_while_the_code_is_broken_is_back_once_that_is_mended(project: Project) -> None:
    daemon = project.daemon()
    project.write_module("def (")
    os.kill(daemon.engines[0], signal.SIGKILL)
    daemon.wait_for_log("will try again in 0.5s: cannot load module")

    assert not project.json("status", status=1)["healthy"]
    release(project, "two")
    assert running_release(project) == "two"


def test_a_delay_schedule_fires_at_the_daemons_start_and_not_for_each_engine(project: Project) -> None:
    at_start = "from durable_cli import delay\n@delay(0, name='boot')\ndef boot(job): note('booted')"
    release(project, "one", at_start)
    daemon = project.daemon("--processes", "2")
    project.wait_for_note("booted")
    daemon.reload()
    wait_until_only(daemon, 2)
    os.kill(daemon.engines[0], signal.SIGKILL)
    daemon.wait_for_log("a new engine")
    running_release(project)

    assert len(project.client.list(workflow="boot")) == 1


def test_an_edit_of_the_same_length_within_the_same_second_is_loaded(project: Project) -> None:
    source, second = project.folder / "flows.py", 1_700_000_000 * 10**9
    os.utime(source, ns=(second, second + 100_000_000))
    bytecode = py_compile.compile(source, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    os.utime(bytecode, ns=(second, second + 200_000_000))
    daemon = project.daemon()
    source.write_text(source.read_text().replace('"one"', '"two"'))
    os.utime(source, ns=(second, second + 300_000_000))
    daemon.reload()
    wait_until_only(daemon, 1)

    assert running_release(project) == "two"


def test_a_deploy_follows_a_link_to_the_next_release(project: Project) -> None:
    for name in ("one", "two"):
        project.write(f"{name}/app.py", FLOWS.replace("RELEASE", name))
    current = project.folder / "current"
    current.symlink_to("one")
    daemon = project.daemon("--module", "app.py", folder=current, env={"PWD": str(current)})
    current.unlink()
    current.symlink_to("two")
    daemon.reload()
    wait_until_only(daemon, 1)

    assert running_release(project) == "two"


@pytest.mark.sqlite
def test_an_upgrade_that_needs_a_migration_is_a_failed_reload(project: Project) -> None:
    daemon = project.daemon(program=[sys.executable, "-m", "tests.store.next_release"])
    project.write("next.sql", "ALTER TABLE runs ADD COLUMN colour TEXT;\n")
    daemon.signal(signal.SIGHUP)
    daemon.wait_for_log("the reload failed")

    assert "must be migrated" in daemon.log and "systemctl restart durable" in daemon.log
    assert running_release(project) == "one"


@pytest.mark.parametrize("file", ["flows.py", "helper.py", "durable.toml"])
def test_status_says_when_a_file_is_newer_than_what_runs(project: Project, file: str) -> None:
    project.write("durable.toml", "")
    project.write("helper.py", "")
    release(project, "one", "import helper")
    daemon = project.daemon()
    assert project.json("status")["findings"] == []
    os.utime(project.folder / file, ns=(0, 2 * 10**18))

    [finding] = project.json("status")["findings"]
    assert file in finding["message"] and f"kill -HUP {daemon.pid}" in finding["message"]
    daemon.reload()
    wait_until_only(daemon, 1)
    assert project.json("status")["findings"] == []


def test_status_reports_a_failed_reload_until_one_succeeds(project: Project) -> None:
    def findings() -> list[str]:
        return [each["message"] for each in project.client.status().to_json()["findings"]]

    daemon = project.daemon("--processes", "2")
    for mistake, reason in [("def (", "SyntaxError"), ("raise OSError('\\0' + 'long ' * 10**5)", "OSError")]:
        project.write("flows.py", mistake)
        daemon.signal(signal.SIGHUP)
        wait_for(lambda reason=reason: reason in "".join(findings()), "the report")

    [finding] = findings()
    assert f"daemon {daemon.pid} still runs the old code" in finding and "OSError" in finding
    assert "still runs the old code" in project.run("status").stdout
    release(project, "two")
    daemon.reload()
    wait_for(lambda: findings() == [], "the report to go")


def test_reload_deploys_at_each_save_also_after_a_failed_one(project: Project) -> None:
    project.write("durable.toml", "")
    daemon = project.daemon("--reload")

    release(project, "two", "import helper")
    daemon.wait_for_log("No module named 'helper'")
    project.write("helper.py", "def (")
    daemon.wait_for_log("SyntaxError")
    project.write("helper.py", "")
    daemon.wait_for_log("reloaded")
    wait_until_only(daemon, 1)
    assert running_release(project) == "two"

    project.write("durable.toml", 'log_format = "json"')
    daemon.wait_for_log('"message": "reloaded')
    assert daemon.log.count("reloading") == 4


def test_the_units_reload_command_waits_for_the_outcome(project: Project) -> None:
    project.env["DURABLE_RELOAD_REPORT"] = str(project.folder / "reload.json")
    daemon, command = project.daemon(), [sys.executable, "-m", "durable_cli.daemon.reload"]

    project.run(daemon.pid, program=command)
    assert "reloaded" in daemon.log
    project.write_module("1 / 0")
    assert "ZeroDivisionError" in project.refused(daemon.pid, program=command, status=1)
    daemon.stop()
    assert "has stopped" in project.refused(daemon.pid, program=command, status=1)
