import signal
import sys
from decimal import Decimal

import pytest

from tests.daemon.flows import isolated
from tests.support.processes import is_alive
from tests.support.project import Project
from tests.support.waiting import wait_for


@pytest.fixture(autouse=True)
def _workflows(project: Project) -> None:
    project.use(isolated)


def wait_until_the_worker_and_its_child_are_gone(project: Project) -> None:
    pids = [int(word) for word in project.wait_for_note("pids")[0].split()[1:]]
    wait_for(lambda: not any(map(is_alive, pids)), f"the end of {pids}")


def test_the_step_runs_in_another_process_with_typed_values(project: Project) -> None:
    daemon, run = project.daemon(), project.client.start(isolated.elsewhere)
    pid, amount, run_id = project.output_of(run)

    assert pid not in (daemon.pid, *daemon.engines)
    assert (amount, run_id) == (Decimal("2.20"), run.run_id)
    assert daemon.stop().status == 0
    assert not is_alive(pid)


def test_what_the_step_prints_stays_out_of_the_result(project: Project) -> None:
    result = project.run("start", "elsewhere", "--wait")

    assert result.json[1] == "2.20"
    assert "chatter from the step" in result.stderr


def test_a_time_out_kills_the_process_and_its_children(project: Project) -> None:
    project.daemon()
    run = project.client.start(isolated.hanging, "1s")

    assert project.wait_for_status(run, "failed").error.code == "timeout"
    wait_until_the_worker_and_its_child_are_gone(project)


def test_a_cancel_kills_the_process_and_its_children(project: Project) -> None:
    project.daemon()
    run = project.client.start(isolated.hanging, "1h")
    project.wait_for_note("pids")
    wait_for(lambda: "half way" in (project.client.inspect(run).entries[0].op.progress or ""), "progress")
    project.client.cancel(run)

    project.wait_for_status(run, "cancelled")
    wait_until_the_worker_and_its_child_are_gone(project)


def test_the_process_does_not_outlive_a_killed_daemon(project: Project) -> None:
    daemon = project.daemon()
    project.client.start(isolated.hanging, "1h")
    project.wait_for_note("pids")
    daemon.kill()

    wait_until_the_worker_and_its_child_are_gone(project)


def test_a_process_that_dies_fails_only_its_attempt(project: Project) -> None:
    project.daemon()

    def outcome(how: str) -> str:
        run = project.client.wait(project.client.start(isolated.dying, how), 30)
        return run.output or str(run.error)

    assert outcome("refuse") == "caught not today"
    assert "SystemExit" in outcome("sys.exit")
    assert "exited with status 3" in outcome("_exit")
    assert "killed by SIGKILL" in outcome("kill")
    assert outcome("once") == "second attempt"
    if hasattr(signal, "SIGRTMIN"):
        assert "was killed by" in outcome("unnamed signal")


def test_a_step_that_no_worker_could_import_is_refused(project: Project) -> None:
    project.write(
        "main.py", "from durable_cli import step\n@step(isolate=True)\ndef work(): ...\nwork.check()"
    )

    failed = project.run("main.py", program=[sys.executable], status=1)
    assert "a worker process cannot import __main__.work" in failed.stderr


def test_a_module_that_a_worker_cannot_import_blocks_the_run_and_says_why(project: Project) -> None:
    project.write_module("""
        import os
        from durable_cli import Retry, step, workflow

        if "LOADED" in os.environ:
            raise RuntimeError("loaded twice")
        os.environ["LOADED"] = "1"

        @step(isolate=True, retry=Retry(attempts=None))
        def work() -> None: ...

        @workflow
        async def once(ctx) -> None:
            await ctx.step(work)
    """)

    project.daemon()
    run = project.client.start("once")
    error = wait_for(lambda: project.client.get(run).error, "the block")
    assert error.code == "unloadable_step"
    assert "cannot import the isolated step work: RuntimeError: loaded twice" in error.message
