"""Replays each run as it goes, so that a body that would not survive a restart fails its test."""

from __future__ import annotations

from durable_cli.actions.rehearse import load_for_replay
from durable_cli.client.session import Session
from durable_cli.engine.active_run import LIVE
from durable_cli.engine.engine import Engine
from durable_cli.model.records.runs import Block, Status
from durable_cli.replay.execution import ReplayConfig
from durable_cli.replay.rehearsal import rehearse

# A replay covers all the operations before it, so a long journal is replayed only as it grows by a share.
_ALWAYS_UP_TO = 10
_GROWTH = 1.5


class NonDeterminism(AssertionError):
    """A workflow did something else when it was replayed."""


class Replays:
    def __init__(self, session: Session) -> None:
        self._session = session
        # For each run in memory, the turn at which it was last replayed.
        self._replayed: dict[int, int] = {}
        self._engine: int | None = None
        self._found: NonDeterminism | None = None

    def check(self, engine: Engine) -> None:
        """Call after each commit."""
        if engine.id != self._engine:  # which may have other code
            self._engine, self._replayed = engine.id, {}
        in_memory = engine.runs.by_seq
        for seq in self._replayed.keys() - in_memory.keys():
            del self._replayed[seq]
            self._replay(engine, seq)
        for seq, active in in_memory.items():
            turn, last = active.execution.turn, self._replayed.setdefault(seq, -1)
            is_going_on = active.phase is LIVE and not active.execution.loop.dead
            if is_going_on and turn > (last if turn <= _ALWAYS_UP_TO else last * _GROWTH):
                self._replayed[seq] = turn
                self._replay(engine, seq)

    def raise_if_any(self) -> None:
        found, self._found = self._found, None
        if found:
            raise found

    def _replay(self, engine: Engine, seq: int) -> None:
        run, journal = self._session.read(load_for_replay, seq)
        if run is None or run.status == Status.BLOCKED or self._found:
            return
        setting = ReplayConfig(engine.registry, engine.settings.max_value_size)
        block = rehearse(run, journal, engine.clock(), setting).block
        # A run that blocks by itself is the test's to look at.
        if (
            block
            and block.code == Block.MISMATCH
            and all(op.turn is not None or op.superseded for op in journal)
        ):
            self._found = NonDeterminism(
                f"workflow {run.workflow} would not survive a restart: {block.message}\n"
                "take the clock, randomness and ids from ctx, and move all other input into steps"
            )
