"""The pytest fixture."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from durable_cli.testing.engine import TestEngine


@pytest.fixture
def durable() -> Iterator[TestEngine]:
    """A durable engine on a temporary database, with a virtual clock."""
    from durable_cli.testing.engine import TestEngine

    with TestEngine() as engine:
        yield engine
