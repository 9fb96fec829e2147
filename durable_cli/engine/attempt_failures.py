"""What an attempt's exception or time-out means for its step."""

from __future__ import annotations

from typing import NamedTuple

from durable_cli.engine.workers import UnloadableStep, recorded_form
from durable_cli.model.problems import DefinitionError, InvalidValue
from durable_cli.model.records.failures import ErrorInfo, is_a, notes_of, storable, wait_asked_by
from durable_cli.model.times import describe


class AttemptFailure(NamedTuple):
    error: ErrorInfo
    # Trying again cannot help.
    final: bool = False
    retry_after: int | None = None
    # The step's own code never began, since a worker could not load it as it is on disk.
    is_unloadable: bool = False


def timeout_failure(step: str, timeout: int, error: BaseException | None) -> AttemptFailure:
    """`error` is what the attempt raised as it was cut short, which says where it stood."""
    message = f"the attempt took longer than its time-out of {describe(timeout)}"
    where = None if error is None else ErrorInfo.capture(error).traceback
    message = storable("\n".join([message, *notes_of(error)]).rstrip())
    return AttemptFailure(ErrorInfo("TimeoutError", message, "timeout", None, step, where))


def failure_of(step: str, error: BaseException) -> AttemptFailure:
    if (millis := wait_asked_by(error)) is not None:
        asked = ErrorInfo("RetryAfter", f"asked to wait {describe(millis)}", "retry_after")
        return AttemptFailure(asked, retry_after=millis)
    info = recorded_form(error) or ErrorInfo.capture(error, step)
    if is_a(error, UnloadableStep):
        return AttemptFailure(info, is_unloadable=True)
    return AttemptFailure(info, final=info.fatal or is_a(error, DefinitionError, InvalidValue))
