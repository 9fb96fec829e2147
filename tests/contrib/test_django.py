"""A Django project with real commands and daemons. The `check_*` files in `site` are its own tests."""

import signal
import sys
import textwrap

import pytest

from tests.support.waiting import wait_for

pytestmark = pytest.mark.sqlite


@pytest.mark.parametrize(
    ("on", "files"),
    [
        ("postgres", ["check_atomic.py", "check_kit.py"]),
        ("sqlite", ["check_kit.py", "check_tasks.py"]),
    ],
)
def test_the_projects_own_tests_pass(site, on, files):
    env = {"APP_DATABASE": ""} if on == "sqlite" else {}
    pytest = [sys.executable, "-m", "pytest"]
    result = site.spawn(
        "--ds=settings", "-q", "--tb=short", "-Werror::pytest.PytestWarning", *files, program=pytest, env=env
    ).wait(110)

    assert result.status == 0, result.stdout + result.stderr


def test_commands_set_django_up_and_find_each_apps_workflows(site):
    site.env["DJANGO_SETTINGS_MODULE"] = "settings"
    early = site.run("start", "book", "--data", '{"title": "a"}', "--wait", status=1)
    site.run("migrate", program=site.manage)

    assert "run: python manage.py migrate" in early.stdout + early.stderr
    assert site.json("start", "count_isolated", "--wait")["output"] == 0
    assert site.json("check")["mistakes"] == []
    site.run("makemigrations", "durable", "--check", program=site.manage)


def test_bad_settings_are_explained(site):
    assert "No module named 'nowhere'" in site.refused("check", env={"DJANGO_SETTINGS_MODULE": "nowhere"})
    site.write("library/workflows.py", "1 / 0")
    assert "workflows.py:1" in site.refused("durable", "check", program=site.manage)


def test_without_djangos_settings_it_is_not_imported(project):
    script = """
        import sys
        from durable_cli import Client
        from durable_cli.authoring.loading import framework_definitions

        Client().start("anything")
        assert framework_definitions() == [] and "django" not in sys.modules
    """
    assert project.run(project.write("app.py", script), program=[sys.executable]).stderr == ""


def test_manage_py_has_the_commands_and_a_daemon_that_deploys(site):
    manage = (*site.manage, "durable")
    site.run("migrate", program=site.manage)
    hint = site.refused("start", "doubel", "--settings", "settings", program=manage)
    assert "manage.py durable --settings=settings workflows" in hint
    assert "DJANGO_SETTINGS_MODULE=settings" in site.run("systemd", "--user", program=manage).stdout
    daemon = site.daemon("--reload", program=manage)

    site.write("library/models.py", (site.folder / "library/models.py").read_text() + "\nEDITION = 2\n")
    daemon.wait_for_log("reloaded")
    daemon.reload()
    enqueue = "from library.errands import count; print(count.enqueue().id)"
    id = site.run("shell", "-c", enqueue, program=site.manage).stdout.split()[-1]

    assert site.output_of(id) == 0
    assert daemon.stop().status == 0


def test_a_burst_keeps_to_a_few_connections_and_dropped_ones_fail_nothing(site, drop_connections):
    site.run("migrate", program=site.manage)
    daemon = site.daemon(env={"DJANGO_SETTINGS_MODULE": "settings"})

    # 61 at most, and the server still counts a few that have just been closed.
    assert 30 <= site.output_of(site.client.start("burst")) <= 75
    assert drop_connections() >= 30
    assert site.output_of(site.client.start("burst"))
    assert "Traceback" not in daemon.log


CALLS_AND_A_KILL = """
    import os, signal
    from django.db import transaction
    from durable_cli import Client
    from library.errands import add
    from library.models import Book
    from library.workflows import listen

    with transaction.atomic():
        transaction.on_commit(lambda: os.kill(os.getpid(), signal.SIGKILL))
        Book.objects.create(title="ordered")
        Client().start(listen, id="order")
        Client().signal("order", "go", "paid")
        print(add.enqueue("receipt").id, flush=True)
"""


@pytest.mark.parametrize(("on", "engine"), [("postgres", "daemon"), ("sqlite", "serve")])
def test_calls_inside_atomic_survive_a_kill_right_after_the_commit(site, on, engine):
    site.env |= {"DJANGO_SETTINGS_MODULE": "settings"} | ({"APP_DATABASE": ""} if on == "sqlite" else {})
    site.run("migrate", program=site.manage)
    script = textwrap.dedent(CALLS_AND_A_KILL)
    killed = site.run("shell", "-c", script, program=site.manage, status=-signal.SIGKILL)
    assert site.client.list() == []

    if engine == "daemon":
        site.daemon()
    else:
        serve = "import signal, durable_cli; durable_cli.serve().start(); signal.pause()"
        site.spawn("shell", "-c", serve, program=site.manage)

    wait_for(lambda: len(site.client.list()) == 2, "the calls")
    assert (site.output_of("order"), site.output_of(killed.stdout.split()[-1])) == ("paid", ["receipt", 1])


REPEATED_START_AND_A_KILL = """
    import os, signal
    from decimal import Decimal
    from django.db import transaction
    from durable_cli import Client, workflow

    @workflow
    async def subscribe(ctx, price: Decimal) -> None: ...

    Client().start(subscribe, Decimal("5"), id="once")
    with transaction.atomic():
        transaction.on_commit(lambda: os.kill(os.getpid(), signal.SIGKILL))
        Client().start(subscribe, Decimal("5.00"), id="once")
        Client().start("listen", id="last")
"""


def test_recovery_takes_a_repeated_start_for_no_conflict(site):
    site.env |= {"DJANGO_SETTINGS_MODULE": "settings", "APP_DATABASE": ""}
    site.run("migrate", program=site.manage)
    script = textwrap.dedent(REPEATED_START_AND_A_KILL)
    site.run("shell", "-c", script, program=site.manage, status=-signal.SIGKILL)
    daemon = site.daemon()
    wait_for(lambda: len(site.client.list()) == 2, "the calls")

    assert "refused" not in daemon.log


def test_a_call_inside_atomic_says_what_it_lacks(site):
    script = "from django.db import transaction\nfrom durable_cli import Client\n"
    script += "with transaction.atomic(): Client().start('anything')"
    unmigrated = site.run("shell", "-c", script, program=site.manage, status=1)
    assert "no table durable_outbox" in unmigrated.stderr and site.client.list() == []

    site.write("settings.py", (site.folder / "settings.py").read_text() + "INSTALLED_APPS = []\n")
    without_the_app = site.run("shell", "-c", script, program=site.manage)

    assert "to INSTALLED_APPS" in without_the_app.stderr and len(site.client.list()) == 1
