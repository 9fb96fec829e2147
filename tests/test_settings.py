from pathlib import Path

import pytest

from durable_cli import settings
from durable_cli.model.problems import InputError
from durable_cli.settings import load_settings
from tests.support.project import Project


@pytest.fixture(autouse=True)
def _inside_the_project(project: Project, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("XDG_STATE_HOME", project.env["XDG_STATE_HOME"])
    monkeypatch.setattr(settings, "SYSTEM_FILE", project.folder / "etc/durable.toml")


def test_flags_win_over_variables_over_the_nearest_file_over_the_systems(
    project: Project, monkeypatch: pytest.MonkeyPatch
) -> None:
    project.write("etc/durable.toml", 'concurrency = 1\ngrace = "5s"')
    assert load_settings().concurrency == 1
    project.write("durable.toml", "concurrency = 2")
    assert load_settings().concurrency == 2
    monkeypatch.setenv("DURABLE_CONCURRENCY", "3")
    assert load_settings(concurrency=None).concurrency == 3
    assert (load_settings(concurrency=4).concurrency, load_settings().grace) == (4, 5000)


def test_the_nearest_file_upward_that_speaks_of_durable_is_read(
    project: Project, monkeypatch: pytest.MonkeyPatch
) -> None:
    project.write("durable.toml", "concurrency = 1")
    project.write("shop/pyproject.toml", '[tool.durable]\nconcurrency = 2\nmodules = ["flows.py", "a.b"]')
    project.write("shop/a/pyproject.toml", '[project]\ndependencies = ["durable-cli"]')
    monkeypatch.chdir(project.write("shop/a/b/pyproject.toml", "somebody else's [broken file").parent)
    found = load_settings()

    assert found.concurrency == 2
    assert found.modules == (str(project.folder / "shop/flows.py"), "a.b")
    assert found.db == project.folder / "shop/.durable/durable.db"


def test_with_no_file_the_database_is_in_the_users_state_folder(project: Project) -> None:
    assert load_settings().db == project.home / "state/durable/durable.db"


def test_a_path_counts_from_the_file_that_has_it_and_a_flag_from_here(project: Project) -> None:
    config = project.write("conf/live.toml", '\ufeffdb = "live.db"\r\n')

    assert load_settings(config).db == project.folder / "conf/live.db"
    assert load_settings(config, db="other.db").db == project.folder / "other.db"


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("concurency = 2", "unknown setting concurency in .*durable.toml; did you mean 'concurrency'"),
        ("concurrency = 0", "concurrency in"),
        ("concurrency = true", "concurrency in"),
        ('grace = "soon"', "grace in .*'soon' is not a duration"),
        ('max_value_size = "9GiB"', "not a size up to"),
        ("modules = 3", "must be a list"),
        ("db = ", "not valid TOML"),
    ],
)
def test_a_wrong_setting_is_named(project: Project, text: str, says: str) -> None:
    project.write("durable.toml", text)

    with pytest.raises(InputError, match=says):
        load_settings()


def test_a_named_file_must_exist() -> None:
    with pytest.raises(InputError, match=r"cannot read missing\.toml"):
        load_settings(Path("missing.toml"))


def test_commands_in_a_subfolder_and_with_config_find_the_same_project(project: Project) -> None:
    del project.env["DURABLE_DB"]
    config = project.write("durable.toml", 'modules = ["shop"]')
    project.write("shop.py", "from tests.cli.flows.gallery import echo")
    below = project.write("docs/readme.txt", "").parent

    assert project.run("start", "echo", "--data", "1", "--id", "x", "--wait", folder=below).json == 1
    assert project.json("runs", "list", "--config", config, folder=project.home)[0]["run_id"] == "x"
    assert (project.folder / ".durable/durable.db").exists()


SYSTEM = """
    db = "system.db"
    group = "staff"
    modules = ["shop"]
    retention = "1 day"
    lock = "redis://locks"
    concurrency = 7
    schedules.night = { cron = "@daily", command = "true" }
"""
ALL = {"group", "modules", "retention", "lock", "concurrency", "schedules"}


@pytest.mark.parametrize(
    ("own", "flags", "database", "taken"),
    [
        (None, {}, "etc/system.db", ALL),
        (None, {"db": "etc/system.db"}, "etc/system.db", ALL),
        ("", {"config": Path("etc/durable.toml"), "db": "moved.db"}, "moved.db", ALL),
        (None, {"db": "copy.db"}, "copy.db", {"modules", "concurrency"}),
        ('db = "own.db"', {}, "own.db", {"concurrency"}),
        ("", {}, "etc/system.db", {"retention", "lock", "concurrency"}),
    ],
)
def test_the_systems_file_gives_only_what_is_meant_for_this_project_and_database(
    project: Project, own: str | None, flags: dict, database: str, taken: set[str]
) -> None:
    project.write("etc/durable.toml", SYSTEM)
    if own is not None:
        project.write("durable.toml", own)
    found, default = load_settings(**flags), settings.Settings(Path())

    assert found.db == project.folder / database
    assert {name for name in ALL if getattr(found, name) != getattr(default, name)} == taken
    assert found.not_taken == (("group", "modules", "schedules") if "lock" in taken != ALL else ())
