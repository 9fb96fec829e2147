"""A definition or a module that another of the same name hides is loaded or refused."""

import importlib
import sys
import textwrap

import pytest

from durable_cli import DefinitionError, current_step, lifespan, step, workflow
from durable_cli.authoring.loading import load

JOB = "@job\ndef {}(): ...\n"
VERSIONS = "@workflow\nasync def pay(ctx): ...\n@workflow(version=2)\nasync def pay(ctx): ...\n"


@pytest.fixture
def write(tmp_path, monkeypatch):
    def write(name, source=""):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("from durable_cli import *\n" * name.endswith(".py") + textwrap.dedent(source))
        importlib.invalidate_caches()
        return str(path)

    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path / "site")])
    yield write
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


def loaded(folder, *modules):
    return sorted(f"{each.name}/{each.version}" for each in load(modules, folder, {}))


def install(write, package, entry):
    write(f"site/{package}-1.dist-info/METADATA", f"Name: {package}\nVersion: 1\n")
    write(f"site/{package}-1.dist-info/entry_points.txt", f"[durable.workflows]\n{entry}\n")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (VERSIONS, ["pay/1", "pay/2"]),
        ("from versions import pay", ["pay/1", "pay/2"]),
        ("from versions import *", ["pay/1", "pay/2"]),
        ("from handing_on import pay", ["pay/1", "pay/2"]),
        ("from unnamed import *", ["a/1", "b/1"]),
        ("from unnamed import other", []),
        (
            "for name in 'ab':\n    @every('1h', name=name)\n    @job(name=name)\n    def sync(): ...",
            ["a/1", "b/1"],
        ),
        ("def make(name):\n    every('1h', name=name)(lambda: None)\nmake('a')\nmake('b')", ["a/1", "b/1"]),
        ("@job(name='mine')\ndef pay(): ...\nfrom versions import *", ["mine/1", "pay/1", "pay/2"]),
        ("from versions import pay\npay = 3", ["pay/1", "pay/2"]),
        ("import versions\nif False:\n    from versions import pay", []),
    ],
)
def test_definition_without_a_name_of_its_own_is_loaded(write, tmp_path, source, expected):
    write("versions.py", VERSIONS)
    write("handing_on.py", "from versions import pay")
    write("unnamed.py", "other = 1\n@job(name='a')\ndef _(): ...\n@job(name='b')\ndef _(): ...")

    assert loaded(tmp_path, write("flows.py", source)) == expected


@pytest.mark.parametrize("source", [JOB.format("tidy") * 2, "from first import *\nfrom second import *"])
def test_two_jobs_of_one_name_are_refused(write, tmp_path, source):
    for name in ("first.py", "second.py"):
        write(name, JOB.format("tidy"))

    with pytest.raises(DefinitionError, match="two workflows are named 'tidy'"):
        loaded(tmp_path, write("flows.py", source))


def test_hidden_hooks_and_alarms_are_loaded_in_the_order_of_their_declaration(write, tmp_path):
    hook = "@middleware\nasync def {}(call, proceed): '{}'\n"
    write("shared.py", hook.format("imported", "second"))
    source = hook.format("_", "first") + "from shared import imported\n" + hook.format("_", "third")
    source += "@lifespan\nasync def _(): yield\n@on_failure\n@workflow\nasync def _(ctx, failure): ...\n_ = 0"
    registry = load([write("flows.py", source)], tmp_path, {})

    assert [each.function.__doc__ for each in registry.middleware] == ["first", "second", "third"]
    assert (len(registry.lifespans), [each.is_alarm for each in registry]) == (1, [True])


def test_schedule_that_a_later_module_puts_on_a_workflow_is_loaded(write, tmp_path):
    first = write("first.py", JOB.format("tidy"))
    second = write("second.py", "from first import tidy\nevery('1h')(tidy)")

    assert list(load([first, second], tmp_path, {}).schedules) == ["tidy"]


@pytest.mark.parametrize(
    ("files", "modules", "says"),
    [
        (["a/flows.py", "b/flows.py"], ["a/flows.py", "b/flows.py"], "b/flows.py is hidden"),
        (["calendar.py"], ["calendar"], "calendar.py is hidden"),
        (["email/__init__.py", "email/flows.py"], ["email.flows"], "'email' is taken"),
        (["site/calendar.py"], ["calendar"], "standard library"),
        (["flows.py", "site/flows.py"], ["flows"], "taken by .*site/flows.py"),
        (["flows.py", "flows/__init__.py"], ["flows"], "flows.py is hidden"),
        (
            ["a/one.py", "a/helpers.py", "b/two.py", "b/helpers.py"],
            ["a/one.py", "b/two.py"],
            "b/helpers.py is",
        ),
    ],
)
def test_hidden_module_is_refused(write, tmp_path, monkeypatch, files, modules, says):
    monkeypatch.chdir(tmp_path)
    for name in files:
        write(name, f"# {name}\n" + "import helpers" * ("a/helpers.py" in files))

    with pytest.raises(DefinitionError, match=says):
        loaded(tmp_path, *modules)


def test_installed_copy_is_taken_only_while_it_is_the_same(write, tmp_path):
    for folder in ("shop", "site/shop"):
        write(f"{folder}/__init__.py")
        write(f"{folder}/flows.py", JOB.format("tidy"))
    assert loaded(tmp_path, "shop.flows") == ["tidy/1"]

    write("shop/flows.py", JOB.format("tidy") + JOB.format("newer"))
    with pytest.raises(DefinitionError, match="older copy"):
        loaded(tmp_path, "shop.flows")


def test_entry_points_of_one_name_are_both_loaded_unless_they_name_one_module(write, tmp_path):
    write("site/billing.py", VERSIONS)
    write("site/mailing.py", JOB.format("mail"))
    install(write, "billing", "main = billing:pay")
    install(write, "mailing", "main = mailing")
    assert {"pay/1", "pay/2", "mail/1"} <= set(loaded(tmp_path))

    install(write, "newsletter", "news = mailing")
    with pytest.raises(DefinitionError, match="mailing and newsletter both name the module 'mailing'"):
        loaded(tmp_path)


def providing(value):
    async def client():
        yield value

    return lifespan(client)


@pytest.mark.parametrize("values", [("a", "b"), ({"client": "a"}, {"client": "b"}), ("a", {"client": "b"})])
def test_lifespans_that_provide_one_resource_are_refused(durable, values):
    with pytest.raises(DefinitionError, match="both provide the resource 'client'"):
        durable.load(*map(providing, values))


def test_lifespans_of_one_name_that_hide_nothing_are_merged(durable):
    @step
    def look() -> dict:
        return current_step().resources

    @workflow
    async def looks(ctx):
        return await ctx.step(look)

    durable.load(*map(providing, [{"a": 1}, None, "mail", None, {"b": 2}]))

    assert durable.run(looks) == {"a": 1, "b": 2, "client": "mail"}


def test_hidden_job_that_a_worker_would_take_for_its_namesake_is_refused(write, tmp_path):
    source = "".join(f"@job(name='{name}', isolate=True)\ndef _(): ...\n" for name in "ab")

    with pytest.raises(DefinitionError, match="step a has isolate=True"):
        loaded(tmp_path, write("flows.py", source))
