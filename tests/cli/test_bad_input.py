"""A clear error, no traceback, and no run."""

import json
import os
import shlex

import pytest

from tests.support.parts import require
from tests.support.project import DURABLE, Project


@pytest.mark.parametrize(
    ("options", "says"),
    [
        (["--data", '{\n "a": 1,\n "b": }'], "line 3, column 7"),
        (["--each", "--data", "1\n2\n{oops"], "line 3, column 2"),
        (["--data", "[NaN]"], "NaN, which JSON does not"),
        (["--data", "[" * 300 + "]" * 300], "nested more than 200 levels"),
        (["--input", "missing.json"], "cannot read missing.json"),
        (["--input", "-", "--data", "1"], "both --input and --data"),
        (["--each", "--id", "x", "--data", "[1]"], "--id names one run"),
        (["--at", "tomorrow"], "'tomorrow' is not a time"),
        (["--at", "2100-01-01", "--delay", "1s"], "both a start time and a delay"),
        (["--id", "a\nb"], "printable characters"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_a_bad_start_creates_nothing(project: Project, options: list[str], says: str) -> None:
    assert says in project.refused("start", "echo", *options)
    assert not project.has_database


def test_bare_text_is_refused_with_the_way_to_quote_it(project: Project) -> None:
    told = project.refused("publish", "news", "--data", "ada@example.com")

    assert """--data '"some text"'""" in told and "ada@" not in told


def test_a_value_over_the_limit_is_refused_and_the_limit_is_a_setting(project: Project) -> None:
    project.write("large.json", json.dumps("x" * 32 * 2**20))
    assert "larger than the limit of 32 MiB" in project.refused("start", "echo", "--input", "large.json")

    error = project.refused("start", "echo", "--input", "/dev/zero", env={"DURABLE_MAX_VALUE_SIZE": "1KiB"})
    assert "larger than the limit of 1 KiB" in error


def test_json_saved_by_windows_reads_like_any_other(project: Project) -> None:
    project.write("order.json", '{\r\n  "name": "Zoë"\r\n}\r\n'.encode("utf-16"))

    assert project.json("start", "echo", "--input", "order.json")["input"] == {"name": "Zoë"}


def test_an_unknown_name_gets_a_suggestion(history: Project) -> None:
    assert "did you mean 'doubling'?" in history.refused("start", "dubling")
    assert "did you mean 'doubling'?" in history.refused("workflows", "dubling")
    assert "did you mean 'delivery'?" in history.refused("runs", "inspect", "delivary")
    assert "did you mean 'failed'?" in history.refused("runs", "list", "--status", "faild")
    assert "no queue is named 'mail'" in history.refused("queues", "pause", "mail")


def test_a_prefix_of_several_ids_lists_them(history: Project) -> None:
    assert "\n  parked\n  patient\n" in history.refused("runs", "inspect", "pa")


def test_a_suggested_command_works_as_printed(project: Project) -> None:
    module = project.env.pop("DURABLE_MODULES")
    error = project.refused("start", "doubling", "--module", module, "--data", '"two"')

    suggested = shlex.split(error.rpartition("with: durable ")[2])
    assert "integer" in project.run(*suggested).stdout


_HEAD = "from durable_cli import *\n@workflow\nasync def one(ctx): ...\n"
_ROUTE = "@one.on_error('x')\nasync def {}(ctx, failure): ...\n"


@pytest.mark.parametrize(
    ("source", "says"),
    [
        ("import no_such_thing", ["ModuleNotFoundError", "flows.py:4"]),
        ("def broken(:", ["SyntaxError", "flows.py:4"]),
        ("raise SystemExit(0)", ["SystemExit", "flows.py:4"]),
        ("@workflow(name='one')\nasync def two(ctx): ...", ["one", "flows.py:2", "flows.py:4"]),
        (_ROUTE.format("first") + _ROUTE.format("second"), ["one", "'x'"]),
        ("Queue('mail', rate='often')", ["'often'", "flows.py:4"]),
        ("Queue('mail', concurrency=0)", ["concurrency", "flows.py:4"]),
    ],
    ids=["import", "syntax", "exit", "one name twice", "two routes", "rate", "concurrency"],
)
def test_a_module_that_cannot_be_loaded_says_where(project: Project, source: str, says: list[str]) -> None:
    project.write_module(_HEAD + source)
    error = project.refused("start", "one")

    assert [text for text in says if text not in error] == [], error
    assert not project.has_database


def test_misuse_that_shows_only_at_run_time_stops_that_run_and_says_why(project: Project) -> None:
    project.write_module("""
        from durable_cli import step, workflow

        contexts = []

        @step
        async def nested(item: int) -> None:
            await contexts[0].sleep(1)

        @workflow
        async def misuse(ctx, kind: str) -> None:
            if kind == "window":
                await ctx.all(nested, [1], concurrency=0)
            elif kind == "child":
                await ctx.child("missuse", "x")
            contexts.append(ctx)
            await ctx.step(nested, 1)
    """)
    runs = project.json(
        "start", "misuse", "--each", "--data", '["window", "child", "ctx"]', "--wait", status=1
    )

    window, child, nested = (run["error"] for run in runs)
    assert "concurrency" in window["message"]
    assert "did you mean 'misuse'?" in child["message"]
    assert nested["code"] == "nested_workflow_call"


@pytest.mark.sqlite
def test_a_command_that_only_reads_names_the_missing_database_and_creates_none(project: Project) -> None:
    assert f"there is no database at {project.db}" in project.refused("runs", "list", status=1)
    assert "doubling" in project.run("workflows").stdout
    assert not project.db.parent.exists()


def test_a_database_that_cannot_be_created_is_named(project: Project) -> None:
    project.write("file", "")

    assert "cannot create the database" in project.refused("start", "echo", "--db", "file/x.db", status=1)
    assert "is a folder" in project.refused("start", "echo", "--db", ".", status=1)


@pytest.mark.sqlite
def test_a_database_that_cannot_be_written_is_refused(project: Project) -> None:
    project.client.start("echo", id="only")
    project.db.chmod(0o400)
    # Root writes whatever the mode says, unless it gives that right up.
    plain = [require("setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []

    error = project.refused("start", "echo", status=1, program=[*plain, *DURABLE])
    assert f"cannot write to the database {project.db}" in error
    assert [run.run_id for run in project.client.list()] == ["only"]
