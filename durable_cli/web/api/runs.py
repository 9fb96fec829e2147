"""Starting, reading and steering runs."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import secrets
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from durable_cli.actions.expect import expect_no_run, expect_run
from durable_cli.actions.find import find_run
from durable_cli.actions.foresee import foresee_retry
from durable_cli.client.arguments import StartOptions
from durable_cli.client.async_client import sleep_through
from durable_cli.client.client import Client
from durable_cli.client.group_start import Start
from durable_cli.client.signals import SentSignal
from durable_cli.model.names import check_name
from durable_cli.model.problems import DurableError
from durable_cli.model.records.runs import Run, Status
from durable_cli.model.times import MINUTE, to_millis
from durable_cli.web.api import shapes
from durable_cli.web.api.acts import Act
from durable_cli.web.api.endpoints import Page, endpoint
from durable_cli.web.fields import Duration, Fields, Time
from durable_cli.web.queries import RetryChoices, RunQuery, StepQuery
from durable_cli.web.site import Site


def _bounded(wait: Any) -> Any:
    if to_millis(wait) > 5 * MINUTE:
        raise ValueError("at most 5m; ask again to wait longer")
    return wait


Wait = Annotated[Duration, AfterValidator(_bounded)]


class _Starting(Fields):
    workflow: str
    start_at: Time | None = None
    delay: Duration | None = None
    tags: list[str] = Field(default_factory=list)
    priority: int = 0
    """Higher goes first."""
    if_ended: Literal["keep", "new"] = "keep"
    """With `new`, an id whose run has ended is used afresh."""

    def options(self) -> StartOptions:
        return {
            "start_at": self.start_at,
            "delay": self.delay,
            "tags": self.tags,
            "priority": self.priority,
            "if_ended": self.if_ended,
        }


class NewRun(_Starting):
    input: Any = None
    id: str | None = None
    """The same id again returns the existing run, so a request that has one is safe to repeat."""
    expect: Literal["new"] | None = None
    """With `new`, an id that is taken is refused."""
    wait: Wait | None = None
    """Answer once the run has ended or is blocked, or after this long. At most 5 minutes."""


class NewRuns(_Starting):
    inputs: list[Any]


class Signal(Fields):
    name: str
    data: Any = None
    key: str | None = None
    """A repeated key is delivered once."""


class _Expecting(Fields):
    expect: str | None = None
    """A status, or the run's `revision`. Nothing is changed unless the run still has it."""


class SignalRun(_Expecting, Signal):
    wait: Wait | None = None
    """Answer once the run has taken it or set it aside, or after this long, and say which."""


class SignalWithStart(_Starting, Signal):
    input: Any = None


class RetryRun(_Expecting, RetryChoices):
    pass


class CancelRun(_Expecting):
    force: bool = False
    """End it at once, with no clean-up and no undos."""


class Patience(Fields):
    timeout: Wait = "30s"
    """At most 5 minutes."""


class Prune(Fields):
    older_than: Duration
    status: list[str] = Field(default_factory=list)
    workflow: str | None = None


@endpoint("POST", "/runs", shapes.Run, 201, creates=True)
async def start_run(site: Site, act: Act, given: NewRun) -> object:
    """Start a run. It is on disk when this answers."""

    def start(client: Client) -> Run[Any]:
        if given.expect and given.id:
            client.session.read(expect_no_run, check_name(given.id, "id"))
        return client.start(given.workflow, given.input, given.id, **given.options())

    wanted = Start(given.workflow, given.input, given.id, given.options())
    shared = None if act.needs_transaction else await site.write(wanted, is_large=act.is_large)
    run = shared if shared else await act.briefly(start)
    if given.wait is not None:
        with contextlib.suppress(DurableError):  # it has started, and an error would have it started again
            return await _once_at_rest(site, run.run_id, given.wait)
    return run


@endpoint("POST", "/batches", list[shapes.Run], 201, creates=True)
def start_runs(client: Client, given: NewRuns) -> object:
    """Start a run for each input, all or none."""
    return client.start_many(given.workflow, given.inputs, **given.options())


@endpoint("GET", "/runs", list[shapes.ListedRun])
def list_runs(site: Site, given: RunQuery) -> Page:
    """List runs, newest first, without their payloads."""
    found, before = given.read(site.client)
    return Page(found, "before", before)


@endpoint("GET", "/runs/{id}", shapes.Inspection)
def inspect_run(site: Site, id: str, given: StepQuery) -> Page:
    """Get a run with its state and a page of its steps."""
    inspection, after = given.read(site.client, id)
    return Page(inspection.to_json(), "after", after)


@endpoint("GET", "/runs/{id}/wait", shapes.Run)
async def wait_for_run(site: Site, id: str, given: Patience) -> object:
    """Get a run once it has ended or is blocked, or as it stands at the time-out."""
    return await _once_at_rest(site, id, given.timeout)


async def _once_at_rest(site: Site, id: str, timeout: Any) -> object:
    with contextlib.suppress(TimeoutError):
        return await site.at_rest(id, timeout)
    return await asyncio.to_thread(lambda: site.client.get(id).to_json())


async def _unless_stopping(site: Site, pauses: Iterator[float]) -> None:
    await sleep_through(itertools.takewhile(lambda _: not site.is_stopping(), pauses))


@endpoint("GET", "/runs/{id}/retry", list[shapes.Redo])
def preview_retry(site: Site, id: str, given: RetryChoices) -> object:
    """List what a retry would do again, in the run and its children. Nothing is changed."""
    found = site.session.read(lambda tx: foresee_retry(tx, find_run(tx, id), given.options))
    return [each._asdict() for each in found]


@endpoint("POST", "/runs/{id}/retry", shapes.Run)
def retry_run(client: Client, id: str, given: RetryRun) -> object:
    """Let a failed, cancelled or blocked run go on, or end a step's back-off now."""
    client.session.read(expect_run, id, given.expect, with_family=True)
    return client.retry(id, **given.model_dump(exclude={"expect"}))


@endpoint("POST", "/runs/{id}/cancel", shapes.Run)
def cancel_run(client: Client, id: str, given: CancelRun) -> object:
    """Cancel a run and its children. One that has ended stays as it is."""
    client.session.read(expect_run, id, given.expect)
    writes_off = given.force and client.get(id).not_undone
    run: Run[object] = client.cancel(id, force=given.force)
    if run.status in (Status.COMPLETED, Status.FAILED) and not writes_off:
        raise DurableError(f"run {id} had ended already, and stays {run.status}")
    return run


@endpoint("POST", "/runs/{id}/signal", shapes.Signalled)
async def signal_run(site: Site, act: Act, id: str, given: SignalRun) -> object:
    """Send a signal to a run that has not ended."""
    key = given.key
    if key is None and given.wait is not None:  # by which it is found again
        key = act.key.key if act.key else secrets.token_hex(16)

    def send(client: Client) -> dict[str, object]:
        client.session.read(expect_run, id, given.expect)
        return {"duplicate": not client.signal(id, given.name, given.data, key)}

    sent = await act.briefly(send)
    if key is None or given.wait is None:
        return sent
    signal = SentSignal(site.session, id, given.name, key)
    await _unless_stopping(site, signal.pauses(given.wait))
    return sent | {"status": signal.status, "problem": signal.problem}


@endpoint("POST", "/runs/{id}/signal-with-start", shapes.Run, creates=True)
async def signal_with_start(act: Act, id: str, given: SignalWithStart) -> object:
    """Send a signal to a run, starting it first if there is none."""
    signal = given.name, given.data, given.key
    return await act.briefly(
        lambda client: client.start_and_signal(given.workflow, given.input, id, signal, given.options())[0]
    )


@endpoint("POST", "/events", shapes.Sent, creates=True)
async def publish_event(act: Act, given: Signal) -> object:
    """Publish an event to every run that waits for it, or will."""
    return await act.briefly(
        lambda client: {"duplicate": not client.publish(given.name, given.data, given.key)}
    )


@endpoint("POST", "/prune", shapes.Pruned)
def prune_runs(site: Site, given: Prune) -> object:
    """Delete the runs that ended that long ago, each with its children."""
    return {"deleted": site.client.prune(given.older_than, status=given.status, workflow=given.workflow)}
