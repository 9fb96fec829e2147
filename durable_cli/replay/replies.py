"""`ctx.wait_for_request`: a wait like that for a signal, whose outcome also says which message to reply to."""

from __future__ import annotations

import asyncio
from typing import Any

from durable_cli.model.formats.envelopes import members
from durable_cli.model.problems import DefinitionError, NestedWorkflowCall
from durable_cli.model.records.failures import ErrorInfo, storable
from durable_cli.model.records.messages import Mail, Message
from durable_cli.model.records.operations import FOR_REQUEST
from durable_cli.model.records.requests import ANSWERED, IN_HANDLER, ONCE_ANSWERED, REFUSED, Reply
from durable_cli.model.values import codec_for, encode_exactly
from durable_cli.replay import blocks
from durable_cli.replay.core import RunCore
from durable_cli.replay.requests import ReceiveRequest


class RequestWait(ReceiveRequest):
    takes = Mail.REQUEST

    def __init__(self, core: RunCore, name: str, hint: Any, reply_hint: Any) -> None:
        super().__init__(name, codec_for(hint, f"the type of request {name}"))
        self.input = FOR_REQUEST
        self.core = core
        self.reply_hint = reply_hint

    def decode(self, output: str) -> OpenRequest:
        stored = members(output)
        return OpenRequest(self, int(stored["message"]), self.codec.decode(stored["data"]))

    def outcome_of(self, message: Message, text: str, value: Any) -> tuple[str, OpenRequest]:
        return f'{{"message":{message.id},"data":{text}}}', OpenRequest(self, message.id, value)


class OpenRequest:
    """Implements `ReceivedRequest`."""

    def __init__(self, wait: RequestWait, message: int, data: Any) -> None:
        self._core, self._name, self._hint = wait.core, wait.name, wait.reply_hint
        self._wait = wait
        self._message = message
        self._is_answered = False
        self.data = data

    def __repr__(self) -> str:
        return f"<request {self._name}>"

    def reply(self, value: Any = None) -> None:
        label, limit = f"the reply to request {self._name}", self._core.config.max_value_size
        if self._hint is Any:
            self._answer(ANSWERED, encode_exactly(value, limit, label))
        else:
            self._answer(ANSWERED, codec_for(self._hint, label).store(value, limit)[0])

    def refuse(self, message: str, code: str | None = None) -> None:
        error = ErrorInfo("Refused", storable(str(message)), None if code is None else storable(str(code)))
        self._answer(REFUSED, error.dumps())

    def _record(self, state: str) -> None:
        """Its sender keeps the first answer, so a run must not go on as if it had given the other."""
        core, op = self._core, self._wait.op
        earlier = op.answer or state
        if core.in_history and earlier.startswith(state):
            return
        is_handling = core.loop.handled_exception() is not None
        # An error may be dealt with on one try and not on the next.
        may_change = IN_HANDLER in earlier or is_handling or core.is_cancelled or core.journal.scope.changed
        if core.in_history or not (earlier.startswith(state) or may_change):
            error = blocks.changed_answer_error(
                op, state == REFUSED, core.location(), is_retry=not core.in_history
            )
            core.halt(error)
            return
        op.answer = (
            state + IN_HANDLER * is_handling + ONCE_ANSWERED * (state == REFUSED and ANSWERED in earlier)
        )
        core.changed.append(op)

    def _answer(self, state: str, text: str) -> None:
        if asyncio._get_running_loop() is not self._core.loop:
            raise NestedWorkflowCall
        if self._is_answered:
            raise DefinitionError(f"request {self._name} has had its reply", "reply to it or refuse it once")
        self._is_answered = True
        self._record(state)
        self._core.say(Reply(self._core.run.seq, self._message, state, text))
