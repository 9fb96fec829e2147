"""An agent that is run inside a step. Its calls are part of that step, and have no keys or options of their own."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any, NoReturn, cast

from pydantic_ai.tools import ToolDefinition

from durable_cli.authoring.current import CURRENT_STEP, CurrentStep
from durable_cli.authoring.steps import StepOptions
from durable_cli.contrib.pydantic_ai import options
from durable_cli.model.problems import DefinitionError

_OF_ONE_STEP = {
    "key": "share that step's idempotency key with the agent's other calls",
    "checkpoint": "share that step's checkpoint with the agent's other calls",
    "last_checkpoint": "share that step's checkpoint with the agent's other calls",
}


@dataclasses.dataclass(frozen=True)
class Nesting:
    """Refuses the calls that would lose what their agent relies on."""

    agent: str
    step: CurrentStep
    # Whether the step is a call of another agent, and so not one that its author wrote as a unit of work.
    is_delegated: bool
    is_repeatable: bool

    def check_model(self, declared: StepOptions) -> None:
        self._check_options("the model", declared)

    @contextlib.contextmanager
    def calling(self, tool: ToolDefinition, for_all_tools: StepOptions) -> Iterator[None]:
        if tool.durable is False:  # it would be no step in a body either
            yield
            return
        what = f"tool {tool.name}"
        self._check_options(what, for_all_tools | options.of_tool(tool))
        if self.is_delegated and not self.is_repeatable:
            loss = "have no idempotency key of its own, and be called again whenever that step is repeated"
            self.refuse(what, loss, unless_repeatable=True)
        token = CURRENT_STEP.set(cast(CurrentStep, _SharedStep(self, what)))
        try:
            yield
        finally:
            CURRENT_STEP.reset(token)

    def refuse(self, what: str, loss: str, *, unless_repeatable: bool = False) -> NoReturn:
        hint = (
            "make the delegating tool body code, as an async def with Tool(..., durable=False)"
            if self.is_delegated
            else "run the agent in the workflow's body"
        )
        if unless_repeatable:
            hint += f"\nor, if {self.agent} changes nothing and needs no options, give it Durability(repeatable=True)"
        raise DefinitionError(
            f"{what} of agent {self.agent} would run inside step {self.step.name}, where it would {loss}",
            hint,
        )

    def _check_options(self, what: str, declared: StepOptions) -> None:
        lost = [option for option, value in declared.items() if value is not None and value is not False]
        is_once = "at_most_once" in lost
        if is_once or (lost and not self.is_repeatable):
            self.refuse(what, f"lose its {', '.join(lost)}", unless_repeatable=not is_once)


class _SharedStep:
    """What `current_step()` gives such a tool: the step around it, less what no two calls can share."""

    def __init__(self, nesting: Nesting, what: str) -> None:
        self._nesting, self._what = nesting, what

    def __getattr__(self, name: str) -> Any:
        if name in _OF_ONE_STEP:
            self._nesting.refuse(self._what, _OF_ONE_STEP[name])
        return getattr(self._nesting.step, name)
