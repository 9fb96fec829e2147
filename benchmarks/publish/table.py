"""The figures as Markdown."""

from benchmarks.harness.report import LEGEND, conditions, number
from benchmarks.publish.saved import SavedRow, systems_in
from benchmarks.systems import LABELS, OURS

MARKS = {"met": "met", "missed": "**missed**", "failed": "**failed**", "untested": "not tested"}


def markdown(rows: list[SavedRow]) -> str:
    systems = systems_in(rows)
    table = [
        ["row", "unit", *(LABELS[system] for system in systems), "goal"],
        ["---", "---", *("---:" for _ in systems), "---"],
        *([_title(row), row.unit, *(_figure(row, each) for each in systems), _goals(row)] for row in rows),
    ]
    lines = [f"| {' | '.join(cells)} |" for cells in table]
    notes = [f"- `{row.name}`: {row.note}" for row in rows if row.note]
    return "\n".join([*lines, "", f"- {LEGEND}", *notes, "", *_conditions(rows)])


def _title(row: SavedRow) -> str:
    detail = row.cells[OURS].detail
    return f"`{row.name}`: {row.title}" + (f" ({detail})" if detail else "")


def _figure(row: SavedRow, system: str) -> str:
    if (cell := row.cells.get(system)) is None:
        return ""
    if cell.figure is None:
        return MARKS["failed"]
    ratio = f" ({number(times)}x)" if (times := row.ratios.get(system)) else ""
    return number(cell.figure) + ratio + (f"<br>n={cell.count:,}" if cell.count > 1 else "")


def _goals(row: SavedRow) -> str:
    return "<br>".join(f"{goal}: {MARKS[verdict]}" for goal, verdict in row.verdicts.items())


def _conditions(rows: list[SavedRow]) -> list[str]:
    """One line for each run that gave a row. All but the largest name their rows."""
    names: dict[str, list[str]] = {}
    for row in rows:
        names.setdefault("; ".join(conditions(row.setting)), []).append(f"`{row.name}`")
    most, *others = sorted(names, key=lambda text: -len(names[text]))
    return [f"Measured on {most}.", *(f"\nFor {', '.join(names[text])}: {text}." for text in others)]
