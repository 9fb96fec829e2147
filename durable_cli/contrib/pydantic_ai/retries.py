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
from durable_cli.replay.objections import Objection, Objector, objecting

_OR_REDO = "or, to have the work done again, retry with --changed redo"


def guarding_call(
    agent: str, ctx: RunContext[Any], call: ToolCallPart, tool: ToolDefinition
) -> AbstractContextManager[None]:
    """Around all that is done for a tool call, whether the tool is a step or body code."""
    if not (spares := current_spares()):
        return contextlib.nullcontext()
    turn = _Turn.of(agent, ctx, spares, ctx.run_step)
    objectors: list[Objector] = [lambda _: turn.denied(call), lambda _: turn.replaced_agent()]
    if tool.durable is False:
        above = branch_of(_task_path()[:-1])  # the tool's own steps do not show that the run has gone on
        objectors += [
            lambda _: turn.moved_into_body(call),
            lambda name: turn.added_to_call(call, name, above),
        ]
    return objecting(*objectors)


def guarding_step(
    agent: str, operation: calls.DurableOperationId, params: Any
) -> AbstractContextManager[None]:
    if not (spares := current_spares()):
        return contextlib.nullcontext()
    if isinstance(operation, calls.ToolsetCallToolId):
        turn = _Turn.of(agent, params.ctx, spares, params.ctx.run_step)
        branch = branch_of(_task_path())
        return objecting(lambda _: turn.passed_over(params.ctx.tool_call_id, branch))
    if isinstance(operation, calls.ModelRequestId):
        ctx = params.run_context
        last = _Turn.of(agent, ctx, spares, ctx.run_step - 1)
        return objecting(
            lambda _: last.renamed_agent(),
            # An agent that is added before another takes its id too, and may answer once a person has had a look.
            lambda _: None if spares.changed else last.replaced_agent(),
            lambda _: last.lost_result(),
            lambda _: last.lost_denial(params.messages),
        )
    return contextlib.nullcontext()


def _task_path() -> Sequence[int]:
    task = running_core().loop.current_task()
    return task.path if task else ()


@dataclasses.dataclass(frozen=True)
class _Turn:
    """One response of the model, with its tool calls. Each public method is a reason to object."""

    spares: Spares
    agent: str
    agent_run: str | None
    number: int
    # The number of the response's step. Calls with a lower one were made for a response that it has replaced.
    response: int

    @classmethod
    def of(cls, agent: str, ctx: RunContext[Any], spares: Spares, number: int) -> _Turn:
        conversation = conversation_of(ctx)
        return cls(spares, agent, conversation.id, number, conversation.response)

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
        if not (op := self._sequel(branch)):
            return None
        lines = (
            "the run has already gone on without this call, and the code would now make it",
            "restore the rule or the tool as it was, and reload",
            "or, to make the call and ask the model again, retry with --changed redo",
        )
        return Objection(op, lines)

    def added_to_call(self, call: ToolCallPart, name: str, branch: str) -> Objection | None:
        """A tool that is body code leaves no step of its own, so a refusal is told by the work that it would add.

        Work with a recorded name may be the same work, undone or with other arguments. The journal judges that.
        """
        answer = self._answer()
        was_refused = answer and call.tool_call_id in self.spares.refused_before(answer)
        if (self.spares.has(name) and not was_refused) or not (op := self._sequel(branch)):
            return None
        lines = (
            f"the run has gone on from this call of {call.tool_name} without {name}, which the code would now run",
            "restore the rule or the tool as it was, or keep the new step behind ctx.patched, and reload",
            "or, to run it all the same, retry with --changed redo",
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

    def renamed_agent(self) -> Objection | None:
        """The journal would block this too, but its advice is for a step's name."""
        core, agent = running_core(), self.agent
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

    def replaced_agent(self) -> Objection | None:
        """The workflow may still run the other agent elsewhere, and then the journal sees nothing that is gone."""
        # A run begins with its model, or in turn 0 with the calls of the history that it resumes.
        for op, _ in self.spares.calls(self.agent_run, 0) + self.spares.calls(self.agent_run, 1):
            old = op.name.partition(".tool.")[0].removesuffix(".model")
            has_worked = op.may_have_acted if ".tool." in op.name else op.status == State.COMPLETED
            if has_worked and old not in (op.name, self.agent):
                lines = (
                    f"this run of an agent was {old}'s, and {self.agent} might do its work again",
                    f"if {self.agent} takes its place or comes before it, put that edit behind ctx.patched, and reload",
                    f"or, to set aside what {old} has done here, retry with --changed redo",
                )
                return Objection(op, lines)
        return None

    def _answer(self) -> Operation | None:
        """The model's next response."""
        answers = (each.op for each in self._calls(self.number + 1) if each.op.name.endswith(".model"))
        return next((op for op in answers if op.status == State.COMPLETED), None)

    def _sequel(self, branch: str) -> Operation | None:
        """What shows that the model, or else the body, has acted on the outcomes of this response's calls."""
        if (answer := self._answer()) or not 0 < self.response <= self.spares.last_number:
            return answer
        return self.spares.outcome_after(self.response, branch)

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
