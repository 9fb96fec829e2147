"""What a body asks for. Each request is bound to one operation of the journal at the end of its turn."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from durable_cli.model.formats.documents import compact
from durable_cli.model.formats.envelopes import members
from durable_cli.model.records.events import Shape, event_topic
from durable_cli.model.records.messages import Mail, Message
from durable_cli.model.records.operations import Kind, Operation
from durable_cli.replay.objections import Objector

if TYPE_CHECKING:
    from durable_cli.authoring.steps import Step
    from durable_cli.authoring.workflows import Workflow
    from durable_cli.model.values import Codec
    from durable_cli.model.values.schemas import Skip
    from durable_cli.model.values.signatures import Call

UNDECODED: Any = object()


class Waiter(Protocol):
    def succeed(self, source: Any, value: Any) -> None: ...

    def fail(self, source: Any, error: BaseException) -> None: ...


class Owner(Protocol):
    def abandon(self, request: Request) -> None: ...


class HasOperation(Protocol):
    @property
    def op(self) -> Operation: ...


class Request:
    kind: ClassVar[str]
    name: str
    input: str
    # Set when it is asked, and when it is bound.
    owner: Owner
    op: Operation

    waiter: Waiter | None = None
    role: str | None = None
    # The fan that it is an item of, or the step that it undoes.
    parent: HasOperation | None = None
    item: int | None = None
    branch = ""
    # Only where there are spares.
    objectors: tuple[Objector, ...] = ()
    # The turn in which the body stopped wanting the outcome.
    abandoned_in: int | None = None
    # A wait just ends when it is abandoned. Work that may have had an effect stays open until it settles.
    must_settle = False
    # The decoded outcome, where whoever stored it has one at hand.
    value: Any = UNDECODED

    def abandon(self) -> None:
        self.owner.abandon(self)

    def fits(self, recorded: str) -> bool:
        """Whether an operation of the same kind and name, recorded with other text, is this request."""
        return False

    def decode(self, output: str) -> Any:
        return json.loads(output)


class StepRequest(Request):
    kind = Kind.STEP
    must_settle = True
    # Whether an attempt that is running when the step is abandoned is cut short.
    interrupt = False
    # Worked out when the engine takes it up.
    queue_key = ""

    def __init__(
        self,
        step: Step[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        limit: int,
        skip: Skip | None = None,
        copies: bool = False,
    ) -> None:
        self.step = step
        self.name = step.name
        self._call: Call | Callable[[], Call] | None
        self.input, self._call = step.signature.prepare(args, kwargs, limit, skip, copies)

    def load_call(self) -> None:
        """Do the work of the next `take_call` now."""
        self._call = self.take_call()

    def take_call(self) -> Call:
        """Arguments that nothing else holds, so that one attempt's changes cannot reach the next."""
        call, self._call = self._call, None
        if type(call) is tuple:
            return call
        return call() if callable(call) else self.step.signature.decode(self.input)

    def fits(self, recorded: str) -> bool:
        return self.step.signature.same(recorded, self.input)

    def decode(self, output: str) -> Any:
        return self.step.signature.result.decode(output)


class TimerRequest(Request):
    kind = Kind.TIMER

    def __init__(self, name: str, *, millis: int = 0, until: int | None = None) -> None:
        self.name = name
        self.millis = millis
        self.until = until
        self.input = f'{{"ms":{millis}}}' if until is None else f'{{"until":{until}}}'

    def fits(self, recorded: str) -> bool:
        return True  # the stored deadline wins

    def decode(self, output: str) -> None:
        return None


class SpawnRequest(Request):
    """Its outcome is the child's run id."""

    kind = Kind.SPAWN
    must_settle = True

    def __init__(
        self, workflow: Workflow[Any, Any], input: str, id: str | None, detach: bool, given: Any = None
    ) -> None:
        """A body that has `given` plain data has never seen the defaults that were filled in."""
        self._given = given
        self.workflow = workflow
        self.name = workflow.name
        self.child_input = input
        self.child_id = id
        self.detach = detach
        self.input = f'{{"id":{"null" if id is None else compact(id)},"input":{input}}}'

    def fits(self, recorded: str) -> bool:
        stored = members(recorded)
        # A handler's input holds a traceback, whose line numbers move with any edit.
        return json.loads(stored["id"]) == self.child_id and (
            self.role is not None or self.same_input(stored["input"], self.child_input)
        )

    def same_input(self, earlier: str, text: str) -> bool:
        return self.workflow.input_codec.same(earlier, text, given=self._given)


class JoinRequest(Request):
    kind = Kind.JOIN

    def __init__(self, workflow: Workflow[Any, Any], child_id: str, *, cancels_child: bool) -> None:
        self.workflow = workflow
        self.name = workflow.name
        self.child_id = child_id
        self.input = compact(child_id)
        self.must_settle = cancels_child

    def decode(self, output: str) -> Any:
        return self.workflow.decode_output(output)


class ReceiveRequest(Request):
    """A wait for a signal, or with `match`, for an event."""

    kind = Kind.RECEIVE
    # The kind of message that it takes, unless it has a topic.
    takes: ClassVar[str] = Mail.SIGNAL

    def __init__(
        self, name: str, codec: Codec, match: dict[str, Any] | None = None, shape: Shape | None = None
    ) -> None:
        self.name = name
        self.codec = codec
        self.shape = shape or []
        self.topic = None if match is None else event_topic(name, self.shape, match)
        self.input = "null" if match is None else json.dumps({"match": match}, sort_keys=True)

    def fits(self, recorded: str) -> bool:
        return recorded == self.input or (recorded.startswith("{") and self.topic is not None)

    def decode(self, output: str) -> Any:
        return self.codec.decode(output)

    def outcome_of(self, message: Message, text: str, value: Any) -> tuple[str, Any]:
        """The output to record and the value to hand over, for a message whose data has been checked."""
        return text, value


class MarkRequest(Request):
    """A fact for the journal. It has no outcome to wait for."""

    kind = Kind.MARK

    def __init__(self, name: str, input: str) -> None:
        self.name = name
        self.input = input
