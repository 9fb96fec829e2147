"""Each probe is imported only when it is used, since the two groups give DBOS steps of the same name."""

from importlib import import_module

from benchmarks.harness import Trial
from benchmarks.systems.postgres import on_server


def _borrowed(group: str, function: str):
    def probe(trial: Trial) -> float:
        return getattr(import_module(f"benchmarks.rows.{group}.on_dbos"), function)(trial)

    return on_server(probe)


runs, sequence, latency = (_borrowed("runs", name) for name in ("three_step_runs", "sequence", "latency"))
fan, children = (_borrowed("fans", name) for name in ("fan", "children"))
