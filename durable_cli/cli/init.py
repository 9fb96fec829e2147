"""`durable init`."""

from __future__ import annotations

import importlib.util
import keyword
import re
import shlex
import string
from pathlib import Path
from typing import Annotated

import typer

from durable_cli.cli.app import command
from durable_cli.cli.place import Place
from durable_cli.model.problems import DurableError

_STARTER = Path(__file__).with_name("starter")


@command
def init(place: Place, folder: Annotated[str, typer.Argument(metavar="[FOLDER]")] = ".") -> None:
    """Write a small project with one workflow and one test. No file is overwritten."""
    root = Path(folder)
    package = _package_name(root.resolve())
    files = {
        "pyproject.toml": _filled("pyproject.toml", package),
        "durable.toml": _filled("durable.toml", package),
        f"{package}/__init__.py": "",
        f"{package}/workflows.py": _filled("workflows.py", package),
        "tests/test_workflows.py": _filled("test_workflows.py", package),
        ".gitignore": ".durable/\n__pycache__/\n",
    }
    written = [name for name, content in files.items() if _write_new(root / name, content)]
    kept = [name for name in files if name not in written]
    if place.json:
        place.out.json({"package": package, "written": written, "kept": kept})
        return
    place.out.line("\n".join(f"{'wrote' if name in written else 'kept '} {root / name}" for name in files))
    steps = [f"cd {shlex.quote(folder)}"] * (root != Path()) + [
        "durable start welcome --wait",
        "python -m pytest",
    ]
    place.out.remark("\nnext:" + "".join(f"\n  {step}" for step in steps))


def _package_name(root: Path) -> str:
    """After the folder, unless Python would import something else under that name."""
    name = re.sub(r"[^a-z0-9]+", "_", root.name.lower()).strip("_")
    if not name.isidentifier() or keyword.iskeyword(name) or name in ("tests", "durable"):
        return f"app_{name}".strip("_")
    spec = importlib.util.find_spec(name)
    is_taken = spec is not None and not Path(spec.origin or root).resolve().is_relative_to(root)
    return f"{name}_app" if is_taken else name


def _filled(name: str, package: str) -> str:
    return string.Template((_STARTER / f"{name}.in").read_text(encoding="utf-8")).substitute(package=package)


def _write_new(path: Path, content: str) -> bool:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(content)
    except OSError as error:
        if isinstance(error, FileExistsError) and path.parent.is_dir():
            return False
        raise DurableError(f"cannot write {path}: {error.strerror}", "choose another folder") from None
    return True
