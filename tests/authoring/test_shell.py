import asyncio

import pytest

from durable_cli import ShellResult, shell, workflow
from tests.support.processes import is_alive
from tests.support.waiting import wait_for


def running(*args, timeout=None, **options):
    @workflow
    async def command(ctx) -> ShellResult:
        return await ctx.step(shell.options(timeout=timeout), *args, **options)

    return command


def test_exit_code_and_the_tail_of_both_streams_are_recorded(durable):
    result = durable.run(running("seq 100000; printf 'bad \\377' >&2; exit 3", check=False))

    assert (result.exit_code, len(result.output)) == (3, 16 * 1024)
    assert result.output.endswith("100000\nbad \ufffd")


def test_failure_carries_the_status_and_the_output(durable):
    error = durable.start(running("echo no space; exit 2")).error

    assert (error.code, error.details) == ("command_failed", {"exit_code": 2, "output": "no space\n"})


def test_list_of_words_meets_no_shell_and_it_is_a_plain_function_outside(tmp_path):
    assert asyncio.run(shell(["echo", "$(pwd); *"], cwd=str(tmp_path))) == ShellResult(0, "$(pwd); *\n")


@pytest.mark.parametrize("how", ["timeout", "cancel"])
def test_whole_process_group_is_killed(durable, tmp_path, how):
    pid = tmp_path / "pid"
    command = running(f"sleep 300 & echo $! > {pid}; wait", timeout="1s" if how == "timeout" else None)
    durable.load(command)
    run = durable.client.start(command)
    durable.until(lambda: pid.exists() and pid.read_text())

    assert (durable.cancel(run) if how == "cancel" else durable.get(run)).error.code == {
        "cancel": "cancelled"
    }.get(how, how)
    wait_for(lambda: not is_alive(int(pid.read_text())), "the grandchild's end")


def test_time_out_keeps_what_the_command_had_printed(durable):
    assert (
        "working on it" in durable.start(running("echo working on it; sleep 300", timeout="1s")).error.message
    )


def test_what_a_command_leaves_running_may_go_on_printing(durable, tmp_path):
    child = "until [ -e go ]; do sleep 0.01; done; seq 100000 && touch done"
    assert durable.run(running(f"({child}) & echo begun", cwd=str(tmp_path))).output == "begun\n"
    durable.stop()

    (tmp_path / "go").touch()
    wait_for((tmp_path / "done").exists, "the child's end")
