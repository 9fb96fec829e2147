"""Runs rows and reports them. The names here are all that a group of rows needs."""

from benchmarks.harness.goals import AtLeast, AtMost, Beats, Within
from benchmarks.harness.row import Probe, Row, Unit
from benchmarks.harness.trial import Figure, Trial, expect, percentile

__all__ = [
    "AtLeast",
    "AtMost",
    "Beats",
    "Figure",
    "Probe",
    "Row",
    "Trial",
    "Unit",
    "Within",
    "expect",
    "percentile",
]
