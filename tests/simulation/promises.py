"""The promises, as checks of what is on disk against what was acknowledged and done.

1. What was acknowledged survives.
2. A recorded step never runs again by itself; one that was cut off runs again with the same key.
3. A replay sees what the first execution saw.
4. Every unfinished run has a stored reason to wake.
5. One bad run stops no other, and no storage error reaches workflow code.
6. Waiting runs take no more memory than the cache allows.

The seventh and eighth are about effects, and are checked by the ledger.
"""

import json
from collections import Counter, defaultdict

from durable_cli.model.records.operations import key_of
from durable_cli.store import operations
from tests.simulation.broken import require
from tests.simulation.ledger import Ledger
from tests.simulation.programs import SIGNALS

_WITHOUT_A_REASON_TO_WAKE = """
    SELECT id FROM runs WHERE finished_at IS NULL AND status != 'blocked'
    AND owner IS NULL AND ready IS NULL AND (
        wake_at IS NULL
        AND NOT EXISTS (SELECT 1 FROM runs AS execution WHERE seq = runs.covered_by AND finished_at IS NULL)
        AND NOT EXISTS (SELECT 1 FROM singletons WHERE run = seq AND holds = 0)
        AND NOT EXISTS (SELECT 1 FROM operations WHERE run = seq AND turn IS NOT NULL
                        AND (status = 'queued' OR status = 'waiting' AND kind != 'timer'))
        OR EXISTS (SELECT 1 FROM operations WHERE run = seq AND turn IS NOT NULL AND ended_at IS NULL
                   AND (status IN ('pending', 'running') OR wake_at < coalesce(runs.wake_at, 1e99))))
"""


def check_reasons_to_wake(db):
    orphans = db.column("SELECT id FROM runs WHERE owner > 0 AND NOT (owner IN (SELECT id FROM engines))")
    require(not orphans, 4, f"{orphans} belong to an engine that is gone")
    asleep = db.column(_WITHOUT_A_REASON_TO_WAKE)
    require(not asleep, 4, f"nothing would wake {asleep} in time")


def check_block(id, code, error, *, was_retried, was_edited=False):
    is_ours = code in ("crash_loop", "unknown_workflow") or (was_edited and code == "non_determinism")
    # These programs make their steps as they run, so a retry cannot see which of them they still call.
    questions = ("changed_arguments", "renamed", "changed_answer")
    is_a_choice = was_retried and any(map((json.loads(error)["details"] or {}).get, questions))
    require(is_ours or is_a_choice, 3, f"{id} is blocked: {json.loads(error)['message']}")


class Audit:
    def __init__(self, db):
        self._db = db
        self.started = []
        self.signals = []
        self.heard = set()
        self.cancelled = set()
        self.forced = set()
        self.was_edited = False
        self.ledger = Ledger(db)
        self._retried = set()
        self._completed = set()
        self._received = {}
        self._ended = {}

    def note_retry(self, program, options):
        self._retried.add(program)
        if "from_step" in options or options.get("changed") == "redo":
            self.ledger.asked_again.add(program)
        if options.get("force"):
            self.ledger.overruled.add(program)

    def may_be_retried(self, id):
        """Whether a retry may have reached this run."""
        return bool(self._retried)

    def step_begins(self, attempt, call, options):
        seq, seed = self._db.row("SELECT seq, seed FROM runs WHERE id = ?", attempt.run_id)
        op = operations.one(self._db, seq, int(attempt.key.rpartition("-")[2]))
        if attempt.run_id in self.forced:
            return
        is_on_record = op and (op.status, op.attempts, key_of(seed, op.number)) == (
            "running",
            attempt.attempt,
            attempt.key,
        )
        require(is_on_record, 2, f"{call} began with the key {attempt.key} while the journal had {op}")
        require(attempt.key not in self._completed, 2, f"{call} ran again after it was recorded")
        if options.get("once"):
            errors = self._db.column(
                "SELECT error FROM attempts WHERE run = ? AND number = ?", seq, op.number
            )
            require(
                self.may_be_retried(attempt.run_id) or "Interrupted" not in "".join(errors),
                2,
                f"{call} ran after it was cut off",
            )

    def after_commit(self):
        db = self._db
        self.ledger.after_commit()
        for seed, number, kind, output, name in db.rows(
            """SELECT seed, number, kind, operations.output, name FROM operations JOIN runs ON seq = run
               WHERE operations.status = 'completed' AND kind IN ('step', 'receive')"""
        ):
            key = key_of(seed, number)
            if kind == "step":
                self._completed.add(key)
            elif name in SIGNALS:
                require(
                    self._received.setdefault(int(output), key) == key, 1, f"signal {output} arrived twice"
                )
        check_reasons_to_wake(db)
        for id, status, code, error, retries in db.rows(
            "SELECT id, status, error_code, error, retries FROM runs WHERE status != 'running'"
        ):
            self._check_run(id, status, code, error, retries)

    def _check_run(self, id, status, code, error, retries):
        require("Store" not in (error or "") and "sqlite" not in (error or ""), 5, f"{id} saw {error}")
        if status == "blocked":
            check_block(id, code, error, was_retried=self.may_be_retried(id), was_edited=self.was_edited)
        elif status in ("completed", "failed", "cancelled"):
            if (id, retries) not in self._ended:
                self.ledger.run_ended(id)
            require(self._ended.setdefault((id, retries), status) == status, 1, f"{id} ended twice")
            # A cancel holds until the run next ends, through any block and retry on the way.
            was_cancelled = id in self.cancelled
            self.cancelled.discard(id)
            is_ending_anyway = code in ("timeout", "undone")
            require(
                not was_cancelled or status == "cancelled" or is_ending_anyway, 1, f"{id} lost its cancel"
            )
            kind = error and json.loads(error)["type"]
            expected = (
                None,
                "OSError",
                "FatalError",
                "TimeoutError",
                "GatherError",
                "CancelledError",
                "Interrupted",
                "Undone",
            )
            require(kind in expected, 5, f"{id} failed with {error}")

    def at_rest(self, engine, most_idle):
        idle = [each for each in engine.runs.by_seq.values() if each.is_idle and not each.execution.ending]
        require(len(idle) <= most_idle, 6, f"{len(idle)} waiting runs are in memory")

    def at_end(self):
        db = self._db
        statuses = dict(db.rows("SELECT id, status FROM runs"))
        require(set(self.started) <= statuses.keys(), 1, "a started run is gone")
        unread = db.column(
            "SELECT CAST(data AS INTEGER) FROM inbox WHERE kind = 'signal' AND state = 'unread'"
        )
        # A signal that is taken in the commit of a `continue_as_new` is in no journal, so the bodies are asked.
        require(set(self.signals) == {*self._received, *self.heard, *unread}, 1, "a signal was lost")
        require(not self._received.keys() & unread, 1, "a signal that arrived is still unread")
        counted = {
            status: count
            for status, count in db.rows("SELECT status, sum(count) FROM run_counts GROUP BY 1")
            if count
        }
        require(counted == Counter(statuses.values()), 1, "the counts are off")
        require(not db.rows("SELECT * FROM singletons"), 4, "a key is still held")
        require(
            not db.rows("SELECT * FROM permits WHERE out != 0 OR unstarted != 0"), 4, "a permit is still out"
        )
        for seq, id, status, error in db.rows(
            "SELECT seq, id, status, error FROM runs WHERE finished_at IS NOT NULL"
        ):
            self._check_journal(id, status, error, operations.journal(db, seq))

    def _check_journal(self, id, status, error, journal):
        current = [op for op in journal if not op.superseded and op.turn is not None]
        require(all(op.ended_at is not None for op in current), 4, f"{id} ended with open operations")
        keys = defaultdict(list)
        for op in current:
            if op.kind == "step" and op.role is None:
                keys[op.name, op.input].append(op.number)
        require(all(len(numbers) == 1 for numbers in keys.values()), 2, f"{id} has one step under two keys")
        # After a retry or an edit, the journal alone does not say what was due. The ledger does.
        if "by force" in (error or "") or self.may_be_retried(id) or self.was_edited:
            return
        undos = [op for op in current if op.role == "undo"]
        is_unsuccessful = status != "completed" or any(op.role == "handler" for op in current)
        positions = {op.number: op.position for op in current}
        cleared_in = max((op.turn for op in current if op.name == "clear_undos"), default=0)
        undoable = [
            op.number
            for op in current
            if op.output and op.kind == "step" and "undoable" in op.output and op.position > cleared_in
        ]
        undone = [op.parent for op in sorted(undos, key=lambda op: op.turn)]
        require(
            set(undoable) <= set(undone) if is_unsuccessful else not undos,
            2,
            f"{id} undid {undone} of {undoable}",
        )
        require(undone == sorted(set(undone), key=positions.get, reverse=True), 2, f"{id} undid out of order")
