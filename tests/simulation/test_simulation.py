"""The quick set of seeds, and proof that the simulation notices faults. `make soak` runs many more."""

import logging

import pytest

from durable_cli.engine import attempts, steps
from durable_cli.model.operations import key_of
from durable_cli.replay import journal, undos
from durable_cli.store import claims, inbox, runs
from tests.simulation.broken import Broken
from tests.simulation.simulator import Simulation, crash_at_every_boundary


@pytest.fixture(autouse=True)
def _quiet(caplog):
    caplog.set_level(logging.CRITICAL)


@pytest.mark.parametrize("first", range(0, 120, 20))
def test_promises_hold(first):
    simulations = [Simulation(seed).run() for seed in range(first, first + 20)]

    assert sum(each.crashes for each in simulations) > 20


@pytest.mark.parametrize("seed", [1, 5])
def test_promises_hold_with_a_crash_before_and_after_every_commit(seed):
    assert crash_at_every_boundary(seed) > 10


def test_a_seed_always_takes_the_same_course():
    assert len({Simulation(7).run().boundaries for _ in range(3)}) == 1


def start_steps_before_their_commit(patch):
    reserve = steps.StepRunner.reserve
    patch.setattr(steps.StepRunner, "reserve", lambda self: self.launch(reserve(self)) or [])


def give_each_attempt_a_new_key(patch):
    def key(self):
        return key_of(f"{self.attempt - 1 or ''}{self.resident.run.seed}", self.request.op.number)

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
    patch.setattr(claims, "release", lambda tx, releases: release(tx, [(seq, None) for seq, _ in releases]))


def end_a_run_despite_its_cancel(patch):
    patch.setattr(runs, "being_cancelled", lambda tx, seqs: set())


def undo_oldest_first(patch):
    run = undos.Undos.run
    patch.setattr(undos.Undos, "run", lambda self: self.due.reverse() or run(self))


@pytest.mark.parametrize(
    ("plant", "promise"),
    [
        (start_steps_before_their_commit, 2),
        (give_each_attempt_a_new_key, 2),
        (replay_in_the_order_asked, 3),
        (leave_messages_unread, 1),
        (forget_the_timer_at_eviction, 4),
        (end_a_run_despite_its_cancel, 1),
        (undo_oldest_first, 2),
    ],
)
def test_planted_fault_is_caught(monkeypatch, plant, promise):
    plant(monkeypatch)

    with pytest.raises(Broken, match=f"promise {promise}"):
        for seed in range(300):
            Simulation(seed).run()
