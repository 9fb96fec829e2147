"""Blocks a retry in which changed code would give a recorded tool call another outcome.

A retry hands the agent the model's recorded answers, and so the same tool calls. If the code no longer makes one that
was made, the model hears that it failed and orders the work again. If it makes one that was refused, that goes against
the refusal.
"""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai import durable_exec as calls
from pydantic_ai.messages import ModelMessage, ModelResponse, ToolCallPart
from pydantic_ai.tools import ToolDefinition

from durable_cli.contrib.pydantic_ai.identity import approval_name, conversation_of
from durable_cli.contrib.pydantic_ai.spares import SpareCall, Spares, current_spares, running_core
from durable_cli.model.records.operations import Operation, State, branch_of
from durable_cli.replay.objections import Objection, objecting

_OR_REDO = "or, to have the work done again, retry with --changed redo"


def guarding_call(
    ctx: RunContext[Any], call: ToolCallPart, tool: ToolDefinition
) -> AbstractContextManager[None]:
    """Around all that is done for a tool call, whether the tool is a step or body code."""
    if not (spares := current_spares()):
        return contextlib.nullcontext()
    turn = _Turn.of(ctx, spares, ctx.run_step)
    if tool.durable is False:
        return objecting(lambda: turn.denied(call), lambda: turn.moved_into_body(call))
    return objecting(lambda: turn.denied(call))


def guarding_step(
    agent: str, operation: calls.DurableOperationId, params: Any
) -> AbstractContextManager[None]:
    if not (spares := current_spares()):
        return contextlib.nullcontext()
    if isinstance(operation, calls.ToolsetCallToolId):
        turn = _Turn.of(params.ctx, spares, params.ctx.run_step)
        task = running_core().loop.current_task()
        branch = branch_of(task.path if task else ())
        return objecting(lambda: turn.passed_over(params.ctx.tool_call_id, branch))
    if isinstance(operation, calls.ModelRequestId):
        ctx = params.run_context
        last = _Turn.of(ctx, spares, ctx.run_step - 1)
        return objecting(
            lambda: last.renamed_agent(agent), last.lost_result, lambda: last.lost_denial(params.messages)
        )
    return contextlib.nullcontext()


@dataclasses.dataclass(frozen=True)
class _Turn:
    """One response of the model, with its tool calls. Each public method is a reason to object."""

    spares: Spares
    agent_run: str | None
    number: int
    # The number of the response's step. Calls with a lower one were made for a response that it has replaced.
    response: int

    @classmethod
    def of(cls, ctx: RunContext[Any], spares: Spares, number: int) -> _Turn:
        conversation = conversation_of(ctx)
        return cls(spares, conversation.id, number, conversation.response)

    def denied(self, call: ToolCallPart) -> Objection | None:
        if not (op := self._denial_of(call)):
            return None
        lines = (
            f"this call of {call.tool_name} was denied, and the code would now make it",
            "to go on with the denial, have the call require approval as it did, and reload",
            f"to set the denial aside, retry with --from {op.number}",
        )
        return Objection(op, lines, yields_to_redo=False)

    def passed_over(self, id: str | None, branch: str) -> Objection | None:
        """Whatever kept the call from being made, the model or the body has acted on that."""
        if any(each.id == id and ".tool." in each.op.name for each in self._calls(self.number)):
            return None
        answers = (each.op for each in self._calls(self.number + 1) if each.op.name.endswith(".model"))
        op = next((op for op in answers if op.status == State.COMPLETED), None)
        if op is None and 0 < self.response <= self.spares.last_number:
            op = self.spares.outcome_after(self.response, branch)
        if op is None:
            return None
        lines = (
            "the run has already gone on without this call, and the code would now make it",
            "restore the rule or the tool as it was, and reload",
            "or, to make the call and ask the model again, retry with --changed redo",
        )
        return Objection(op, lines)

    def moved_into_body(self, call: ToolCallPart) -> Objection | None:
        if not (op := next((each.op for each in self._acted() if each.id == call.tool_call_id), None)):
            return None
        lines = (
            f"{op.name} may have had an effect, and that tool is no longer a step",
            "keep it a step until this run has ended, and reload",
            _OR_REDO,
        )
        return Objection(op, lines)

    def lost_result(self) -> Objection | None:
        if not (acted := self._acted()):
            return None
        lines = (
            f"{acted[0].op.name} may have had an effect, but the model would not be told, and might order it again",
            "keep that tool under its old name, taking the recorded arguments, and reload",
            _OR_REDO,
        )
        return Objection(acted[0].op, lines)

    def lost_denial(self, messages: Sequence[ModelMessage]) -> Objection | None:
        response = next((each for each in reversed(messages) if isinstance(each, ModelResponse)), None)
        for call in response.tool_calls if response else ():
            if op := self._denial_of(call):
                lines = (
                    f"a call of {call.tool_name} was denied, but the model would not be told, and might order it again",
                    "keep that tool under its old name, requiring approval, and reload",
                    "or, to ask the model all the same, retry with --changed redo",
                )
                return Objection(op, lines)
        return None

    def renamed_agent(self, agent: str) -> Objection | None:
        """The journal would block this too, but its advice is for a step's name."""
        core = running_core()
        for op, _ in self._calls(self.number + 1):
            old = op.name.removesuffix(".model")
            if old not in (op.name, agent) and not core.config.registry.reach_of(core.workflow).has_step(
                op.name
            ):
                lines = (
                    f"the workflow no longer seems to run the agent {old}, whose tools may have had an effect",
                    f"if {agent} is its new name, keep the old one with Durability(name={old!r}), and reload",
                    f"if {agent} does other work, retry with --changed redo",
                )
                return Objection(op, lines)
        return None

    def _calls(self, turn: int) -> list[SpareCall]:
        return [each for each in self.spares.calls(self.agent_run, turn) if each.op.number > self.response]

    def _acted(self) -> list[SpareCall]:
        return [
            each for each in self._calls(self.number) if ".tool." in each.op.name and each.op.may_have_acted
        ]

    def _denial_of(self, call: ToolCallPart) -> Operation | None:
        if not self.spares.denials:
            return None
        return self.spares.denial(approval_name(self.agent_run, self.number, call), call.tool_call_id)
