"""Runs random programs on the real engine and store, while everything that can go wrong does.

One seed decides the programs, the order in which steps end and how, when time passes, what clients do, which
commits fail, what is evicted, when the code is edited, and where the engine dies. Only the threads are taken
away: commits and `def` steps are made in place, so that a seed gives the same course every time.
"""

import asyncio
import contextlib
import math
import os
import tempfile
from pathlib import Path
from random import Random
from unittest import mock

from durable_cli import Client, DurableError, FatalError, RetryAfter
from durable_cli.authoring.registry import Registry
from durable_cli.client.session import Session
from durable_cli.engine.attempts import RunningAttempt
from durable_cli.engine.engine import Engine
from durable_cli.settings import Settings
from durable_cli.store.database import StoreUnavailable, open_database, tune_for_engine
from tests.simulation import programs
from tests.simulation.broken import require
from tests.simulation.ledger import Work
from tests.simulation.promises import Audit
from tests.simulation.threads import Threads

_MOST_MOVES = 200_000
_MEDDLING = 25


class Crash(Exception):
    """The engine's process dies here."""


class Simulation:
    """With `crash_at`, the engine dies once, at that boundary: commit n has 2n before it and 2n + 1 after."""

    def __init__(self, seed, crash_at=None):
        self.random = random = Random(seed)
        self.boundaries = 0
        self.crashes = 0
        self._crash_at = crash_at
        self._crash_rate = random.choice([0, 0.02, 0.1, 0.25]) if crash_at is None else 0
        self._failure_rate = random.choice([0, 0.1])
        self._may_retry = random.random() < 0.5
        self._edit_rate = random.choice([0, 0.5, 0.5]) if self._may_retry else 0
        self._is_edited = False
        self._kept = set()
        self._cleared = 0
        self._most_idle = random.choice([0, 1, 1000])
        self._meddling_left = _MEDDLING
        self._second_chances = 4
        self._now = 1_900_000_000_000
        self._gates = []
        self._threads = Threads(random)
        self._in_queue = 0
        self._broken = None

    def run(self):
        with (
            tempfile.TemporaryDirectory(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None) as folder,
            mock.patch("durable_cli.engine.engine.Writer", lambda path: _Writer(self, path)),
            mock.patch("durable_cli.engine.engine.Threads", lambda loop: self._threads),
            mock.patch.object(RunningAttempt, "start_timeout", lambda attempt: self._threads.watch(attempt)),
            mock.patch("durable_cli.engine.engine._RETRY_SECONDS", 0),
            mock.patch("durable_cli.engine.run_cache._SLICE_SECONDS", self.random.choice([0, math.inf])),
        ):
            self._settings = Settings(
                Path(folder) / "durable.db", concurrency=self.random.choice([1, 3, 100])
            )
            self._load_code()
            with (
                contextlib.closing(open_database(self._settings.db, create=True)) as self._db,
                Client(Session(self._settings, lambda: self._now)) as self._client,
            ):
                self.audit = Audit(self._db)
                self._client.start("nowhere")
                for _ in range(self.random.randint(1, 3)):
                    self._start()
                asyncio.run(self._live_until_done())
                self.audit.at_end()
        return self

    async def perform(self, attempt, call, options):
        """What every step does: it waits until the simulation lets it end, one way or another."""
        act = self._begin(attempt, call, options)
        # An attempt that acts at once has acted even if it is cancelled or cut off.
        if has_acted := self.random.random() < 0.3:
            act()
        self._gates.append(gate := asyncio.get_running_loop().create_future())
        self._in_queue += bool(options.get("queue"))
        try:
            await gate
        finally:
            self._in_queue -= bool(options.get("queue"))
        error = self._choose_error(attempt, may_refuse=not has_acted)
        if self._acts_despite(error):
            act()
        if error:
            raise error
        if (
            self._meddling_left and self.random.random() < 0.02
        ):  # at the last moment, which chance seldom finds
            self._cancel(attempt.run_id)
        return self._result(attempt, options)

    def perform_on_thread(self, attempt, call, options):
        act, ledger, key = self._begin(attempt, call, options), self.audit.ledger, attempt.key
        with self._noting_breaches():
            require(not attempt.cancelled, 8, f"{call} began after its time-out or cancel")

        def finish():
            ledger.note_thread(key, -1)
            error = self._choose_error(attempt, may_refuse=True)
            if self._acts_despite(error):
                act()
            return error

        ledger.note_thread(key, +1)
        self._threads.finish_with(finish)
        return self._result(attempt, options)

    def program_of(self, run_id):
        while parent := self._client.get(run_id).parent_id:
            run_id = parent
        return run_id

    def _begin(self, attempt, call, options):
        """Returns the function by which the attempt has its effect."""
        ledger, undoes = self.audit.ledger, attempt.undoes
        work = Work(
            call.split()[0], attempt.run_id, attempt.key, options.get("undo"), options.get("clean_up")
        )
        with self._noting_breaches():
            self.audit.step_begins(attempt, call, options)
            require(self._in_queue < 2 or not options.get("queue"), 5, "a queue let too many through")
            ledger.begin_undo(undoes) if undoes else ledger.begin(work)

        def act():
            with self._noting_breaches():
                ledger.undo(undoes) if undoes else ledger.act(work)

        return act

    @contextlib.contextmanager
    def _noting_breaches(self):
        """Raised inside a step, a broken promise would only fail that step."""
        try:
            yield
        except AssertionError as error:
            self._broken = self._broken or error

    def _choose_error(self, attempt, *, may_refuse):
        """Only an attempt that has had no effect may say so with a FatalError."""
        errors = [None, OSError(), FatalError("no"), RetryAfter("1s")]
        return self.random.choices(errors, [20, 4 if attempt.undoes else 2, may_refuse * attempt.attempt, 1])[
            0
        ]

    def _acts_despite(self, error):
        return error is None or (isinstance(error, OSError) and self.random.random() < 0.5)

    def _result(self, attempt, options):
        return f"{'undoable ' * bool(options.get('undo'))}{self.random.random()} {attempt.key}"

    def reach_boundary(self):
        self.boundaries += 1
        if self.boundaries - 1 == self._crash_at or self.random.random() < self._crash_rate:
            self.crashes += 1
            self._crash_rate *= 0.97
            raise Crash

    def commit_fails(self):
        return self.random.random() < self._failure_rate

    async def _live_until_done(self):
        self._moves = 0
        while True:
            self.audit.ledger.end_threads()
            self._maybe_deploy()
            engine = Engine(self._settings, self.registry, clock=lambda: self._now)
            engine.runs.most_idle = self._most_idle
            engine.runs.stay = self.random.choice([0, math.inf])
            # An engine that is told to stop at once does not wait for the database.
            with contextlib.suppress(Crash, StoreUnavailable):
                async with engine.opened():
                    running = asyncio.create_task(engine.run())
                    try:
                        if await self._accompany(engine, running):
                            return
                    finally:
                        running.cancel()
                        await asyncio.gather(running, return_exceptions=True)

    async def _accompany(self, engine, running):
        """True once all is done; False if the engine has stopped cleanly."""
        was_quiet = False
        while not running.done():
            await asyncio.sleep(0)
            self._moves += 1
            require(self._moves < _MOST_MOVES, 4, "the runs never come to an end")
            if self._broken:
                raise self._broken
            self._gates = [gate for gate in self._gates if not gate.done()]
            on_the_loop = sum(not attempt.on_thread for attempt in engine.steps.running)
            is_quiet = not engine.is_busy and len(self._gates) == on_the_loop
            if (
                is_quiet
                and not (self._gates or self._threads)
                and not engine.is_draining
                and engine.next_due() == math.inf
            ):
                if was_quiet and self._is_all_done(engine):
                    return True
                was_quiet = not was_quiet
                engine.request_commit()
            elif is_quiet or self.random.random() < 0.1:
                was_quiet = False
                self._move(engine, is_quiet)
        running.result()
        return False

    def _move(self, engine, is_quiet):
        random, due = self.random, engine.next_due()
        if is_quiet and not engine.is_draining and self._most_idle:
            self.audit.at_rest(engine, self._most_idle)
        is_past_no_return, self._cleared = (
            len(self.audit.ledger.cleared) > self._cleared,
            len(self.audit.ledger.cleared),
        )
        if is_past_no_return and random.random() < 2 * self._edit_rate:  # a moment that chance seldom finds
            engine.drain(0)
        elif self._meddling_left and random.random() < 0.2:
            self._meddling_left -= 1
            with contextlib.suppress(DurableError):
                self._meddle(engine)
        elif self._threads and random.random() < (0.3 if self._gates else 0.9):
            self._threads.move()
        elif self._gates and random.random() < 0.9:
            self._gates.pop(random.randrange(len(self._gates))).set_result(None)
            return
        elif due < math.inf:
            self._now = max(self._now, int(due)) + random.choice([0, 0, 0, 5000])
        engine.request_commit()

    def _meddle(self, engine):
        random, client, audit = self.random, self._client, self.audit
        id = random.choice(
            self._db.column("SELECT id FROM runs WHERE workflow NOT IN ('nowhere', 'alarm') ORDER BY seq")
        )
        action = random.choices(
            ["signal", "publish", "cancel", "force", "retry", "start", "stop"],
            [8, 3, 1.5, 0.5, 8, 0.3, 1 + 20 * self._edit_rate],
        )[0]
        if action == "signal":
            client.signal(id, random.choice(programs.SIGNALS), len(audit.signals))
            audit.signals.append(len(audit.signals))
        elif action == "publish":
            client.publish("news", {"name": random.choice(programs.SIGNALS), "n": random.random()})
        elif action == "cancel":
            self._cancel(id)
        elif action == "force":
            client.cancel(id, force=True)
            audit.after_commit()
            audit.forced |= set(self._db.column("SELECT id FROM runs WHERE error LIKE '%by force%'"))
        elif action == "retry" and self._may_retry:
            back = {"from_step": random.randint(1, 3)}
            self._retry(
                id, **random.choice([{}, {}, {}, {"force": True}, {"force": True}, {"undos": True}, back])
            )
        elif action == "start":
            self._start()
        elif action == "stop":
            engine.drain(0)

    def _retry(self, id, **options):
        self._client.retry(id, **options)
        self.audit.note_retry()
        if "from_step" in options or options.get("changed") == "redo":
            self.audit.ledger.asked_again.add(self.program_of(id))
        if options.get("force"):
            self.audit.ledger.overruled.add(self.program_of(id))

    def _load_code(self):
        self.registry = Registry(
            programs.define(self, shares_what_it_sees=not self._may_retry, is_edited=self._is_edited)
        )

    def _maybe_deploy(self):
        if self._meddling_left and self.random.random() < self._edit_rate:
            self._is_edited, self.audit.was_edited = not self._is_edited, True
            self._load_code()

    def _cancel(self, id):
        if self._client.cancel(id).status == "cancelling":
            self.audit.cancelled.add(id)

    def _start(self):
        name = self.random.choice(["plain", "routed", "timed", "single", "single"])
        id = f"p{len(self.audit.started)}"
        program = programs.generate(self.random, id)
        run = self._client.start(self.registry.find(name), program, id, delay=self.random.choice([0, 60]))
        self.audit.started.append(run.run_id)

    def _is_all_done(self, engine):
        """A person steps in where one is needed. Otherwise nothing may be left waiting."""
        unfinished = self._db.rows(
            "SELECT id, status FROM runs WHERE finished_at IS NULL AND workflow != 'nowhere' ORDER BY seq"
        )
        blocked = [id for id, status in unfinished if status == "blocked"]
        require(blocked or not unfinished, 4, f"{unfinished} wait for ever")
        for id in blocked[:1]:
            self._retry(id, changed="redo" if id in self._kept else "keep", force=True)
            self._kept ^= {id}
        if unfinished:
            return False
        if self._may_retry and self._second_chances:
            self._second_chances -= 1
            self._retry_a_failure()
            return False
        return True

    def _retry_a_failure(self):
        failed = self._db.column("SELECT id FROM runs WHERE status IN ('failed', 'cancelled') ORDER BY seq")
        for options in ({}, {"undos": True}, {"force": True}) if failed else ():
            with contextlib.suppress(DurableError):
                return self._retry(self.random.choice(failed[:2]), **options)
        return None


class _Writer:
    def __init__(self, simulation, path):
        self._simulation = simulation
        self._db = open_database(path)
        tune_for_engine(self._db)

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        self._db.close()

    async def write(self, action, *args, **kwargs):
        def maybe_failing(tx):
            result = action(tx, *args, **kwargs)
            if self._simulation.commit_fails():
                raise StoreUnavailable("the disk is full")
            return result

        await self._let_others_move()
        self._simulation.reach_boundary()
        result = self._db.write(maybe_failing)
        self._simulation.audit.after_commit()
        self._simulation.reach_boundary()
        await self._let_others_move()
        return result

    async def _let_others_move(self):
        for _ in range(self._simulation.random.choice([1, 1, 4])):
            await asyncio.sleep(0)


def crash_at_every_boundary(seed):
    """The same course again for each commit, dying once before it and once after. Returns how many ran."""
    boundaries = Simulation(seed, crash_at=-1).run().boundaries
    for boundary in range(boundaries):
        Simulation(seed, crash_at=boundary).run()
    return boundaries
