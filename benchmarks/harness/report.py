"""Renders results as a table and as JSON."""

import sys
from dataclasses import asdict, dataclass
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from benchmarks.harness.machine import Machine
from benchmarks.harness.results import Cell, Results
from benchmarks.harness.row import Row
from benchmarks.systems import OURS

VERDICT_STYLES = {"met": "green", "missed": "red", "failed": "bold red", "untested": "dim"}
PIPED_WIDTH = 160
LEGEND = "n is the count that each system ran. A ratio above 1 is in durable's favour."


@dataclass(frozen=True)
class Setting:
    """The conditions under which the figures were taken."""

    machine: Machine
    versions: dict[str, str]
    left_out: dict[str, str]  # Why, for each peer or row.
    scale: float


def show(results: Results, peers: list[str], setting: Setting) -> None:
    console = Console(markup=False, highlight=False, width=None if sys.stdout.isatty() else PIPED_WIDTH)
    for name, system, error in results.failures():
        console.print(f"{name} failed on {system}:", style="bold red")
        console.print(error, end="\n\n")
    console.print(_table(results, peers))
    for line in _footnotes(results.rows, setting):
        console.print(line)


def as_json(results: Results, setting: Setting) -> dict[str, Any]:
    return asdict(setting) | {"rows": [_row_as_json(results, row) for row in results.rows]}


def _row_as_json(results: Results, row: Row) -> dict[str, Any]:
    cells = results.cells[row.name]
    return {
        "name": row.name,
        "title": row.title,
        "unit": row.unit.label,
        "note": row.note,
        "is_throughput": row.is_throughput,
        "systems": {system: {"figure": cell.figure, **asdict(cell)} for system, cell in cells.items()},
        "ratios": {peer: results.ratio(row, peer) for peer in cells if peer != OURS},
        "goals": [{"goal": goal.describe(row), "verdict": results.verdict(row, goal)} for goal in row.goals],
    }


def _table(results: Results, peers: list[str]) -> Table:
    table = Table("row", "unit", box=box.HORIZONTALS, show_lines=True, padding=(0, 1, 0, 0))
    for heading in [OURS, *(heading for peer in peers for heading in (peer, "ratio"))]:
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("goal", no_wrap=True)
    table.add_column("", no_wrap=True)

    for row in results.rows:
        cells = results.cells[row.name]
        figures = [_cell(cells[OURS])]
        for peer in peers:
            ratio = results.ratio(row, peer)
            figures += [_cell(cells.get(peer)), Text(f"{number(ratio)}x" if ratio else "")]
        verdicts = [results.verdict(row, goal) for goal in row.goals]
        detail = cells[OURS].detail
        table.add_row(
            Text.assemble((row.name, "bold"), "\n", row.title, (detail and f"\n{detail}", "dim")),
            row.unit.label,
            *figures,
            "\n".join(goal.describe(row) for goal in row.goals),
            Text("\n").join(Text(verdict, VERDICT_STYLES[verdict]) for verdict in verdicts),
        )
    return table


def _cell(cell: Cell | None) -> Text:
    if cell is None:
        return Text()
    if cell.figure is None:
        return Text("failed", VERDICT_STYLES["failed"])
    return Text.assemble(number(cell.figure), (f"\nn={cell.count:,}" if cell.count > 1 else "", "dim"))


def number(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def conditions(setting: Setting) -> list[str]:
    machine = setting.machine
    versions = {"Python": machine.python, "SQLite": machine.sqlite, **setting.versions}
    scaled = [f"counts scaled by {setting.scale:g}, though the goals are set for the full counts"]
    return [
        f"{machine.processor}, {machine.cores} cores, {machine.memory_gb:.0f} GB, {machine.system}",
        ", ".join(f"{name} {version}" for name, version in versions.items()),
        f"{machine.synced_commits_per_second:,.0f} bare synced SQLite commits a second",
        *(scaled if setting.scale != 1 else []),
        *(f"{name} left out: {reason}" for name, reason in setting.left_out.items()),
    ]


def _footnotes(rows: list[Row], setting: Setting) -> list[str]:
    return [LEGEND, *(f"{row.name}: {row.note}" for row in rows if row.note), "", *conditions(setting)]
