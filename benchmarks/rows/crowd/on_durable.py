import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.harness import Figure, Trial, expect, percentile
from benchmarks.rows.crowd import workflows
from benchmarks.rows.crowd.database import RARE, databases, size
from benchmarks.rows.crowd.filters import single_filters
from benchmarks.systems.durable import command, database_of, output_of, running

ROUNDS = 3
# A daemon that reads the sleeping runs after it is ready would show it within this time.
SETTLE_SECONDS = 2
PAUSE_BETWEEN_RUNS_SECONDS = 0.02
BARE_COMMAND = [sys.executable, "-c", "import typer; typer.run(lambda: print('done'))"]

Timer = Callable[[], float]


def daemon(trial: Trial) -> dict[str, Figure | float]:
    both = databases(trial)

    def start(database: Path) -> float:
        began = time.perf_counter()
        with running(trial, workflows, database):
            return time.perf_counter() - began

    ratio = _ratio(partial(start, both.crowded), partial(start, both.nearly_empty))
    with running(trial, workflows, both.crowded) as (client, process):
        expect(client.result(client.start(workflows.one_step, 1)), 2)
        time.sleep(SETTLE_SECONDS)
        expect(client.status().runs["suspended"], size(trial))
        return {"start": ratio, "peak_memory": process.peak_memory_mb()}


def commands(trial: Trial) -> dict[str, Figure]:
    both = databases(trial)

    def compare(label: str, *words: str) -> Figure:
        crowded, empty = command(both.crowded, *words), command(both.nearly_empty, *words)
        # Whatever the seed shows, the crowd that was made from it must show too.
        expect(bool(output_of(crowded)), bool(output_of(empty)))
        ratio = _ratio(partial(_seconds_of, crowded), partial(_seconds_of, empty))
        return ratio._replace(detail=f"{label}: {ratio.detail}")

    with (
        running(trial, workflows, both.crowded),
        running(replace(trial, folder=both.nearly_empty.parent), workflows, both.nearly_empty) as (seed, _),
    ):
        ids = {
            status: seed.list(status=status, limit=None)[-1].run_id for status in ("completed", "suspended")
        }
        listed = output_of(command(both.crowded, "runs", "list", "--tag", "rare", "--json"))
        expect([run["run_id"] for run in json.loads(listed)], [RARE])
        plain_list = partial(_seconds_of, command(both.crowded, "runs", "list"))
        return {
            "list": max(
                compare(f"--{name} {value}", "runs", "list", f"--{name}", value)
                for name, value in single_filters()
            ),
            "inspect": max(
                compare(kind, "runs", "inspect", id) for kind, id in (ids | {"failed": RARE}).items()
            ),
            "status": compare("status", "status"),
            "bare": _ratio(plain_list, partial(_seconds_of, BARE_COMMAND)),
        }


def prune(trial: Trial) -> Figure:
    shutil.copy(databases(trial).crowded, database_of(trial))
    # The copy's own write-back would otherwise be waited for in the first commit.
    with database_of(trial).open("rb") as copy:
        os.fsync(copy)
    words = command(database_of(trial), "runs", "prune", "--older-than", "50m", "--yes", "--json")
    with running(trial, workflows) as (client, _), subprocess.Popen(words, stdout=subprocess.PIPE) as pruner:
        began = time.perf_counter()
        while pruner.poll() is None:
            with trial.timed():
                expect(client.result(client.start(workflows.one_step, 1)), 2)
            time.sleep(PAUSE_BETWEEN_RUNS_SECONDS)
        seconds = time.perf_counter() - began
        expect(json.loads(pruner.communicate()[0])["deleted"] >= size(trial), True)
        expect(client.status().runs["suspended"], size(trial))
    latencies = [duration * 1000 for duration in trial.durations]
    spread = (
        f"median {statistics.median(latencies):.0f} ms, 99th percentile {percentile(latencies, 99):.0f} ms"
    )
    return Figure(max(latencies), f"{spread}; pruned in {seconds:.0f} s")


def _seconds_of(words: list[str]) -> float:
    began = time.perf_counter()
    output_of(words)
    return time.perf_counter() - began


def _ratio(measured: Timer, baseline: Timer) -> Figure:
    """The two take turns, and the fastest of each counts: the worst of many ratios would else be noise."""
    ours, base = map(min, zip(*[(measured(), baseline()) for _ in range(ROUNDS)], strict=True))
    return Figure(ours / base, f"{ours * 1000:,.0f} ms against {base * 1000:,.0f} ms")
