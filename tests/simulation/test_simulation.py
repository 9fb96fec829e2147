"""The quick set of seeds, and proof that the simulation notices faults. `make soak` runs many more."""

import logging

import pytest

from durable_cli.actions import finish, fleet, turns
from durable_cli.actions.retrying import planning
from durable_cli.engine import attempts, slots
from durable_cli.model.records.engines import EngineRecord
from durable_cli.model.records.operations import Operation, key_of
from durable_cli.model.scheduling.queues import QueueLimiter
from durable_cli.replay import journal, undos
from durable_cli.store import claims, inbox, outlook, queue_keys, queues, runs
from tests.simulation.broken import Broken
from tests.simulation.programs import QUEUE
from tests.simulation.simulator import Simulation, crash_at_every_boundary

# Some take a minute alone, and share their cores with other tests.
pytestmark = pytest.mark.timeout(600)


@pytest.fixture(autouse=True)
def _quiet(caplog):
    caplog.set_level(logging.CRITICAL)


@pytest.mark.parametrize("first", range(0, 120, 20))
def test_promises_hold(first):
    simulations = [Simulation(seed).run() for seed in range(first, first + 20)]

    assert sum(each.crashes for each in simulations) > 20


@pytest.mark.parametrize("seed", [1000, 1010, 1040, 1072, 1088])
def test_promises_hold_with_queue_keys(seed):
    assert Simulation(seed).run().keys.queue != QUEUE


@pytest.mark.parametrize("seed", [1, 5])
def test_promises_hold_with_a_crash_before_and_after_every_commit(seed):
    assert crash_at_every_boundary(seed) > 10


def test_a_seed_always_takes_the_same_course():
    assert len({Simulation(7).run().boundaries for _ in range(3)}) == 1


def start_steps_before_their_commit(patch):
    reserve = slots.Slots.reserve
    patch.setattr(slots.Slots, "reserve", lambda self, now: self.launch(reserve(self, now)) or [])


def give_each_attempt_a_new_key(patch):
    def key(self):
        return key_of(f"{self.attempt - 1 or ''}{self.run.seed}", self.request.op.number)

    patch.setattr(attempts.RunningAttempt, "key", property(key))


def replay_in_the_order_asked(patch):
    load = journal.Journal.__init__

    def shuffled(self, *arguments):
        load(self, *arguments)
        self.history.sort(key=lambda op: -op.number)

    patch.setattr(journal.Journal, "__init__", shuffled)


def leave_messages_unread(patch):
    patch.setattr(inbox, "consume", lambda tx, ids: None)


def forget_the_timer_at_eviction(patch):
    release = claims.release
    patch.setattr(
        claims,
        "release",
        lambda tx, releases: release(tx, [each._replace(wake_at=None) for each in releases]),
    )


def end_a_run_despite_its_cancel(patch):
    patch.setattr(runs, "being_cancelled", lambda tx, seqs: set())


def undo_oldest_first(patch):
    run = undos.Undos.run
    patch.setattr(undos.Undos, "run", lambda self: self.due.reverse() or run(self))


def redo_everything_after_an_undone_step(patch):
    patch.setattr(planning, "stands", lambda *_, **__: False)


def believe_a_later_fatal_error(patch):
    def may_have_acted(op):
        return op.status == "completed" or (op.attempts > 0 and not op._was_refused())

    patch.setattr(Operation, "may_have_acted", property(may_have_acted))


def forget_what_new_code_does_not_come_to(patch):
    patch.setattr(journal.Journal, "leftovers_to_undo", lambda self: [])


def forget_an_undo_that_the_code_has_lost(patch):
    note = undos.Undos.note
    patch.setattr(undos.Undos, "note", lambda self, request: request.step.undo and note(self, request))


def keep_quiet_about_a_failed_undo(patch):
    def quietly(function):
        return lambda tx, now, finishes: function(
            tx, now, [each._replace(ending=each.ending._replace(not_undone=0)) for each in finishes]
        )

    for name in ("_stop", "_report"):
        patch.setattr(finish, name, quietly(getattr(finish, name)))


def forget_the_point_of_no_return_at_a_retry(patch):
    patch.setattr(planning, "is_cleared", lambda op, mark: False)


def undo_while_the_thread_is_out(patch):
    patch.setattr(attempts.RunningAttempt, "straggle", lambda self: None)


def begin_a_thread_late(patch):
    patch.setattr(attempts.RunningAttempt, "_refuse_if_cancelled", lambda self: None)


def let_a_replaced_engine_commit(patch):
    join = fleet.Fleet.__init__

    def unchecked(self, tx, member):
        try:
            join(self, tx, member)
        except fleet.Reaped:
            self.own = EngineRecord(member.id, "", "", 0, 0, False, "running", 0, 0, 0)
            self.outlook = outlook.outlook(tx)

    patch.setattr(fleet.Fleet, "__init__", unchecked)


def keep_a_dead_engines_permits(patch):
    patch.setattr(queues, "free_permits", lambda tx, engine: None)


def forget_a_keys_permits(patch):
    patch.setattr(
        QueueLimiter, "of_key", lambda self, next_at, *_: QueueLimiter(2, self.key_rate, next_at, 0, 0)
    )


def forget_a_keys_starts(patch):
    patch.setattr(turns.Turns, "note_starts", lambda self, starts: None)


def keep_a_dead_engines_key_permits(patch):
    patch.setattr(queue_keys, "free_permits", lambda tx, engine: None)


@pytest.mark.parametrize(
    ("plant", "promise", "likely_seed"),
    [
        (start_steps_before_their_commit, 2, 0),
        (give_each_attempt_a_new_key, 2, 0),
        (replay_in_the_order_asked, 3, 24),
        (leave_messages_unread, 1, 46),
        (forget_the_timer_at_eviction, 4, 1),
        (end_a_run_despite_its_cancel, 1, 82),
        (undo_oldest_first, 2, 8),
        (redo_everything_after_an_undone_step, 7, 26),
        (believe_a_later_fatal_error, "[78]", 37),
        (forget_what_new_code_does_not_come_to, 8, 4),
        (forget_an_undo_that_the_code_has_lost, 8, 151),
        (keep_quiet_about_a_failed_undo, 8, 2),
        (forget_the_point_of_no_return_at_a_retry, 8, 26),
        (undo_while_the_thread_is_out, 8, 9),
        (begin_a_thread_late, "[28]", 9),
        (let_a_replaced_engine_commit, "[124]", 10),
        (forget_a_keys_permits, 5, 1006),
        (forget_a_keys_starts, 5, 1010),
        (keep_a_dead_engines_key_permits, 4, 1000),
        (keep_a_dead_engines_permits, 4, 0),
    ],
)
def test_planted_fault_is_caught(monkeypatch, plant, promise, likely_seed):
    plant(monkeypatch)

    with pytest.raises(Broken, match=f"promise {promise}"):
        for seed in (likely_seed, *range(300)):
            Simulation(seed).run()
