"""The pytest fixture."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from durable_cli.testing.engine import TestEngine


@pytest.fixture
def durable(_durable_engine: TestEngine) -> TestEngine:
    """A durable engine on a temporary database, with a virtual clock."""
    return _durable_engine


@pytest.fixture
def _durable_engine() -> Iterator[TestEngine]:
    from durable_cli.testing.engine import TestEngine

    with TestEngine() as engine:
        yield engine


@pytest.fixture(autouse=True)
def _durable_comes_first(request: pytest.FixtureRequest) -> None:
    """So that a `Client()` in the test's other fixtures finds the test's database, whatever their order."""
    if "_durable_engine" in request.fixturenames:
        request.getfixturevalue("_durable_engine")
