"""Slows every sync of a trial and its children, through the library in `slow_sync.c`."""

import os
import shutil
import subprocess
from pathlib import Path

from benchmarks.harness.machine import synced_commit_rate

DELAY_MS = 5
SOURCE = Path(__file__).with_suffix(".c")
LIBRARY = "slow_sync.so"


def why_absent() -> str | None:
    return None if shutil.which("cc") else "slowing a sync needs a C compiler, and cc is not on PATH"


def environment(folder: Path) -> dict[str, str]:
    library = folder / LIBRARY
    if not library.exists():
        subprocess.run(
            ["cc", "-shared", "-fPIC", f"-DDELAY_MS={DELAY_MS}", "-o", library, SOURCE], check=True
        )
    return {"LD_PRELOAD": str(library)}


def check_if_preloaded() -> None:
    """The loader only warns of a library that it cannot load, and the trial would go on at full speed."""
    if os.environ.get("LD_PRELOAD", "").endswith(LIBRARY) and synced_commit_rate(0.05) > 1000 / DELAY_MS:
        raise RuntimeError(f"{LIBRARY} does not slow SQLite's syncs here")
