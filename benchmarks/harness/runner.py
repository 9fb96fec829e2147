"""Decides which trials to run, and how often."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.harness.isolation import Call, TrialError, run_trial
from benchmarks.harness.results import Cell, Results
from benchmarks.harness.row import Row
from benchmarks.harness.trial import Figure

REPEATS = 3
# A longer trial averages out its own noise, and repeating it would take most of the benchmark's time.
SHORT_TRIAL_SECONDS = 7
TRIAL_TIMEOUT_SECONDS = 600


@dataclass
class Runner:
    scale: float
    repeat: bool
    shared: Path
    announce: Callable[[str], None]
    _outcomes: dict[Call, list[dict[str, Figure]] | TrialError] = field(default_factory=dict)

    def measure(self, rows: list[Row], systems: list[str]) -> Results:
        # Row by row, so that the figures in a ratio are taken under the same load on the machine.
        cells = {
            row.name: {system: self._cell(row, system) for system in systems if system in row.probes}
            for row in rows
        }
        return Results(rows, cells)

    def _cell(self, row: Row, system: str) -> Cell:
        probe = row.probes[system]
        count = probe.count_at(self.scale)
        module = f"benchmarks.rows.{probe.group or row.group}.on_{system}"
        call = Call(module, probe.function, count, row.slow_sync)
        if call not in self._outcomes:
            self.announce(f"measuring {row.name} on {system}")
            self._outcomes[call] = self._trials(call)
        outcome = self._outcomes[call]
        if isinstance(outcome, TrialError):
            return Cell(count, error=str(outcome))
        samples = [figures[probe.figure] for figures in outcome]
        return Cell(count, [each.value for each in samples], detail=statistics.median_low(samples).detail)

    def _trials(self, call: Call) -> list[dict[str, Figure]] | TrialError:
        timeout = TRIAL_TIMEOUT_SECONDS * max(1, self.scale)
        started = time.monotonic()
        try:
            trials = [run_trial(call, self.shared, timeout)]
            if self.repeat and time.monotonic() - started < SHORT_TRIAL_SECONDS:
                trials += [run_trial(call, self.shared, timeout) for _ in range(REPEATS - 1)]
        except TrialError as error:
            return error
        return trials
