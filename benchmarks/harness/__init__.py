"""Runs rows and reports them. The names here are all that a group of rows needs."""

from benchmarks.harness.goals import AtMost, Beats, Within
from benchmarks.harness.row import Probe, Row, Unit
from benchmarks.harness.trial import Trial, expect

__all__ = ["AtMost", "Beats", "Probe", "Row", "Trial", "Unit", "Within", "expect"]
