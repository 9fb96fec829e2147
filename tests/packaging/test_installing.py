"""The product, installed as users install it, runs the checkout far from this source tree."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.parts import require
from tests.support.project import CHECKOUT, Project

pytestmark = pytest.mark.timeout(600)

SHIPPED = ("pyproject.toml", "README.md", ".gitignore", "durable_cli", "workflows_example")


def run(*command: object, folder: Path | None = None) -> None:
    """With this user's own environment, which says where packages come from."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "PYTHONPATH"))}
    result = subprocess.run(list(map(str, command)), cwd=folder, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def pip() -> list[str]:
    return [sys.executable, "-m", "pip"] if importlib.util.find_spec("pip") else [require("pip")]


@pytest.fixture
def source(tmp_path: Path) -> Path:
    """A copy of the working tree, so that what is not committed yet is tested too."""
    copy = tmp_path / "source"
    copy.mkdir()
    for each in [*(CHECKOUT / name for name in SHIPPED), *CHECKOUT.glob("LICENSE*")]:
        if each.is_dir():
            shutil.copytree(each, copy / each.name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(each, copy)
    return copy


def install_and_check_out(project: Project, source: Path, *requirements: object) -> None:
    environment = source.with_name("environment")
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    run(*pip(), "--python", environment, "install", "--no-compile", *requirements, folder=project.home)
    shutil.copy(source / "workflows_example/order.json", project.folder)
    shutil.rmtree(source)
    del project.env["PYTHONPATH"]

    durable = [environment / "bin/durable"]
    assert (
        project.run("start", "checkout", "--input", "order.json", "--wait", program=durable).json["paid"]
        == "54.90"
    )
    assert "checkout" in project.run("runs", "list", program=durable).stdout
    assert list(environment.glob("lib/*/site-packages/durable_cli/py.typed"))


def test_a_wheel_runs_the_checkout(project: Project, source: Path) -> None:
    wheels = source.with_name("wheels")
    run(*pip(), "wheel", "--no-deps", "--wheel-dir", wheels, source, source / "workflows_example")

    install_and_check_out(project, source, *wheels.glob("*.whl"))


def test_a_git_url_runs_the_checkout(project: Project, source: Path) -> None:
    git = [
        require("git"),
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.com",
        "-c",
        "commit.gpgsign=false",
    ]
    for command in (["init"], ["add", "."], ["commit", "--no-verify", "-m", "Everything"]):
        run(*git, *command, folder=source)
    url = f"git+{source.as_uri()}"

    install_and_check_out(project, source, url, f"{url}#subdirectory=workflows_example")
