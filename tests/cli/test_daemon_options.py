import json

from tests.cli.flows import gallery
from tests.support.project import Project


def test_json_logs_carry_the_run_and_the_step(project: Project) -> None:
    daemon = project.daemon("--log-format", "json")
    project.wait_for_status(project.client.start(gallery.delivery, "vase", id="x"), "failed")

    records = [json.loads(line) for line in daemon.stop().stderr.splitlines()]
    [failure] = [record for record in records if record["level"] == "warning"]
    assert (failure["run_id"], failure["step"]) == ("x", "deliver")


def test_the_log_level_quiets_the_daemon(project: Project) -> None:
    run = project.client.start(gallery.delivery, "vase")
    daemon = project.spawn("daemon", "--log-level", "error")
    project.wait_for_status(run, "failed")

    assert daemon.stop().stderr == ""


def test_a_wrong_option_is_named(project: Project) -> None:
    assert "--concurrency" in project.refused("daemon", "--concurrency", "0")
    assert not project.has_database
