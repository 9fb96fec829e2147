import pytest

from tests.cli.flows import gallery
from tests.support.project import Project


@pytest.fixture
def failed(project: Project) -> list[str]:
    """Three deliveries that failed, of which two are tagged, and a daemon. The road is open again."""
    project.daemon()
    for parcel, tags in (("a", ["urgent"]), ("b", ["urgent"]), ("c", [])):
        project.wait_for_status(
            project.client.start(gallery.delivery, parcel, id=parcel, tags=tags), "failed"
        )
    project.open("road")
    return project.notes()


def test_only_the_failed_step_runs_again_unless_told_to_go_back(project: Project, failed: list[str]) -> None:
    assert project.run("runs", "retry", "a", "--wait").json == "delivered a"
    assert project.json("runs", "retry", "b", "--from", "double", "--wait")["output"] == "delivered b"
    assert project.notes() == [*failed, "deliver a", "double 1", "deliver b"]


def test_a_bulk_retry_shows_the_count_and_asks_first(project: Project, failed: list[str]) -> None:
    assert "Retry 2 runs?" in project.refused("runs", "retry", "--tag", "urgent", status=1)
    assert project.notes() == failed

    result = project.run("runs", "retry", "--tag", "urgent", stdin=b"y\n")
    assert result.stdout == "run a is being retried\nrun b is being retried\n"
    runs = project.json("runs", "retry", "--code", "closed", "--yes", "--wait")
    assert [run["output"] for run in runs] == ["delivered c"]
    assert [project.output_of(id) for id in "ab"] == ["delivered a", "delivered b"]


def test_one_refusal_does_not_stop_the_others(project: Project, failed: list[str]) -> None:
    project.output_of(project.client.retry("a"))

    assert "1 of 2 runs left as they were" in project.run("runs", "retry", "a", "b", status=1).stderr
    assert project.output_of("b") == "delivered b"


def test_it_ends_a_back_off_and_frees_a_parked_run(project: Project) -> None:
    project.daemon()
    patient = project.wait_for_status(project.client.start(gallery.patient), "suspended")
    parked = project.wait_for_status(project.client.start(gallery.parked), "blocked")
    project.open("line")

    assert (
        project.run("runs", "retry", patient.run_id, parked.run_id, "--wait").json[0]
        == "answered at attempt 2"
    )


def test_undos_tries_the_failed_undo_again(project: Project) -> None:
    project.daemon()
    project.open("trouble")
    project.wait_for_status(project.client.start(gallery.approval, id="x"), "suspended")
    project.wait_for_status(project.client.cancel("x"), "cancelled")
    assert "durable runs retry x --undos" in project.run("runs", "inspect", "x").stdout
    project.open("mended")

    project.run("runs", "retry", "x", "--undos")
    project.wait_for_note("unbook")
    project.wait_for_status("x", "cancelled")
    assert project.notes() == ["book", "unbook"]


def test_changed_arguments_block_a_run_until_somebody_chooses(project: Project) -> None:
    source = """
        from durable_cli import workflow
        from tests.cli.flows.gallery import double

        @workflow
        async def edited(ctx) -> int:
            result = await ctx.step(double, NUMBER)
            await ctx.wait_for_signal("go")
            return result
    """
    project.write_module(source.replace("NUMBER", "1"))
    daemon = project.daemon()
    for id in ("keep", "redo"):
        project.wait_for_status(project.client.start("edited", id=id), "suspended")
    daemon.stop()
    project.write_module(source.replace("NUMBER", "100"))
    project.daemon()
    for id in ("keep", "redo"):
        project.client.signal(id, "go")
        project.wait_for_status(id, "blocked")

    assert "durable runs retry keep --changed keep" in project.run("runs", "inspect", "keep").stdout
    assert project.run("runs", "retry", "keep", "--changed", "keep", "--wait").json == 2
    assert project.run("runs", "retry", "redo", "--changed", "redo", "--wait").json == 200


@pytest.mark.parametrize(
    ("arguments", "status", "says"),
    [
        ([], 2, "say which runs to retry"),
        (["doubling"], 1, "nothing to retry"),
        (["delivery", "--from", "99"], 2, "no step '99'"),
        (["delivery", "--changed", "maybe"], 2, "--changed"),
    ],
)
def test_a_retry_that_makes_no_sense_is_refused(
    history: Project, arguments: list[str], status: int, says: str
) -> None:
    assert says in history.refused("runs", "retry", *arguments, status=status)
