"""Runs one workflow body against its journal. No I/O, no clock, no SQL."""
