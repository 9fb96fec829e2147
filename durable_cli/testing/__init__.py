"""The test kit: the real engine on a temporary database, with a virtual clock.

pytest imports this package at every start, so the engine is imported only when it is asked for.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from durable_cli.testing.engine import NonDeterminism, TestEngine

__all__ = ["NonDeterminism", "TestEngine"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from durable_cli.testing import engine

    return getattr(engine, name)
