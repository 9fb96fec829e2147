import pytest

from tests.support.project import Project


def ids(history: Project, *filters: object) -> list[str]:
    return [run["run_id"] for run in history.json("runs", "list", *filters)]


def test_json_has_the_newest_runs_without_payloads(history: Project) -> None:
    result = history.run("runs", "list", "--limit", 3, "--json")

    assert [run["status"] for run in result.json] == ["pending", "cancelled", "failed"]
    assert not {"input", "output"} & result.json[0].keys()
    assert "see more with --limit" in result.stderr


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        (["--status", "blocked,cancelled"], ["called-off", "parked"]),
        (["--workflow", "approval"], ["called-off", "approval"]),
        (["--tag", "all", "--tag", "odd", "--since", "1h"], ["noisy", "patient"]),
        (["--step", "deliver", "--code", "closed", "--tag", "all"], ["delivery"]),
        (["--until", "2020-01-01"], []),
    ],
)
def test_filters_choose_runs(history: Project, filters: list[str], expected: list[str]) -> None:
    assert ids(history, *filters) == expected


def test_parent_chooses_the_children(history: Project) -> None:
    children = history.json("runs", "list", "--parent", "fam")

    assert [run["workflow"] for run in children] == ["delivery", "doubling"]


def test_in_a_pipe_each_run_is_one_line(history: Project) -> None:
    header, *lines = history.run("runs", "list").stdout.splitlines()

    assert header.split() == ["ID", "WORKFLOW", "STATUS", "CREATED", "TOOK", "DETAIL"]
    assert [line.split()[0] for line in lines] == [run.run_id for run in history.client.list()]
    assert any("signal approve; timeout, due in 2d23h" in line for line in lines)


@pytest.mark.parametrize("columns", [80, 120])
def test_a_narrow_screen_keeps_ids_whole_and_reasons_readable(history: Project, columns: int) -> None:
    shown = history.run("runs", "list", env={"COLUMNS": str(columns)}).stdout

    assert max(map(len, shown.splitlines())) <= columns
    assert {run.run_id for run in history.client.list()} <= set(shown.split())
    assert "next attempt of dial" in shown


def test_common_options_may_stand_before_the_command(history: Project) -> None:
    result = history.run("--json", "--db", history.db, "runs", "list", env={"DURABLE_DB": "other.db"})

    assert len(result.json) == len(history.client.list())


def test_workflows_lists_each_with_its_unfinished_runs(history: Project) -> None:
    found = {each["name"]: each for each in history.json("workflows")}

    assert (found["approval"]["live_runs"], found["doubling"]["live_runs"]) == (1, 0)
    assert (found["doubling"]["summary"], found["doubling"]["input_schema"]) == (
        "Double a number.",
        {"type": "integer"},
    )


def test_help_and_version(project: Project) -> None:
    commands = project.run("--help").stdout.partition("Commands:")[2].split("\n")[1:-1]

    assert [line.split()[0] for line in commands[:2]] == ["start", "runs"]
    assert project.run("--version").stdout.startswith("durable 0.")
