"""`durable daemon`: keeps engines running as its children, and swaps them for new ones in a deploy.

It stays small, and loads neither the command line's parser, nor the settings, nor users' code. The first engine
reads all that and reports a `Plan`. If it ends instead, with help or an error, the daemon ends with its status.

The start and a deploy go the same way: one engine, which shows that the code loads, then the rest, and only when
all are ready do those that were there before drain. In a deploy none takes any work until all have loaded.
"""

from __future__ import annotations

import contextlib
import logging
import math
import os
import select
import signal
import sys
import time
from typing import Any

from durable_cli.daemon import journald
from durable_cli.daemon.children import EXIT_SECONDS, Child, describe_end
from durable_cli.daemon.protocol import Plan
from durable_cli.daemon.reload import REPORT_VARIABLE, write_report
from durable_cli.daemon.sources import Watcher
from durable_cli.daemon.surroundings import Surroundings
from durable_cli.daemon.systemd import Notifier
from durable_cli.model.display.text import count_of

log = logging.getLogger("durable.daemon")

_TICK_SECONDS = 1.0
_WATCH_SECONDS = 0.1
# For any engine but those of the daemon's own start, which whoever started it can give up on.
_START_SECONDS = 600
_FIRST_BACK_OFF_SECONDS, _LONGEST_BACK_OFF_SECONDS = 0.25, 30
# The crash-loop guard needs several crashes in a row to find its culprit, and all work waits meanwhile.
_QUICK_RESTARTS, _SHORT_LIFE_SECONDS, _CRASH_PAUSE_SECONDS = 10, 5, 1


class Rollout:
    """The start, or a deploy."""

    def __init__(self) -> None:
        self.begun = time.monotonic()
        # Known once its first engine has loaded.
        self.plan: Plan | None = None
        self.resumed = 0


class Supervisor:
    def __init__(self) -> None:
        self._surroundings = Surroundings()
        self._notifier = Notifier()
        self._report_file = os.environ.pop(REPORT_VARIABLE, None)
        self._watcher = Watcher()
        self._children: list[Child] = []
        self._plan = Plan()
        self._rollout: Rollout | None = Rollout()
        self._has_been_ready = False
        self._wants_deploy = False
        self._deploy_has_failed = False
        self._failed_starts = self._short_lives = 0
        self._next_start = self._next_look = 0.0
        self._is_stopping = False
        self._kill_at = math.inf
        self._status = 0

    def run(self) -> int:
        """Returns the daemon's exit status, once every engine has ended."""
        while self._children or not self._is_stopping:
            if not self._is_stopping:
                self._deploy_if_wanted()
                self._start_missing()
            waited = self._wait()
            for number in self._surroundings.take_signals():
                self._on_signal(number)
            for child in self._children:
                child.silent_seconds += waited
                self._hear(child)
            self._collect_ended()
            self._admit_loaded()
            self._kill_hung()
        if self._has_been_ready and not self._status:
            log.info("stopped")
        return self._status

    @property
    def _current(self) -> list[Child]:
        return [child for child in self._children if not (child.is_leaving or child.is_outdated)]

    def _wait(self) -> float:
        """Returns the seconds that passed, less any for which the whole daemon was suspended."""
        tick = min(
            _WATCH_SECONDS if self._watcher else _TICK_SECONDS, self._notifier.watchdog_seconds / 4 or 1
        )
        began = time.monotonic()
        if self._next_start > began:
            tick = min(tick, self._next_start - began)
        talking = [child.fileno() for child in self._children if not child.has_hung_up]
        select.select([self._surroundings.fileno(), *talking], [], [], tick)
        if self._has_been_ready and not any(child.is_ready for child in self._children):
            self._notifier.feed_watchdog()  # a restart would do nothing that is not being tried
        return min(time.monotonic() - began, tick)

    def _on_signal(self, number: int) -> None:
        if number == signal.SIGHUP and not self._surroundings.has_lost_terminal:
            self._wants_deploy = True
        elif number in (signal.SIGINT, signal.SIGTERM) and self._is_stopping:
            self._kill_at = min(self._kill_at, time.monotonic() + EXIT_SECONDS)
            for child in self._children:
                child.drain(0, is_stop=True)
        elif number != signal.SIGCHLD:
            self._stop(130 if number == signal.SIGINT and not self._has_been_ready else 0)

    def _stop(self, status: int) -> None:
        self._status = self._status or status
        if not self._is_stopping:
            self._is_stopping, self._rollout = True, None
            self._notifier.send(STOPPING=1, STATUS="finishing the running steps")
            for child in self._children:
                child.drain(self._plan.grace, is_stop=True)

    def _start_missing(self) -> None:
        plan = self._rollout.plan if self._rollout else self._plan
        missing = (plan.processes if plan else 1) - len(self._current)
        if self._failed_starts:  # one at a time, until the code loads again
            missing = min(missing, all(child.is_ready for child in self._current))
        while missing > 0 and time.monotonic() >= self._next_start and not self._is_stopping:
            missing -= 1
            self._surroundings.enter_folder_again()
            try:
                child = Child(
                    database=self._plan.database,
                    is_successor=self._has_been_ready,
                    watchdog_seconds=self._notifier.watchdog_seconds,
                )
            except OSError as error:
                self._on_failed_start(f"cannot start a process: {error}", 1, is_told=False)
                return
            if self._has_been_ready:
                child.patience_seconds = _START_SECONDS
            self._children.append(child)

    def _deploy_if_wanted(self) -> None:
        if self._watcher and time.monotonic() >= self._next_look:
            self._next_look = time.monotonic() + _WATCH_SECONDS
            if saved := self._watcher.look():
                log.info("%s has changed", saved)
                self._wants_deploy = True
        if not (self._wants_deploy and self._has_been_ready):
            return
        log.info("reloading")
        # One that is still loading may have read what has changed since.
        self._dismiss_starting()
        for child in self._children:
            child.is_outdated = True
        self._rollout, self._wants_deploy = Rollout(), False
        self._failed_starts, self._next_start = 0, 0
        self._show_status()

    def _dismiss_starting(self) -> None:
        for child in self._children:
            if not (child.is_ready or child.is_leaving):
                child.drain(self._plan.drain)

    def _hear(self, child: Child) -> None:
        for message in child.receive():
            if "beat" in message:
                child.silent_seconds, (child.steps, child.runs) = 0, message["beat"]
                self._show_status()
                self._notifier.feed_watchdog()
            elif "sources" in message:
                self._watcher.add(message["sources"])
            elif "loaded" in message:
                self._on_loaded(child, message["loaded"])
            elif "ready" in message:
                self._on_ready(child, message["ready"])
            elif "leaving" in message:
                child.is_leaving = True
            elif "error" in message:
                child.error, child.blames_database = message["error"], message["blames_database"]
                child.error_may_pass = message.get("may_pass", False)

    def _on_loaded(self, child: Child, plan: dict[str, Any]) -> None:
        child.plan = Plan(**{name: value for name, value in plan.items() if name in Plan._fields})
        child.has_loaded = child.waits_to_join = True
        if self._rollout and self._has_been_ready and child in self._current:
            self._rollout.plan, child.silent_seconds = child.plan, 0

    def _admit_loaded(self) -> None:
        """One that is ready asks again after the others have taken it for dead."""
        plan = self._rollout.plan if self._rollout and self._has_been_ready else None
        is_time = plan is None or sum(each.has_loaded for each in self._current) >= plan.processes
        for child in self._children:
            if child.waits_to_join and (child.is_ready or is_time) and not child.is_leaving:
                child.admit()

    def _on_ready(self, child: Child, resumed: int) -> None:
        plan = child.plan
        child.is_ready, child.silent_seconds, child.patience_seconds = True, 0, plan.hang_seconds
        if child not in self._current:
            return
        self._failed_starts = 0
        if not (rollout := self._rollout):
            log.info("a new engine (process %s) is ready%s", child.pid, _resuming(resumed))
            return
        rollout.plan = plan
        rollout.resumed += resumed
        if not self._has_been_ready:
            self._adopt(plan)
        if sum(each.is_ready for each in self._current) >= plan.processes:
            self._complete(rollout, plan)

    def _adopt(self, plan: Plan) -> None:
        # Only now, so that the first engine does not wait for this import.
        from durable_cli.daemon import logs

        self._plan = plan
        logs.configure(plan.log_level, plan.log_format)

    def _complete(self, rollout: Rollout, plan: Plan) -> None:
        self._adopt(plan)
        self._rollout, self._deploy_has_failed = None, False
        for child in self._children:
            if child.is_outdated and not child.is_leaving:
                child.drain(plan.drain)
        loaded = count_of(plan.workflows, "workflow") + f" in {plan.processes} engines" * (plan.processes > 1)
        if self._has_been_ready:
            log.info("reloaded with %s%s", loaded, _resuming(rollout.resumed))
            self._report(rollout, None)
            self._show_status()
        else:
            log.info("ready on %s with %s%s", plan.database, loaded, _resuming(rollout.resumed))
            self._notifier.send(READY=1, STATUS="idle")
            self._has_been_ready = True
        if not plan.workflows:
            log.warning("no workflow is loaded: use --module, or the entry-point group durable.workflows")

    def _abandon(self, rollout: Rollout, reason: str) -> None:
        self._rollout, self._deploy_has_failed = None, True
        self._dismiss_starting()
        for child in self._children:
            child.keep(reason)
        for surplus in self._current[self._plan.processes :]:
            surplus.drain(self._plan.drain)
        log.error("the reload failed%s: %s", ", and the old code goes on" * bool(self._current), reason)
        self._report(rollout, reason)
        self._show_status()

    def _report(self, rollout: Rollout, error: str | None) -> None:
        if self._report_file:
            try:
                write_report(self._report_file, rollout.begun, error)
            except OSError as failure:
                log.warning("cannot tell systemd how the reload went: %s", failure)

    def _collect_ended(self) -> None:
        # Any process, since in a container the orphans of steps become ours.
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if child := next((each for each in self._children if each.pid == ended[0]), None):
                    self._hear(child)
                    child.close()
                    self._children.remove(child)
                    self._on_end(child, os.waitstatus_to_exitcode(ended[1]))

    def _on_end(self, child: Child, status: int) -> None:
        if child.is_ready and child.blames_database and (self._is_stopping or not child.is_leaving):
            self._stop(status)  # it has said why, and another would fare no better
        elif child.is_ready and not (child.is_leaving and status == 0):
            self._on_crash(child, status)
        elif not (child.is_ready or child.is_leaving):
            reason = child.error or f"its process {describe_end(status)}"
            is_hopeless = child.blames_database and not child.error_may_pass
            if is_hopeless and self._has_been_ready and not self._children:
                log.error("cannot start an engine: %s", reason)
                self._stop(status)
            else:
                # What else it printed, such as a wrong flag's usage, has no priority.
                is_told = status >= 0 and bool(child.error or not journald.takes_stderr())
                self._on_failed_start(reason, status if status >= 0 else 1, is_told=is_told)
        self._show_status()

    def _on_crash(self, child: Child, status: int) -> None:
        if not child.was_killed:
            log.error("an engine (process %s) %s", child.pid, describe_end(status))
        if self._is_stopping:
            self._stop(1)
        is_short = time.monotonic() - child.started < _SHORT_LIFE_SECONDS
        self._short_lives = self._short_lives + 1 if is_short else 0
        if self._short_lives > _QUICK_RESTARTS:
            self._next_start = child.started + _CRASH_PAUSE_SECONDS

    def _on_failed_start(self, reason: str, status: int, *, is_told: bool) -> None:
        if not self._has_been_ready:
            if not is_told:  # the log is set up only once an engine has read the settings
                print(journald.as_error(f"cannot start an engine: {reason}"), file=sys.stderr)
            self._stop(status)
        elif self._rollout:
            self._abandon(self._rollout, reason)
        else:
            pause = min(
                _FIRST_BACK_OFF_SECONDS * 2 ** min(self._failed_starts, 10), _LONGEST_BACK_OFF_SECONDS
            )
            self._failed_starts, self._next_start = self._failed_starts + 1, time.monotonic() + pause
            log.error("cannot start an engine, and will try again in %gs: %s", pause, reason)

    def _kill_hung(self) -> None:
        for child in self._children:
            is_overdue = child.silent_seconds > child.patience_seconds or time.monotonic() > self._kill_at
            if is_overdue and not child.was_killed:
                message = "killing an engine (process %s) that has made no progress for %.0fs"
                log.error(message, child.pid, child.silent_seconds)
                child.kill()

    def _show_status(self) -> None:
        if self._is_stopping or not self._has_been_ready:
            return
        steps, runs = sum(each.steps for each in self._children), sum(each.runs for each in self._children)
        load = f"{count_of(steps, 'step')} running, {count_of(runs, 'run')} in memory"
        if not any(child.is_ready for child in self._children):
            load = "no engine is running"
        deploy = "; reloading" if self._rollout else "; the last reload failed" * self._deploy_has_failed
        self._notifier.send(STATUS=load + deploy)


def _resuming(runs: int) -> str:
    return f"; resuming {count_of(runs, 'run')} after an unclean stop" if runs else ""
