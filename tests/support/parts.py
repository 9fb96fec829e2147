"""Real programs that some tests need."""

import os
import shutil
from typing import NoReturn

import pytest


def require(program: str) -> str:
    """The program's path."""
    return shutil.which(program) or missing(f"{program} is not installed")


def missing(reason: str) -> NoReturn:
    """Skip the test; or fail it with REQUIRE_REAL_PARTS=1, so that CI cannot pass by skipping."""
    if os.environ.get("REQUIRE_REAL_PARTS") == "1":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)
