from prometheus_client.parser import text_string_to_metric_families

from tests.support.project import Project
from tests.support.waiting import wait_for
from tests.web.server import Server


def scrape(server: Server) -> dict[str, float]:
    """Each sample by its name and its labels' values."""
    return {
        " ".join([sample.name, *(value for _, value in sorted(sample.labels.items()))]): sample.value
        for family in text_string_to_metric_families(server.api.get("/metrics").text)
        for sample in family.samples
    }


def test_metrics_follow_the_runs_the_queues_and_the_daemon(project: Project) -> None:
    daemon, server = project.daemon(), Server(project)
    project.client.queues.pause("post")
    server.start("wide", 50, until="completed")
    server.start("delivery", "vase", until="failed")
    project.client.start("mailing", "card")
    wait_for(lambda: scrape(server)["durable_queue_waiting post"] == 1, "the step to be queued")
    assert scrape(server)["durable_daemon_up"] == 1

    daemon.stop()
    project.client.start("echo")
    wait_for(lambda: scrape(server)["durable_oldest_overdue_seconds"] > 0, "the run to be overdue")
    expected = {
        "durable_daemon_up": 0,
        "durable_runs completed": 1,
        "durable_runs pending": 1,
        "durable_runs blocked": 0,
        "durable_workflow_runs failed delivery": 1,
        "durable_queue_paused post": 1,
        "durable_step_attempts_total completed check": 48,
        "durable_step_attempts_total failed check": 2,
        "durable_step_duration_seconds_count check": 50,
        "durable_step_duration_seconds_bucket 65.536 check": 50,
    }
    figures = scrape(server)
    assert {name: figures[name] for name in expected} == expected
