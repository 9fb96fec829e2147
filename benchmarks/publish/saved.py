"""Reads the files that `python -m benchmarks --json` wrote."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.harness.machine import Machine
from benchmarks.harness.report import Setting
from benchmarks.harness.results import Cell
from benchmarks.systems import OURS, PEERS


@dataclass(frozen=True)
class SavedRow:
    name: str
    title: str
    unit: str
    note: str
    is_throughput: bool
    cells: dict[str, Cell]
    ratios: dict[str, float | None]
    verdicts: dict[str, str]  # By goal.
    setting: Setting


def merge(files: list[Path]) -> list[SavedRow]:
    """A later file's row takes the place of an earlier one's whole, so no ratio spans two runs."""
    return list({row.name: row for file in files for row in _read(file)}.values())


def systems_in(rows: list[SavedRow]) -> list[str]:
    return [system for system in (OURS, *PEERS) if any(system in row.cells for row in rows)]


def _read(file: Path) -> list[SavedRow]:
    try:
        saved = json.loads(file.read_text())
        setting = Setting(Machine(**saved["machine"]), saved["versions"], saved["left_out"], saved["scale"])
        return [_row(row, setting) for row in saved["rows"]]
    except OSError as error:
        raise ValueError(f"cannot read {file}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError):
        raise ValueError(f"{file} is not what python -m benchmarks --json writes; measure again") from None


def _row(saved: dict[str, Any], setting: Setting) -> SavedRow:
    return SavedRow(
        *(saved[key] for key in ("name", "title", "unit", "note", "is_throughput")),
        cells={
            system: Cell(cell["count"], cell["samples"], cell["error"], cell["detail"])
            for system, cell in saved["systems"].items()
        },
        ratios=saved["ratios"],
        verdicts={goal["goal"]: goal["verdict"] for goal in saved["goals"]},
        setting=setting,
    )
