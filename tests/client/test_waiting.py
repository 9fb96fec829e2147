import pytest

from durable_cli import RunFailed
from durable_cli.client.waiting import pauses_until_at_rest
from durable_cli.model.problems import DurableError, NotFound
from tests.cli.flows import gallery
from tests.support.project import Project


def test_wait_returns_a_failed_or_blocked_run_and_result_raises(served: Project) -> None:
    client = served.client
    failed, blocked = client.start(gallery.delivery, "vase"), client.start(gallery.parked)

    assert client.wait(failed, 30).error.code == "closed"
    assert client.wait(blocked.run_id, 30).status == "blocked"
    with pytest.raises(RunFailed, match="the road is closed to vase"):
        client.result(failed)


def test_a_wait_that_times_out_leaves_the_run_to_go_on(served: Project) -> None:
    client = served.client
    run = served.wait_for_status(client.start(gallery.approval), "suspended")
    assert run.state == {"stage": "with the manager"}
    with pytest.raises(TimeoutError):
        client.wait(run, "10ms")

    assert client.signal(run, "approve", gallery.Approval(by="Ada"))
    assert client.result(run, 30) == "Ada"
    with pytest.raises(DurableError, match="completed"):
        client.signal(run, "approve")


def test_waiting_for_an_unknown_run_is_an_error(served: Project) -> None:
    with pytest.raises(NotFound):
        served.client.wait("nobody", 30)


def test_signal_with_start_starts_once_and_signals_once_for_a_key(served: Project) -> None:
    for _ in range(2):
        run = served.client.signal_with_start(
            gallery.approval, id="both", name="approve", data={"by": "A"}, key="k"
        )

    assert served.client.result(run, 30) == "A"
    assert served.client.inspect(run).undelivered == []


def test_a_wait_sees_an_end_that_came_while_its_connection_was_closed(project: Project) -> None:
    client = project.client
    run = client.start(gallery.echo)
    pauses = pauses_until_at_rest(client.session, [run.run_id], None)
    next(pauses)
    client.cancel(run)
    client.close()  # as a fork in another thread does

    assert next(pauses, "ended") == "ended"
