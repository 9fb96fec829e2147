"""The list of runs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rich.table import Table

from durable_cli.cli.views.style import colour_of, table
from durable_cli.model.runs import Run
from durable_cli.model.text import shorten
from durable_cli.model.times import describe
from durable_cli.model.wording import describe_run, duration_of, from_now


def run_table(runs: Sequence[Run[Any]], now: int) -> Table:
    rows = [
        (
            run.run_id,
            run.workflow,
            (run.status, colour_of(run.status)),
            from_now(run.created_ms, now, parts=1),
            "" if (took := duration_of(run, now)) is None else describe(took),
            (shorten(describe_run(run, now), 120), "dim"),
        )
        for run in runs
    ]
    return table(["id", "workflow", "status", "created", "took", "detail"], rows, prose=True)
