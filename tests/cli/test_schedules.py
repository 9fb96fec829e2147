import json

from tests.support.processes import is_alive
from tests.support.waiting import wait_for

JOBS = """
    from durable_cli import Job, job
    from tests.support.probes import note

    @job
    def greet(job: Job[str]) -> str:
        note(f"{job.name} {job.data}")
        return job.data
"""


def test_schedule_added_to_a_running_daemon_fires_and_can_be_steered(project):
    project.write_module(JOBS)
    project.daemon()

    added = project.json("schedules", "add", "hello", "greet", "--every", "200ms", "--data", '"ann"')
    project.wait_for_note("hello ann", 2)
    paused = project.json("schedules", "pause", "hello")

    assert (added["trigger"], added["paused"], added["next_run"][-1]) == ("every 200ms", False, "Z")
    assert (paused["paused"], paused["next_run"]) == (True, None)
    assert json.loads(project.run("schedules", "trigger", "hello", "--wait").stdout) == "ann"
    assert project.run("schedules", "list").stdout.splitlines()[1].split() == [
        "hello",
        "every",
        "200ms",
        "paused",
        "completed",
    ]
    history = project.json("schedules", "inspect", "hello")["history"]
    assert [record["event"] for record in history[:2]] == ["triggered", "paused"]
    assert "already" in project.refused(
        "schedules", "add", "hello", "greet", "--delay", "1s", "--data", '"x"'
    )
    project.run("schedules", "remove", "hello")
    assert "no schedule is named 'hello'" in project.refused("schedules", "resume", "hello")


def test_times_are_shown_in_the_schedules_zone(project):
    project.write_module(JOBS)
    add = ("schedules", "add", "noon", "greet", "--cron", "0 12 * * *", "--tz", "Asia/Tokyo", "--data", '"x"')
    preview = (
        "schedules",
        "preview",
        "30 2 * * *",
        "--tz",
        "America/New_York",
        "--after",
        "2025-03-08T12:00Z",
    )

    assert "12:00:00 JST" in project.run(*add).stdout
    assert "12:00:00 JST" in project.run("schedules", "list").stdout
    assert project.json(*preview, "--count", 2) == ["2025-03-09T07:00:00Z", "2025-03-10T06:30:00Z"]
    assert project.run(*preview).stdout.startswith("Sun 2025-03-09 03:00:00 EDT\n")
    assert "minute: '-1' is not understood" in project.refused("schedules", "preview", "-1 * * * *")


def test_backfill_asks_first(project):
    project.write_module(JOBS)
    project.run("schedules", "add", "daily", "greet", "--cron", "@daily", "--data", '"x"')
    backfill = ("schedules", "backfill", "daily", "--since", "2024-01-01", "--until", "2024-01-04")

    assert "Start 3 runs" in project.refused(*backfill, status=1)
    assert project.run(*backfill, "--yes", "--wait").json == ["x"] * 3
    assert project.json(*backfill) == []


def test_command_from_the_settings_runs_is_never_stored_and_dies_with_the_daemon(project):
    project.write(
        "durable.toml",
        """
        [schedules.backup]
        delay = 0
        command = "echo $GREETING from $(basename $PWD) # hush-hush"
        env = { GREETING = "hello" }

        [schedules.hangs]
        delay = 0
        command = "echo $$ >> notes.txt; exec sleep 300"
        """,
    )
    daemon = project.daemon()
    run = wait_for(lambda: project.client.list(workflow="backup"), "the firing")[0]
    [pid] = project.wait_for_note("")

    assert project.output_of(run.run_id) == {"exit_code": 0, "output": "hello from project\n"}
    assert "hush-hush" not in project.run("runs", "inspect", run.run_id, "--json").stdout
    assert "pause backup" in project.refused("schedules", "remove", "backup", status=1)
    daemon.kill()
    wait_for(lambda: not is_alive(int(pid)), "the command's end")
