"""The JSON of the answers, for the OpenAPI description. The model's `to_json` methods make it."""

from __future__ import annotations

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from durable_cli.model.records.runs import STATUSES


class Failure(BaseModel):
    type: str
    message: str
    code: str | None
    details: Any


class Wait(BaseModel):
    kind: str
    name: str
    since: datetime
    wake_at: datetime | None
    queue_key: str | None


class ListedRun(BaseModel):
    run_id: str
    workflow: str
    version: int | None
    status: str = Field(json_schema_extra={"enum": list(STATUSES)})
    revision: str
    error: Failure | None
    not_undone: int
    waiting_on: list[Wait]
    tags: list[str]
    parent_id: str | None
    covered_by: str | None
    covers: int | None
    created_at: datetime
    finished_at: datetime | None


class Run(ListedRun):
    input: Any
    output: Any


class Attempt(BaseModel):
    attempt: int
    started_at: datetime | None
    ended_at: datetime | None
    error: Failure


class Step(BaseModel):
    number: int
    kind: str
    name: str
    status: str
    attempts: int
    input: Any
    output: Any
    error: Failure | None
    traceback: str | None
    key: str | None
    queue: str | None
    queue_key: str | None
    role: str | None
    item: int | None
    progress: Any
    undone: bool
    superseded: bool
    asked_at: datetime
    started_at: datetime | None
    ended_at: datetime | None
    wake_at: datetime | None
    failed_attempts: list[Attempt]


class Message(BaseModel):
    kind: str
    name: str
    at: datetime
    data: Any
    status: Literal["unread", "set_aside"]
    problem: str | None


class Inspection(Run):
    traceback: str | None
    location: str | None
    state: dict[str, Any]
    inbox: list[Message]
    steps: list[Step]


class Sent(BaseModel):
    duplicate: bool


class Signalled(Sent):
    status: Literal["taken", "unread", "set_aside"] | None = None
    problem: str | None = None


class Redo(BaseModel):
    run_id: str
    number: int
    kind: str
    name: str
    why: Literal["undone", "repeated", "unfinished", "awaited"]


class RefusedRun(BaseModel):
    run_id: str
    message: str
    hint: str


class Tally(BaseModel):
    matched: int
    done: int
    changed: int
    refused: int
    refusals: list[RefusedRun]


class Pruned(BaseModel):
    deleted: int


class LastRun(BaseModel):
    run_id: str
    status: str | None


class Schedule(BaseModel):
    name: str
    trigger: str
    paused: bool
    next_run: datetime | None
    workflow: str
    data: Any
    declared: bool
    overlap: str
    catch_up: str
    last_run: LastRun | None
    trouble: str | None
    revision: int


class Record(BaseModel):
    at: datetime
    event: str
    slot: datetime | None
    run_id: str | None
    reason: str | None
    status: str | None


class ScheduleWithHistory(Schedule):
    history: list[Record]


class QueuePause(BaseModel):
    name: str
    paused: bool


class Queue(QueuePause):
    concurrency: int | None
    rate: str | None
    waiting: int
    running: int
    key_concurrency: int | None
    key_rate: str | None


class QueueKey(BaseModel):
    key: str | None
    waiting: int
    running: int
    paced_until: datetime | None


class Workflow(BaseModel):
    name: str
    version: int
    summary: str
    source: str
    input_schema: dict[str, Any]
    output_schema: dict[str, Any]


class Finding(BaseModel):
    level: Literal["problem", "warning", "note"]
    message: str
    command: str


class Engine(BaseModel):
    host: str
    pid: int
    state: str
    daemon_pid: int | None
    started_at: str
    last_progress: str
    only: list[str] | None
    changed_files: list[str]
    failed_reload: dict[str, str] | None


class Status(BaseModel):
    healthy: bool
    daemon: dict[str, Any]
    engines: list[Engine]
    database: dict[str, Any]
    runs: dict[str, int]
    oldest_overdue: dict[str, Any] | None
    longest_running_step: dict[str, Any] | None
    queues: list[Queue]
    blocked: list[dict[str, Any]]
    recent_failures: list[dict[str, Any]]
    late_schedules: list[dict[str, Any]]
    not_undone: list[dict[str, Any]]
    unread_signals: list[dict[str, Any]]
    findings: list[Finding]


class Problem(BaseModel):
    message: str
    hint: str | None
    code: str | None = None
    run_id: str | None = None
    may_apply: bool | None = None


class Refusal(BaseModel):
    error: Problem
