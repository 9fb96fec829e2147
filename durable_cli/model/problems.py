"""What durable itself refuses, each with the cause and the next step."""

from __future__ import annotations

from collections.abc import Iterable


class DurableError(Exception):
    """The operation could not be done. `hint` says what to do next."""

    code: str | None = None
    details: object = None

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\n{self.hint}" if self.hint else self.message


class InputError(DurableError, ValueError):
    """An argument, a file or a setting is wrong."""


class NotFound(InputError, LookupError):
    """No run, workflow, schedule or queue has that name."""


class Conflict(InputError):
    """The id or name is already taken by something different."""


class InvalidValue(InputError):
    """A value does not fit its type, or would not come back from storage as it went in."""

    code = "invalid_value"


class DefinitionError(InputError):
    """Workflow code cannot be loaded, or uses durable in a way that cannot work."""


class NestedWorkflowCall(DefinitionError):
    """`ctx` was used outside its workflow's body."""

    code = "nested_workflow_call"

    def __init__(self) -> None:
        super().__init__(
            "ctx can be used only in the body of its own workflow, not in a step",
            "return what the workflow needs from the step, and make the ctx call in the workflow",
        )


class StoreError(DurableError):
    """The database cannot be opened, read or written."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A suggestion to put after an unknown name, or nothing if no known name is close."""
    from difflib import get_close_matches

    close = get_close_matches(name[:200], list(known), n=1)
    return f"; did you mean {close[0]!r}?" if close else ""
