from tests.cli.flows import gallery
from tests.support.project import Project
from tests.support.waiting import wait_for


def test_wait_exits_by_how_the_run_ended(history: Project) -> None:
    assert history.json("runs", "wait", "doubling")["output"] == 42
    assert history.json("runs", "wait", "called-off", status=1)["status"] == "cancelled"


def test_a_wait_that_times_out_exits_with_124(history: Project) -> None:
    result = history.run("runs", "wait", "approval", "--timeout", "10ms", "--json", status=124)

    assert result.json["status"] == "suspended"
    assert "has not ended after 10ms" in result.stderr


def test_a_signal_to_an_unknown_or_ended_run_is_an_error(history: Project) -> None:
    assert "there is no run 'nobody'" in history.refused("signal", "nobody", "approve")
    assert "completed" in history.refused("signal", "doubling", "approve", status=1)


def test_a_signal_sent_with_no_daemon_is_kept_once_for_its_key(project: Project) -> None:
    run = project.client.start(gallery.approval, id="x")
    command = ("signal", "x", "approve", "--data", '{"by": "Ada"}', "--key", "k")

    first = project.run(*command)
    assert (first.stdout, "no daemon" in first.stderr) == ("sent approve to run x\n", True)
    assert project.json(*command) == {"run_id": "x", "name": "approve", "duplicate": True}
    assert project.run("runs", "inspect", "x").stdout.count("unread") == 1
    project.daemon()
    assert project.output_of(run) == "Ada"


def test_a_payload_that_does_not_fit_is_set_aside_and_the_run_keeps_waiting(project: Project) -> None:
    project.daemon()
    run = project.client.start(gallery.approval)
    project.client.signal(run, "approve", {"by": 3})
    wait_for(lambda: any(each.problem for each in project.client.inspect(run).undelivered), "the refusal")

    assert "set aside" in project.run("runs", "inspect", run.run_id).stdout
    project.run("signal", run.run_id, "approve", "--input", "-", stdin=b'{"by": "Ada"}')
    assert project.output_of(run) == "Ada"


def test_the_sender_of_a_payload_that_does_not_fit_is_told(project: Project) -> None:
    project.daemon()
    run = project.wait_for_status(project.client.start(gallery.approval), "suspended")

    told = project.run("signal", run.run_id, "approve", "--data", '{"by": 3}').stderr
    assert "has set it aside, and still waits" in told and "by: expected" in told
    assert project.run("signal", run.run_id, "approve", "--data", '{"by": "Ada"}').stderr == ""
    assert project.output_of(run) == "Ada"


def test_a_misspelt_request_names_the_one_that_the_run_waits_for(project: Project) -> None:
    project.write_module(
        """
        from durable_cli import workflow

        @workflow
        async def export(ctx) -> None:
            await ctx.wait_for_request("approve")
        """
    )
    project.daemon()
    run = project.wait_for_status(project.client.start("export"), "suspended")

    told = project.run("request", run.run_id, "aprove", "--timeout", "10ms", status=124).stderr
    assert "the run waits for approve; aprove stays unread" in told


def test_publish_reaches_the_runs_that_it_matches(project: Project) -> None:
    project.daemon()
    rain, snow = project.client.start_many(gallery.listener, ["rain", "snow"])

    published = project.json("publish", "news", "--data", '{"topic": "rain", "mm": 4}', "--key", "k")
    assert published == {"name": "news", "duplicate": False}
    assert project.output_of(rain) == {"topic": "rain", "mm": 4}
    project.wait_for_status(snow, "suspended")
