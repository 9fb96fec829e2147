"""Tells the search of a workflow's code which steps an agent can make, so that a retry notices those that are gone."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any

from pydantic_ai.agent import AbstractAgent
from pydantic_ai.exceptions import UserError
from pydantic_ai.toolsets import AbstractToolset, FunctionToolset

from durable_cli.authoring.reach import LIBRARY_OBJECTS, MadeSteps
from durable_cli.contrib.pydantic_ai.capability import Durability


@dataclasses.dataclass(frozen=True)
class _AgentsSteps(MadeSteps):
    agent: str
    # None if some are known only as it runs.
    tools: frozenset[str] | None

    def has(self, name: str) -> bool:
        tool = name.removeprefix(f"{self.agent}.tool.")
        return name.startswith(f"{self.agent}.") and (
            tool == name or self.tools is None or tool in self.tools
        )


def _parts_of_agent(agent: AbstractAgent[Any, Any]) -> Iterator[object]:
    leaves: list[AbstractToolset[Any]] = []
    for toolset in agent.toolsets:
        toolset.apply(leaves.append)
    known = [leaf for leaf in leaves if isinstance(leaf, FunctionToolset)]
    tools = {name: tool for leaf in known for name, tool in leaf.tools.items()}
    in_body = {name: tool.function for name, tool in tools.items() if tool.tool_def.durable is False}
    yield from in_body.values()
    with contextlib.suppress(UserError):  # for its run to raise
        durability = Durability.from_agent(agent)
        if name := durability.name if durability else agent.name:
            yield _AgentsSteps(name, frozenset(tools.keys() - in_body) if known == leaves else None)


def _parts_of_capability(durability: Durability) -> Iterator[object]:
    """For one that is given to a single run."""
    if durability.name and durability.agent is None:
        yield _AgentsSteps(durability.name, None)


def make_agents_searchable() -> None:
    LIBRARY_OBJECTS.update({AbstractAgent: _parts_of_agent, Durability: _parts_of_capability})
