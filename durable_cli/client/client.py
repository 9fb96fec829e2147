"""`Client`: starts, watches and steers runs from any process, whether or not the daemon is up."""

from __future__ import annotations

import builtins
import itertools
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack, overload

from durable_cli.actions.find import find_own, find_run
from durable_cli.actions.inspect import inspect
from durable_cli.actions.retrying.plans import RetryOptions
from durable_cli.authoring.messages import Request, Signal
from durable_cli.client.arguments import Filters, StartOptions, id_of, run_filter
from durable_cli.client.bulk import Steering, Tally, steer_matching
from durable_cli.client.calls import CancelRun, Publish, RetryRun, SendSignal
from durable_cli.client.framework import Write, about_runs
from durable_cli.client.health import read_health
from durable_cli.client.link import Link
from durable_cli.client.messages import checked_message, message_text
from durable_cli.client.pruning import carry_out, plan_prune
from durable_cli.client.queues import Queues
from durable_cli.client.reading import current, output_of
from durable_cli.client.requests import PendingRequest
from durable_cli.client.schedules import Schedules
from durable_cli.client.session import Session
from durable_cli.client.starting import start_runs
from durable_cli.model.locations import ServerUrl
from durable_cli.model.names import check_choice, check_count
from durable_cli.model.records.health import Health
from durable_cli.model.records.inspections import Inspection
from durable_cli.model.records.runs import Run
from durable_cli.model.records.streams import StreamItem
from durable_cli.model.times import Duration
from durable_cli.store import listing
from durable_cli.store.database import Transaction

if TYPE_CHECKING:
    from durable_cli.authoring.tasks import TaskOf
    from durable_cli.authoring.workflows import Workflow
    from durable_cli.client.streams import StreamReader

I = TypeVar("I")
R = TypeVar("R")


class Client:
    """Safe to share between threads. What a method has returned is on disk.

    With no `db`, the database is the one that the `durable` command would use here, or the test kit's.
    """

    def __init__(self, db: str | os.PathLike[str] | ServerUrl | Session | None = None) -> None:
        self._link = Link(db)
        self.queues = Queues(self._link)
        self.schedules = Schedules(self._link)

    @property
    def session(self) -> Session:
        return self._link.session

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._link.close()

    @overload
    def start(
        self, workflow: Workflow[None, R], *, id: str | None = None, **options: Unpack[StartOptions]
    ) -> Run[R]: ...
    @overload
    def start(
        self, workflow: Workflow[I, R], input: I, id: str | None = None, **options: Unpack[StartOptions]
    ) -> Run[R]: ...
    @overload
    def start(
        self,
        workflow: TaskOf[R],
        input: Mapping[str, Any] | None = None,
        id: str | None = None,
        **options: Unpack[StartOptions],
    ) -> Run[R]: ...
    @overload
    def start(
        self, workflow: str, input: Any = None, id: str | None = None, **options: Unpack[StartOptions]
    ) -> Run[Any]: ...
    def start(
        self, workflow: Any, input: Any = None, id: str | None = None, **options: Unpack[StartOptions]
    ) -> Run[Any]:
        """Start a run and return at once. The same id again returns the existing run."""
        if self.session.is_writing:
            shared: SimpleQueue[Run[Any] | BaseException | None] = SimpleQueue()
            if self._link.start_with_others(workflow, input, id, options, shared) and (run := shared.get()):
                if isinstance(run, BaseException):
                    raise run
                return run
        return self.start_from(workflow, [("the input", input)], options, id)[0]

    @overload
    def start_many(
        self, workflow: Workflow[I, R], inputs: Iterable[I], **options: Unpack[StartOptions]
    ) -> builtins.list[Run[R]]: ...
    @overload
    def start_many(
        self, workflow: TaskOf[R], inputs: Iterable[Mapping[str, Any]], **options: Unpack[StartOptions]
    ) -> builtins.list[Run[R]]: ...
    @overload
    def start_many(
        self, workflow: str, inputs: Iterable[Any], **options: Unpack[StartOptions]
    ) -> builtins.list[Run[Any]]: ...
    def start_many(
        self, workflow: Any, inputs: Iterable[Any], **options: Unpack[StartOptions]
    ) -> builtins.list[Run[Any]]:
        """Start a run for each input, all or none."""
        return self.start_from(workflow, ((f"inputs[{n}]", each) for n, each in enumerate(inputs)), options)

    def start_from(
        self,
        workflow: Workflow[Any, Any] | TaskOf[Any] | str,
        inputs: Iterable[tuple[str, Any]],
        options: StartOptions,
        id: str | None = None,
    ) -> builtins.list[Run[Any]]:
        """Each input comes with the name by which an error calls it."""
        return start_runs(self._link, workflow, inputs, options, id)[0]

    @overload
    def get(self, run: Run[R]) -> Run[R]: ...
    @overload
    def get(self, run: str) -> Run[Any]: ...
    def get(self, run: Run[Any] | str) -> Run[Any]:
        """The run as it stands now."""
        return self._link.read_run(id_of(run), lambda tx: current(tx, [run])[0])

    def inspect(self, run: Run[Any] | str) -> Inspection:
        """The run with its whole journal: every step, its attempts and its progress."""
        return self._link.read_run(id_of(run), lambda tx: inspect(tx, find_own(tx, *_id_and_number(run))))

    def list(
        self, *, limit: int | None = 100, before: Run[Any] | str | None = None, **filters: Unpack[Filters]
    ) -> builtins.list[Run[Any]]:
        """Runs without their payloads, newest first. For the next page, pass the last one as `before`."""
        wanted, most = run_filter(filters), None if limit is None else check_count(limit, "limit")
        return self.session.read(
            lambda tx: listing.matching(
                tx, wanted, most, None if before is None else find_run(tx, id_of(before)).seq
            )
        )

    @overload
    def wait(self, run: Run[R], timeout: Duration | None = None) -> Run[R]: ...
    @overload
    def wait(self, run: str, timeout: Duration | None = None) -> Run[Any]: ...
    def wait(self, run: Run[Any] | str, timeout: Duration | None = None) -> Run[Any]:
        """Return the run once it has ended or is blocked, or raise `TimeoutError`."""
        return self.wait_many([run], timeout)[0]

    def wait_many(
        self, runs: Iterable[Run[R] | str], timeout: Duration | None = None
    ) -> builtins.list[Run[R]]:
        """`wait` for several runs. They are returned in the order given."""
        wanted = builtins.list(runs)
        found = builtins.list[Run[R]]()
        self._link.refuse_endless_wait([id_of(run) for run in wanted])
        for pause in self._link.pauses_until_at_rest(wanted, timeout, found):
            time.sleep(pause)
        return found

    @overload
    def result(self, run: Run[R], timeout: Duration | None = None) -> R: ...
    @overload
    def result(self, run: str, timeout: Duration | None = None) -> Any: ...
    def result(self, run: Run[Any] | str, timeout: Duration | None = None) -> Any:
        """Wait for the run and return its output, or raise `RunFailed`."""
        return output_of(self.wait(run, timeout))

    def retry(
        self,
        run: Run[R] | str,
        *,
        from_step: int | str | None = None,
        changed: str | None = None,
        undos: bool = False,
        force: bool = False,
    ) -> Run[R]:
        """Let a failed, cancelled or blocked run go on, or end a step's back-off now."""
        return self._steer(
            run, RetryRun(*_id_and_number(run), from_step, _checked_change(changed), undos, force)
        )

    def cancel(self, run: Run[R] | str, *, force: bool = False) -> Run[R]:
        """Cancel a run and its children. It is `cancelling` until its undos are done; an ended run stays as it is."""
        return self._steer(run, CancelRun(*_id_and_number(run), force))

    def retry_matching(
        self,
        *,
        changed: str | None = None,
        undos: bool = False,
        force: bool = False,
        **filters: Unpack[Filters],
    ) -> Tally:
        """Retry the runs that fit the filters: with no status, those that are failed or blocked."""
        steering = Steering(RetryOptions(None, _checked_change(changed), undos, force))
        return steer_matching(self.session, run_filter(filters), steering)

    def cancel_matching(self, *, force: bool = False, **filters: Unpack[Filters]) -> Tally:
        """Cancel the runs that fit the filters: with no status, those that have not ended."""
        return steer_matching(self.session, run_filter(filters), Steering(force_cancel=force))

    @overload
    def signal(
        self,
        run_id: Run[Any] | str,
        name: Signal[I],
        data: I,
        key: str | None = None,
        *,
        connection: Any = None,
    ) -> bool: ...
    @overload
    def signal(
        self,
        run_id: Run[Any] | str,
        name: str | Signal[None],
        data: Any = None,
        key: str | None = None,
        *,
        connection: Any = None,
    ) -> bool: ...
    def signal(
        self,
        run_id: Run[Any] | str,
        name: Any,
        data: Any = None,
        key: str | None = None,
        *,
        connection: Any = None,
    ) -> bool:
        """Send a signal to a run that has not ended. False if it has had this one, by its key, before."""
        name, text, _ = checked_message(Signal, name, data, key, self._limit)
        call = SendSignal(id_of(run_id), name, text, key)
        return self._link.write(Write(call, call.make, about_runs([call.id]), can_join=True), connection)

    def signal_with_start(
        self,
        workflow: Workflow[Any, R] | TaskOf[R] | str,
        input: Any = None,
        *,
        id: str,
        name: str | Signal[Any],
        data: Any = None,
        key: str | None = None,
        **options: Unpack[StartOptions],
    ) -> Run[R]:
        """Send a signal to the run `id`, starting it first if there is none, in one transaction."""
        return self.start_and_signal(workflow, input, id, (name, data, key), options)[0]

    def start_and_signal(
        self,
        workflow: Workflow[Any, R] | TaskOf[R] | str,
        input: Any,
        id: str,
        signal: tuple[Any, Any, str | None],
        options: StartOptions,
    ) -> tuple[Run[R], bool]:
        """`signal_with_start`, which also tells whether the signal is new."""
        name, data, key = signal
        name, text, _ = checked_message(Signal, name, data, key, self._limit)
        [run], is_new = start_runs(
            self._link, workflow, [("the input", input)], options, id, (name, text, key)
        )
        return run, is_new

    @overload
    def request(
        self,
        run: Run[Any] | str,
        name: Request[I, R],
        data: I,
        key: str | None = None,
        timeout: Duration = "30s",
    ) -> R: ...
    @overload
    def request(
        self,
        run: Run[Any] | str,
        name: Request[None, R],
        *,
        key: str | None = None,
        timeout: Duration = "30s",
    ) -> R: ...
    @overload
    def request(
        self,
        run: Run[Any] | str,
        name: str,
        data: Any = None,
        key: str | None = None,
        timeout: Duration = "30s",
    ) -> Any: ...
    def request(
        self,
        run: Run[Any] | str,
        name: Any,
        data: Any = None,
        key: str | None = None,
        timeout: Duration = "30s",
    ) -> Any:
        """Ask a run something and return its reply, or raise `Refused`, `RunEnded` or `RequestTimeout`.

        The same key again gets the first reply.
        """
        pending = self.send_request(run, name, data, key, timeout)
        for pause in pending.pauses():
            time.sleep(pause)
        return pending.reply

    def send_request(
        self, run: Run[Any] | str, name: Any, data: Any, key: str | None, timeout: Duration
    ) -> PendingRequest:
        """What the ways of asking share."""
        name, text, reply_hint = checked_message(Request, name, data, key, self._limit)
        self._link.refuse_endless_wait([id_of(run)])
        pending = PendingRequest(self.session, id_of(run), name, text, key, timeout, reply_hint)
        self._link.before_awaiting(pending)
        return pending

    def stream(
        self, run: Run[Any] | str, after: int | StreamItem | None = None, *, follow: bool = True
    ) -> Iterator[StreamItem]:
        """The items that the run has emitted after that offset, and with `follow`, more until it ends or blocks."""
        return itertools.chain.from_iterable(self.stream_reader(run, after, follow).batches())

    def stream_reader(
        self, run: Run[Any] | str, after: int | StreamItem | None, follow: bool
    ) -> StreamReader:
        from durable_cli.client.streams import StreamReader  # asyncio, which most commands can do without

        if follow:
            self._link.refuse_endless_wait([id_of(run)])
            self._link.before_waiting([id_of(run)], None)
        return StreamReader(self.session, id_of(run), after, follow=follow)

    def publish(self, name: str, data: Any = None, key: str | None = None) -> bool:
        """Publish an event to every run that waits for it, or will. False if its key was used before."""
        from durable_cli.client.targets import check_event

        text = message_text("event", name, data, key, self._limit)
        check_event(self.session, name, text)
        subjects = [] if key is None else [(f"event {name}", key)]
        call = Publish(name, text, key)
        return self._link.write(Write(call, call.make, subjects, create=True))

    def status(self) -> Health:
        """How the daemon and the runs are doing."""
        return read_health(self.session)

    def prune(self, older_than: Duration, *, status: Sequence[str] = (), workflow: str | None = None) -> int:
        """Delete the runs that ended that long ago, each with its children. Returns how many went."""
        statuses = [status] if isinstance(status, str) else status
        return max(carry_out(self.session, plan_prune(self.session, older_than, statuses, workflow)))

    def backup(self, file: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Copy the database to `file`, also while the daemon runs."""
        from durable_cli.client.moving import back_up

        back_up(self.session.settings, Path(file), overwrite=overwrite)

    def _steer(self, run: Run[R] | str, call: CancelRun | RetryRun) -> Run[R]:
        def steer(tx: Transaction, now: int) -> Run[R]:
            call.make(tx, now)
            return current(tx, [run])[0]

        return self._link.write(Write(call, steer, about_runs([call.id])))

    @property
    def _limit(self) -> int:
        return self.session.settings.max_value_size


def _id_and_number(run: Run[Any] | str) -> tuple[str, int | None]:
    return id_of(run), run.seq if isinstance(run, Run) else None


def _checked_change(changed: str | None) -> str | None:
    return None if changed is None else check_choice(changed, ("keep", "redo"), "changed")
