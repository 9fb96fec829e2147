"""How runs and their operations are put into words, the same in a terminal and on a page."""

from __future__ import annotations

import contextlib
import json
import time
from typing import Any

from durable_cli.model.display.text import count_of
from durable_cli.model.formats.erasure import ERASED
from durable_cli.model.records.inspections import Entry, FanSummary
from durable_cli.model.records.operations import SETTLED, Kind, State
from durable_cli.model.records.runs import (
    BLOCKED_BY_CODE,
    CANCELLED,
    LIVE,
    UNSUCCESSFUL,
    Block,
    Run,
    Status,
    Wait,
)
from durable_cli.model.records.undos import is_by_force
from durable_cli.model.records.webhooks import signal_name
from durable_cli.model.times import SECOND, describe, to_epoch

_WAITS = {
    "timer": "{name}",
    "signal": "signal {name}",
    "request": "request {name}",
    "event": "event {name}",
    "webhook": "a call to its webhook",
    "child": "child {name}",
    "step": "step {name}",
    "retry": "next attempt of {name}",
    "person": "a person, to retry {name}",
    "singleton": "run {name}, which holds its key",
    "execution": "run {name}, which covers it",
    "engine": "the daemon",
}


def local_time(epoch: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(epoch / 1000))


def from_now(epoch: int, now: int, parts: int = 2) -> str:
    gap = abs(epoch - now)
    if gap < SECOND:
        return "now"
    amount = describe(gap // SECOND * SECOND, parts)
    return f"in {amount}" if epoch > now else f"{amount} ago"


def describe_queue(name: str | None, key: str | None) -> str:
    return f"queue {name}, key {key}" if key else f"queue {name}"


def describe_wait(wait: Wait, now: int) -> str:
    if wait.kind == "queue":
        return describe_queue(wait.name, wait.queue_key)
    what = _WAITS.get(wait.kind, wait.kind + " {name}").format(name=wait.name)
    if wait.wake_at is None:
        return what
    due = to_epoch(wait.wake_at)
    verb = "was due" if due <= now - SECOND else "ends" if wait.name == "sleep" else "due"
    return f"{what}, {verb} {from_now(due, now)}"


def describe_run(run: Run[Any], now: int) -> str:
    """In one line: why it stopped, what it waits for, or how it shares its work."""
    if run.covered_by and run.finished_ms:
        return f"covered by {run.covered_by}"
    if run.covers and run.status == Status.COMPLETED:
        return f"covered {count_of(run.covers, 'start')}"
    if error := run.error:
        if run.not_undone:
            return f"{count_of(run.not_undone, 'step')} not undone"
        what = error.code if run.status == Status.BLOCKED else str(error).partition("\n")[0]
        return "" if run.status == Status.CANCELLED else f"{error.step}: {what}" if error.step else f"{what}"
    first, *others = [describe_wait(wait, now) for wait in run.waiting_on[:3]] or [""]
    return f"{first} and more" if len(others) > 1 else "; ".join([first, *others])


def duration_of(run: Run[Any], now: int) -> int | None:
    if run.started_ms is None or (run.finished_ms is None and run.status not in LIVE):
        return None
    return max((run.finished_ms or now) - run.started_ms, 0)


def title_of(entry: Entry) -> str:
    op = entry.op
    if entry.fan:
        return f"{entry.fan.target} × {entry.fan.total:,}"
    if op.kind == Kind.TIMER:
        length = json.loads(op.input).get("ms")
        return op.name if length is None else f"{op.name} {describe(length)}"
    if op.kind == Kind.RECEIVE and op.name.startswith(signal_name("")):
        return "webhook call"
    if op.kind == Kind.CANCEL:
        return "cancel" if op.name == CANCELLED.code else op.name
    if op.kind == Kind.MARK:
        return f"{op.name} {json.loads(op.input) or ''}".strip()
    return op.name if entry.label == "step" else f"{entry.label} {op.name}"


def status_of(entry: Entry, run: Run[Any]) -> str:
    op = entry.op
    if entry.undone:
        return "undone"
    if op.superseded:
        return "replaced"
    if op.kind == Kind.CANCEL:
        return "received"
    if op.turn is None and run.finished_ms:
        return "unused"
    if entry.child:
        return entry.child.run.status
    if fan := entry.fan:
        if run.finished_ms is None and any(state not in SETTLED for state in fan.counts):
            return State.RUNNING
        if fan.undone:
            return "undone" if fan.undone >= fan.counts.get(State.COMPLETED, 0) else "partial"
        if {state for state, count in fan.counts.items() if count} == {State.COMPLETED, State.FAILED}:
            return "partial"
        stopped = (state for state in (State.FAILED, State.CANCELLED) if fan.counts.get(state))
        return next(stopped, State.COMPLETED)
    return "dropped" if op.status == State.CANCELLED and op.error is None else op.status


def span_of(entry: Entry, run: Run[Any], now: int) -> tuple[int, int]:
    """When it began and ended; `now` if it has not."""
    op = entry.op
    start = entry.attempts[0].started_at if entry.attempts else op.started_at
    end = op.ended_at
    if entry.child:
        end = entry.child.run.finished_ms
    elif entry.fan:
        end = None if status_of(entry, run) == State.RUNNING else entry.fan.ended_at or op.ended_at
    elif op.kind == Kind.CANCEL:
        start = end
    start = start or op.asked_at
    return start, max(start, end or (start if op.superseded else run.finished_ms or now))


def describe_fan(fan: FanSummary) -> str:
    order = [
        State.COMPLETED,
        State.FAILED,
        State.CANCELLED,
        State.RUNNING,
        State.RETRYING,
        State.QUEUED,
        State.WAITING,
    ]
    parts = [f"{fan.counts[state]:,} {state}" for state in order if fan.counts.get(state)]
    rest = fan.total - sum(fan.counts.get(state, 0) for state in order)
    parts += [f"{rest:,} not started"] if rest > 0 and not fan.is_spare else []
    return ", ".join(parts) + (f"; {fan.undone:,} undone" if fan.undone else "")


def describe_progress(text: str) -> str:
    done, total, message = json.loads(text).values()
    if isinstance(done, float) and total is None and 0 <= done <= 1:
        done = f"{done:.0%}"
    amount = "" if done is None else f"{done}" if total is None else f"{done} of {total}"
    return ": ".join(filter(None, [amount, message and str(message)]))


def next_commands(run: Run[Any], entries: list[Entry]) -> list[tuple[list[str], str]]:
    """What would move the run: the words after `durable`, and what they would do."""
    retry, error = ["runs", "retry", run.run_id], run.error
    if run.status == Status.BLOCKED and error:
        if isinstance(error.details, dict) and error.details.get("changed_arguments"):
            return [
                ([*retry, "--changed", "keep"], "keep the recorded result, and go on with the new code"),
                ([*retry, "--changed", "redo"], "run the step again with its new arguments"),
            ]
        if isinstance(error.details, dict) and error.details.get("renamed"):
            return [([*retry, "--changed", "redo"], "run the new step, if it does not repeat the old one")]
        if isinstance(error.details, dict) and error.details.get("changed_answer"):
            return [
                ([*retry, "--changed", "redo"], "go by the new rule, though the sender was told otherwise")
            ]
        if isinstance(error.details, dict) and (denial := error.details.get("denied_by")):
            return [([*retry, "--from", str(denial)], "set the denial aside, and let the call be made")]
        if error.code == Block.UNKNOWN_WORKFLOW:
            return [
                (
                    retry,
                    "move it to the newest version; if the workflow was renamed, restore its name with name=",
                )
            ]
        if error.code in BLOCKED_BY_CODE:
            return [(retry, "go on with the code that the daemon has now; or restore the old and restart it")]
        return [(retry, "try again, once the cause is mended")]
    if run.not_undone:
        return [
            (
                [*retry, "--undos"],
                f"try again to undo {count_of(run.not_undone, 'step')}, here or in its children",
            ),
            (
                ["runs", "cancel", run.run_id, "--force"],
                "or, once that is dealt with by hand, stop reporting it",
            ),
        ]
    if run.status in UNSUCCESSFUL:
        go_on = (retry, "go on; steps that are recorded and not undone do not run again")
        if run.input_text == ERASED and not entries:
            return []
        if error and is_by_force(error) and entries:
            return [go_on, ([*retry, "--undos"], "or undo what is still in effect, here and in its children")]
        if run.status == Status.FAILED and error and not error.step and entries:
            return [
                go_on,
                ([*retry, "--from", "STEP"], "or, if a recorded outcome led to this, do that step again"),
            ]
        return [go_on]
    commands = {}
    for wait in run.waiting_on:
        match wait.kind:
            case "signal":
                commands[wait.name] = ["signal", run.run_id, wait.name, "--data", "JSON"], "send the signal"
            case "request":
                commands[wait.name] = ["request", run.run_id, wait.name, "--data", "JSON"], "send the request"
            case "event":
                data = _event_data(wait.name, entries)
                commands[wait.name] = ["publish", wait.name, "--data", data], "publish the event"
            case "retry":
                commands[wait.kind] = retry, "try the step now"
            case "queue":
                commands[wait.kind] = ["queues", "list"], "see whether the queue is full or paused"
                if wait.queue_key:
                    command = ["queues", "keys", wait.name, f"--key={wait.queue_key}"]
                    commands.setdefault("queue key", (command, "see what its key has waiting and running"))
            case "child" | "singleton" | "execution" if wait.name:
                commands.setdefault("run", (["runs", "inspect", wait.name], "see the run that it waits for"))
    if not commands and run.status == Status.SUSPENDED:
        return [(["runs", "cancel", run.run_id], "cancel it; otherwise it goes on by itself")]
    return list(commands.values())[:4]


def _event_data(name: str, entries: list[Entry]) -> str:
    """The fields that the event must have, or else a placeholder."""
    for op in (each.op for each in entries if each.label == "event"):
        with contextlib.suppress(ValueError):  # a summary has long inputs cut short
            if (op.name, op.status) == (name, State.WAITING) and (match := json.loads(op.input).get("match")):
                return json.dumps(match, ensure_ascii=False)
    return "JSON"
